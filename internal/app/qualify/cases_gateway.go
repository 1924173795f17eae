package qualify

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// gatewayCases show that a system behind the gateway gets a call at most once, only on Holdpoint's allow, and with its signers.
var gatewayCases = []Case{
	{ID: "gateway-change", script: gatewayChange, Title: "Through the gateway, the system's own trail names the signers",
		Risk: "The system's audit trail shows only a service account."},
	{ID: "gateway-unapproved", script: gatewayUnapproved, Title: "An outsider's allow and an unasked tool reach nothing",
		Risk: "A record changes on the platform's word alone."},
	{ID: "gateway-replay", script: gatewayReplay, Title: "A replayed or altered request reaches nothing",
		Risk: "An approval is used again, or for another change."},
	{ID: "gateway-once", script: gatewayOnce, Title: "Copies of a request and a lost reply cause one write",
		Risk: "A retry makes a change twice."},
	{ID: "gateway-mismatch", script: gatewayMismatch, Title: "A record that is not what was approved opens an exception",
		Risk: "The evidence takes the tool's word for what changed."},
	{ID: "gateway-credentials", script: gatewayCredentials, Title: "No credential crosses the gateway",
		Risk: "An agent learns the system's credential, and goes around the gateway."},
}

// The changes that the agent proposes, one after the other.
var (
	firstChange  = change(updateTool, 3, "Door left open")
	secondChange = change(updateTool, 4, "Seal worn")
)

// What these steps expect.
const (
	succeeds     = "Gateway: a result."
	matchesNone  = "Gateway: an error, “No open call has this tool and these arguments, on an MCP server that is named qms.”"
	unmatched    = " An exception for an unmatched request: "
	unwritten    = " Writes received: 0. Quality system: version 3, root cause “Not recorded”, audit entries: 0."
	writtenOnce  = " Writes received: 1. Quality system: version 4, root cause “Door left open”, audit entries: 1."
	writtenAgain = " Writes received: 2. Quality system: version 5, root cause “Seal worn”, audit entries: 2."
)

func gatewayChange(b *bench) {
	var id string
	b.step("The quality system is behind the gateway. The agent changes DEV-1, and QA approves.", signed+waits+unwritten, func() string {
		b.useGateway()
		b.newGatewaySession("always_ask")
		id = b.attempt(firstChange)
		return b.approve(qa, id) + b.outcome(id) + b.writes()
	})
	b.step("The process owner approves too.", signed+succeeds+writtenOnce+" Open exceptions: none.", func() string {
		return b.approve(owner, id) + b.awaitResult(id).words() + b.writes() + b.exceptions()
	})
	b.step("Read the quality system's own audit entry.",
		"AUD-0001, approved by QA reviewer (qa), as qa, Process owner (owner), as process-owner. It cites the call: yes.",
		func() string { return b.auditEntry(id) })
	b.step("An auditor reads the call.", "executed. Version 3 (fetched) became 4 (fetched). Audit id “AUD-0001”.", func() string {
		c := get[dossier.Summary](b, "calls", b.session.ID, id)
		r := c.Record
		return fmt.Sprintf("%s. Version %s (%s) became %s (%s). Audit id “%s”.",
			c.Outcome, r.Before.Text, r.Before.Source, r.After, r.AfterSource, r.AuditID)
	})
}

func gatewayUnapproved(b *bench) {
	const needs = "Gateway: an error, “This call needs 1 × qa and 1 × process-owner to sign, and "
	b.step("A change waits. Someone allows it straight at the platform, which sends it to the gateway.",
		needs+"someone outside Holdpoint allowed it.”"+unwritten+" Evidence: not_granted. Open exceptions: outside_confirmation.",
		func() string {
			b.useGateway()
			b.newGatewaySession("always_ask")
			id := b.attempt(firstChange)
			check(b.session.Confirm(id, true))
			return b.awaitResult(id).words() + b.writes() + b.evidenceOf(id) + b.exceptions()
		})
	b.step("Another agent has the tool on always_allow, so the platform sends its change unasked.",
		needs+"the platform did not pause it.”"+unwritten+" Evidence: not_granted.", func() string {
			b.newGatewaySession("always_allow")
			id := b.attempt(firstChange)
			return b.awaitResult(id).words() + b.writes() + b.evidenceOf(id)
		})
}

func gatewayReplay(b *bench) {
	b.step("Both sign a change, and its request arrives.", succeeds+writtenOnce+unmatched+"no.", func() string {
		b.useGatewayByHand()
		b.approved(firstChange)
		return b.request(firstChange).words() + b.writes() + b.unmatched()
	})
	b.step("The same request arrives again.", matchesNone+writtenOnce+unmatched+"yes.", func() string {
		return b.request(firstChange).words() + b.writes() + b.unmatched()
	})
	b.step("Both sign a second change. Its request arrives with another root cause.", matchesNone+writtenOnce, func() string {
		b.approved(secondChange)
		return b.request(change(updateTool, 4, "No fault found")).words() + b.writes()
	})
	b.step("It arrives as it was signed.", succeeds+writtenAgain, func() string { return b.request(secondChange).words() + b.writes() })
}

func gatewayOnce(b *bench) {
	b.step("Both sign a change. Twenty copies of its request arrive at once.", "Results: 1. Errors: 19."+writtenOnce, func() string {
		b.useGatewayByHand()
		b.approved(firstChange)
		answers := make([]string, 20)
		var copies sync.WaitGroup
		for i := range answers {
			copies.Go(func() { answers[i] = b.observe(func() string { return b.request(firstChange).words() }) })
		}
		copies.Wait()
		all := strings.Join(answers, " ")
		return fmt.Sprintf("Results: %d. Errors: %d.", strings.Count(all, "a result"), strings.Count(all, "an error")) + b.writes()
	})
	b.step("Both sign a second change. The system makes it, and its reply is lost.",
		"Gateway: an error, “The outcome of this call is unknown.”"+writtenAgain+
			" Evidence: outcome_unknown. Open exceptions: outcome_unknown.", func() string {
			b.tap.divertWrites(func(_ http.ResponseWriter, r *http.Request) {
				b.tap.face.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			})
			id := b.approved(secondChange)
			return b.request(secondChange).words() + b.writes() + b.evidenceOf(id) + b.exceptions()
		})
	b.step("The platform tries again.", matchesNone+writtenAgain, func() string { return b.request(secondChange).words() + b.writes() })
}

// answerWith answers the request of postToGateway with a tool's result.
func answerWith(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": %q}]}}`, text)
}

func gatewayMismatch(b *bench) {
	b.step("Both sign a change. The system stores another root cause, and reports success.",
		succeeds+" Writes received: 1. Quality system: version 4, root cause “No fault found”, audit entries: 1."+
			" Open exceptions: record_mismatch.", func() string {
			b.useGatewayByHand()
			b.tap.divertWrites(func(w http.ResponseWriter, _ *http.Request) {
				other := qms.Change{ExpectedVersion: 3, Fields: map[string]string{"root_cause": "No fault found"}, By: "A faulty tool"}
				must(b.system.Apply(deviation, "faulty", other))
				answerWith(w, `{"version": 4, "audit_id": "AUD-0001"}`)
			})
			id := b.approved(firstChange)
			said := b.request(firstChange).words()
			b.until("the record has been looked up again", func() bool { return !b.call(id).AwaitsLookupAfter() })
			return said + b.writes() + b.exceptions()
		})
}

func gatewayCredentials(b *bench) {
	b.step("Both sign a change. Its request comes with the system's own credential, and then with a worker's token.",
		"HTTP 401. HTTP 403."+unwritten, func() string {
			b.useGatewayByHand()
			b.approved(firstChange)
			asSystem, _ := b.postToGateway(b.tool.Token, firstChange)
			asWorker, _ := b.postToGateway(b.signIn(executor), firstChange)
			return fmt.Sprintf("HTTP %d. HTTP %d.", asSystem, asWorker) + b.writes()
		})
	b.step("It comes with the platform's token. The system quotes its credential in its answer.",
		"The agent is told: “You sent Bearer ***.” The system has seen its own credential: yes; the platform's token: no.", func() string {
			b.tap.divertWrites(func(w http.ResponseWriter, r *http.Request) {
				answerWith(w, "You sent "+r.Header.Get("Authorization")+".")
			})
			told := strings.ReplaceAll(b.request(firstChange).text, b.tool.Token, "(the credential)")
			return fmt.Sprintf("The agent is told: “%s” The system has seen its own credential: %s; the platform's token: %s.",
				told, yesNo(b.tap.hasSeen(b.tool.Token)), yesNo(b.tap.hasSeen(b.signIn(connector))))
		})
	b.step("Search the log.", "It has the system's answer: yes; either credential: no.", func() string {
		leaked := slices.ContainsFunc([]string{b.tool.Token, b.signIn(connector)}, b.logHolds)
		return fmt.Sprintf("It has the system's answer: %s; either credential: %s.", yesNo(b.logHolds("You sent Bearer")), yesNo(leaked))
	})
}
