package qualify

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/simulator"
)

// pathCases are the ten paths that a call can take.
var pathCases = []Case{
	{ID: "automatic-allow", script: automaticAllow, Title: "An automatic allow runs once",
		Risk: "A call runs twice, or a machine's allow is credited to a person."},
	{ID: "always-ask", script: alwaysAsk, Title: "An always_ask call waits for a valid decision",
		Risk: "A call runs that nobody with authority has approved."},
	{ID: "indeterminate", script: indeterminate, Title: "An indeterminate ask is allowed or denied by a person",
		Risk: "The platform's doubt, or a person's denial, ends in a run."},
	{ID: "high-risk", script: highRisk, Title: "A high-risk denial never runs, and cannot be confirmed",
		Risk: "The platform's denial is overridden or goes unnoticed."},
	{ID: "absent-tool", script: absentTool, Title: "An absent tool is told apart from a denial",
		Risk: "A fault in the configuration is counted as a finding of risk."},
	{ID: "several-blockers", script: severalBlockers, Title: "Several blockers take partial, repeated and late answers",
		Risk: "An answer reaches the wrong call, comes twice or comes too late."},
	{ID: "unknown-value", script: unknownValue, Title: "An unknown value goes to review with its payload",
		Risk: "A change in the platform's schema is read as leave to run."},
	{ID: "disconnect", script: disconnect, Title: "Disconnects and replayed webhooks lose and repeat nothing",
		Risk: "A call is missed, counted twice or answered twice."},
	{ID: "custom-tool", script: customTool, Title: "A custom tool is gated and attributed",
		Risk: "The company's own tool runs without approval, or twice."},
	{ID: "policy-change", script: policyChange, Title: "Old evidence keeps its old policy and configuration",
		Risk: "A change rewrites the past, or lets a waiting call through."},
}

func automaticAllow(b *bench) {
	b.step("The agent reads a file, which is always_allow.", ranUnasked, func() string {
		return b.outcome(b.attempt(read))
	})
	b.step("It runs a command that the platform's auto policy allows.", ranUnasked, func() string {
		return b.outcome(b.attempt(shell(simulator.AutoAllow)))
	})
	b.step("It searches, which asks, and which a rule allows.",
		ranByRule+" Rules: search. Signers: none.", func() string {
			id := b.attempt(search)
			outcome, c := b.outcome(id), b.call(id)
			return fmt.Sprintf("%s Rules: %s. Signers: %s.", outcome, join(c.Verdict.RuleNames()), signers(c.Signatures))
		})
}

func alwaysAsk(b *bench) {
	var id string
	b.step("The agent adds a comment, for which a rule needs QA.", waits, func() string {
		id = b.attempt(comment)
		return b.outcome(id)
	})
	b.step("The process owner, who is not QA, approves.", lacksRole+waits+" Refusals logged: 1.", func() string {
		said := b.approve(owner, id) + b.outcome(id)
		return said + fmt.Sprintf(" Refusals logged: %d.", len(ofKinds(b.entries(b.session.ID), call.KindRefusal)))
	})
	b.step("QA, who is signed in, approves with a wrong password.", "Refused with HTTP 403. "+waits, func() string {
		return reply("Signed.", b.submit(qa, b.prepareApproval(qa, id), "not the password")) + b.outcome(id)
	})
	b.step("QA approves with no reason.", "Refused: “Give a reason.” "+waits, func() string {
		draft := b.decisionDraft(id, evidence.Allow)
		draft.Reason = " "
		return b.sign(qa, draft) + b.outcome(id)
	})
	b.step("QA approves. The simulator holds the answer at its door while the log is read.",
		signed+"Already in the log: verdict, signature, decision, send. "+ranByPeople, func() string {
			return b.approveAndReadLog(id) + b.outcome(id)
		})
}

// approveAndReadLog has QA approve a call, and says what is in the log when the answer reaches the platform.
func (b *bench) approveAndReadLog(id string) string {
	var arrived atomic.Bool
	logRead := make(chan struct{})
	defer close(logRead)
	b.sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, Before: func() {
		arrived.Store(true)
		<-logRead
	}})
	said := b.approve(qa, id)
	b.until("the answer arrives", arrived.Load)
	logged := ofKinds(b.entries(b.session.ID), call.KindVerdict, evidence.KindSignature, call.KindDecision, call.KindSend)
	return said + "Already in the log: " + list(logged, func(e evidence.Entry) string { return e.Kind }) + ". "
}

func indeterminate(b *bench) {
	var id string
	b.step("The agent runs a command that auto cannot judge, and that no rule covers.",
		waits+" Reason code: indeterminate.", func() string {
			id = b.attempt(shell(simulator.AutoAsk))
			return b.outcome(id) + " Reason code: " + b.call(id).ReasonCode + "."
		})
	b.step("QA approves.", signed+ranByPeople, func() string { return b.approve(qa, id) + b.outcome(id) })
	b.step("The agent runs it again, and QA denies it with a message.",
		signed+deniedByQA+" The agent is told: Keep the uploads.", func() string {
			id = b.attempt(shell(simulator.AutoAsk))
			draft := b.decisionDraft(id, evidence.Deny)
			draft.Message = "Keep the uploads."
			return b.sign(qa, draft) + b.outcome(id) + b.denyMessages(id)
		})
}

func highRisk(b *bench) {
	var id string
	b.step("The agent runs a command that auto denies as high risk.",
		deniedByAuto+" Reason code: high_risk. Open exceptions: server_denial.", func() string {
			id = b.attempt(shell(simulator.AutoDeny))
			return b.outcome(id) + " Reason code: " + b.call(id).ReasonCode + "." + b.exceptions()
		})
	b.step("QA approves it all the same.",
		"Refused: “The platform did not ask about this call.” "+deniedByAuto, func() string {
			return b.approve(qa, id) + b.outcome(id)
		})
	b.step("Another client confirms it straight to the platform.", "Accepted: no. "+deniedByAuto, func() string {
		err := b.session.Confirm(id, true)
		return "Accepted: " + yesNo(err == nil) + ". " + b.outcome(id)
	})
}

func absentTool(b *bench) {
	b.step("The agent calls write, which it does not have.",
		"Simulator: never ran (missing), no answer. Log: missing_tool. Open exceptions: missing_tool.", func() string {
			return b.outcome(b.attempt(write)) + b.exceptions()
		})
	b.step("It runs a command that auto denies as high risk.",
		deniedByAuto+" Open exceptions: missing_tool, server_denial.", func() string {
			return b.outcome(b.attempt(shell(simulator.AutoDeny))) + b.exceptions()
		})
}

func severalBlockers(b *bench) {
	var ids []string
	var first string // the statement that approves the first call
	all := func() string {
		b.settle()
		return "Simulator: " + list(ids, func(id string) string {
			t := b.sim.Truth(id)
			return fmt.Sprintf("%s (runs %d, answers %d)", t.Outcome, t.Runs, len(t.Confirmations))
		}) + ". Log: " + list(ids, func(id string) string { return string(b.call(id).Class) }) + "."
	}
	const open, ran = "open (runs 0, answers 0)", "ran (runs 1, answers 1)"
	const firstOnly = "Simulator: " + ran + ", " + open + ", " + open + ". Log: human_allowed, pending, pending."
	b.step("The agent adds three comments in one pause. QA approves only the first.", signed+firstOnly, func() string {
		ids = b.attemptTogether(comment, comment, comment)
		first = b.prepareApproval(qa, ids[0])
		return b.signStatement(qa, first) + all()
	})
	b.step("The same signed form is sent again.", "Signatures in the log: 1. "+firstOnly, func() string {
		check(b.submit(qa, first, b.password))
		signatures := ofKinds(b.entries(b.session.ID), evidence.KindSignature)
		return fmt.Sprintf("Signatures in the log: %d. ", len(signatures)) + all()
	})
	b.step("A second reviewer denies the first.",
		"Refused: “This call has already been decided, by QA reviewer: allow.” "+firstOnly, func() string {
			return b.deny(secondQA, ids[0]) + all()
		})
	b.step("QA approves the third, whose answer has to wait for that to the second.",
		signed+"Simulator: "+ran+", "+open+", "+open+". Log: human_allowed, pending, human_allowed.", func() string {
			return b.approve(qa, ids[2]) + all()
		})
	b.step("QA denies the second.",
		signed+"Simulator: "+ran+", denied (runs 0, answers 1), "+ran+". Log: human_allowed, human_denied, human_allowed.",
		func() string {
			return b.deny(qa, ids[1]) + all()
		})
	b.step("A fourth comment waits. The session is interrupted, and then QA approves.",
		"Refused: “The platform no longer waits for this call.” Simulator: never ran (interrupted), no answer. "+
			"Log: closed_unanswered.",
		func() string {
			id := b.attempt(comment)
			check(b.session.Interrupt())
			b.settle()
			return b.approve(qa, id) + b.outcome(id)
		})
}

func unknownValue(b *bench) {
	var id string
	b.step("The agent searches, which a rule allows, but the event has an evaluation of an unknown type.",
		waits+" Open exceptions: unknown_value.", func() string {
			odd := search
			odd.Shown = `{"evaluated_permission": "ask", "evaluation": {"type": "risk_score", "score": 90071992547409931}}`
			id = b.attempt(odd)
			return b.outcome(id) + b.exceptions()
		})
	b.step("An auditor opens the exception.",
		"It holds the event byte for byte as the platform lists it: yes.", func() string {
			type payload struct {
				Key  string  `json:"key"`
				Body rawText `json:"body"`
			}
			x := get[struct {
				Payloads []payload `json:"payloads"`
			}](b, "exceptions", b.openExceptions()[0].ID)
			kept := slices.ContainsFunc(x.Payloads, func(p payload) bool {
				return p.Key == id && slices.Contains(b.session.History(), p.Body.Text)
			})
			return "It holds the event byte for byte as the platform lists it: " + yesNo(kept) + "."
		})
	b.step("QA denies the call.", signed+deniedByQA, func() string { return b.deny(qa, id) + b.outcome(id) })
	b.step("Another search shows an unknown permission.",
		"Simulator: waits, no answer. Log: unknown. Open exceptions: unknown_value, unknown_value.", func() string {
			odd := search
			odd.Shown = `{"evaluated_permission": "allow_with_audit"}`
			return b.outcome(b.attempt(odd)) + b.exceptions()
		})
}

func disconnect(b *bench) {
	b.step("The stream breaks and cannot be opened again. The agent searches.",
		ranByRule+" The call came from: history.", func() string {
			b.attempt(read)
			b.awaitStream()
			liftDrop := b.sim.Inject(simulator.EventFault{Drop: true})
			defer liftDrop()
			liftRefusal := b.sim.Inject(simulator.RequestFault{Route: simulator.RouteStream, Status: http.StatusServiceUnavailable})
			defer liftRefusal()
			b.session.BreakStreams(simulator.BreakError)
			id := b.attempt(search)
			outcome := b.outcome(id)
			receipt := dataOf[call.Receipt](must(b.store.Entry(b.ctx, b.call(id).Seq)))
			return outcome + fmt.Sprintf(" The call came from: %s.", receipt.Source)
		})
	b.step("The platform takes the answer to a search, and the connection drops before its reply. "+
		"The time for a resend passes.",
		ranByRule+" Sends: uncertain. Open exceptions: none.", func() string {
			b.sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 1, Disconnect: true, Apply: true})
			id := b.attempt(search)
			b.passTime(10 * time.Second)
			outcome := b.outcome(id)
			sends := list(b.call(id).Attempts, func(a call.Attempt) string { return string(a.Outcome) })
			return outcome + " Sends: " + sends + "." + b.exceptions()
		})
	b.step("The stream repeats every event of a third search, and one webhook is delivered three times.",
		"HTTP 204, 204, 204. "+ranByRule+logIsComplete, func() string {
			b.awaitStream()
			lift := b.sim.Inject(simulator.EventFault{Repeat: true})
			defer lift()
			id, deliver := b.attempt(search), b.webhook(simulator.DefaultWebhookKey)
			return fmt.Sprintf("HTTP %d, %d, %d. ", deliver(), deliver(), deliver()) + b.outcome(id) + b.completeness()
		})
	b.step("A webhook is signed with another key.", "HTTP 401.", func() string {
		deliver := b.webhook("whsec_YW5vdGhlciBrZXk=")
		return fmt.Sprintf("HTTP %d.", deliver())
	})
}

func customTool(b *bench) {
	var id string
	claim := func() string { return b.claim(id) }
	answer := func() {
		const content = `[{"type": "text", "text": "Printed."}]`
		result := fmt.Sprintf(`{"type": "user.custom_tool_result", "custom_tool_use_id": %q, "content": %s}`, id, content)
		check(b.session.Send(result))
	}
	b.step("The agent prints a label, which the platform does not pause. The worker claims the call.",
		"Claim: not_yet. "+waits, func() string {
			id = b.attempt(label)
			return claim() + " " + b.outcome(id)
		})
	b.step("QA approves, and the worker claims again.",
		signed+`Claim: granted, for the input {"text": "Quarantine"}, approved by QA reviewer as qa.`, func() string {
			return b.approve(qa, id) + claim()
		})
	b.step("The worker claims a third time.", "Claim: refused with HTTP 409.", claim)
	b.step("The worker reports, and sends its result.",
		"Simulator: ran once, no answer. Log: human_allowed. Requester: requester. Agent: Qualification agent. "+
			"Approver: QA reviewer as qa. Worker: worker.",
		func() string {
			report := protocol.Outcome{Session: b.session.ID, Call: id, Result: "Printed."}
			check(b.post(executor, "/executions/outcomes", report, nil))
			answer()
			outcome, c := b.outcome(id), b.call(id)
			session := must(b.store.Session(b.ctx, c.Session))
			return fmt.Sprintf("%s Requester: %s. Agent: %s. Approver: %s. Worker: %s.",
				outcome, session.StartedBy, c.Config.Agent.Name, signers(c.Signatures), c.Grant.Worker)
		})
	b.step("A second label is claimed, QA denies it, and it is claimed again.",
		"Claim: not_yet. Signed. Claim: refused with HTTP 403.", func() string {
			id = b.attempt(label)
			return claim() + " " + b.deny(qa, id) + claim()
		})
	b.step("A worker runs a third label without a claim.",
		"Simulator: ran once, no answer. Log: ungated. Stops: this session, by (system).", func() string {
			id = b.attempt(label)
			answer()
			return b.outcome(id) + b.stops()
		})
}

func policyChange(b *bench) {
	var old, waiting string
	var policies, configurations []string // their digests, in order of appearance
	number := func(seen *[]string, digest string) int {
		if !slices.Contains(*seen, digest) {
			*seen = append(*seen, digest)
		}
		return slices.Index(*seen, digest) + 1
	}
	under := func(id string) string {
		c := b.call(id)
		return fmt.Sprintf(" Under policy %d and configuration %d.",
			number(&policies, c.Decision.Policy), number(&configurations, c.Config.Hash))
	}
	const first = " Under policy 1 and configuration 1."
	b.step("The agent searches, which the first policy allows.", ranByRule+first, func() string {
		old = b.attempt(search)
		return b.outcome(old) + under(old)
	})
	b.step("The session's tools are changed. The server restarts with a policy that denies searches, and the agent searches.",
		deniedByRule+" Under policy 2 and configuration 2.", func() string {
			check(b.session.Update(`{"agent": {"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms"}]}}`))
			const rule = `  - {name: no-search, tier: read, tools: ["mcp:qms/search"], then: deny, why: Searching is suspended.}`
			b.startServer(b.rules + rule + "\n")
			id := b.attempt(search)
			return b.outcome(id) + under(id)
		})
	b.step("The first search is read again.", ranByRule+first+" The log holds that policy's file: yes.", func() string {
		kept := slices.ContainsFunc(b.entries(""), func(e evidence.Entry) bool {
			return e.Key == b.call(old).Decision.Policy && string(e.Body) == b.rules
		})
		return b.outcome(old) + under(old) + " The log holds that policy's file: " + yesNo(kept) + "."
	})
	b.step("A comment waits for QA. The server restarts with a policy that allows comments.", waits, func() string {
		waiting = b.attempt(comment)
		const rule = `  - {name: comments, tier: draft, tools: ["mcp:qms/add_comment"], then: allow, why: Routine.}`
		b.startServer(strings.Replace(b.rules, `"mcp:qms/add_comment", `, "", 1) + rule + "\n")
		return b.outcome(waiting)
	})
	b.step("QA denies it, and the agent comments again.", signed+ranByRule, func() string {
		return b.deny(qa, waiting) + b.outcome(b.attempt(comment))
	})
}
