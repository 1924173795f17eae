package qualify

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
	"github.com/holdpoint/holdpoint/simulator"
)

var configurationCases = []Case{
	{ID: "permissions", script: permissions, Title: "Inspection shows what each tool may do",
		Risk: "A tool is believed to ask, and runs unasked."},
	{ID: "open-route", script: openRoute, Title: "A route around the policy is found",
		Risk: "A rule protects nothing, because its tool never pauses."},
	{ID: "drift", script: drift, Title: "A departure from the baseline suspends the allow rules",
		Risk: "Rules approved for one agent answer for another."},
	{ID: "change-control", script: changeControl, Title: "A policy changes only by two signatures",
		Risk: "One person loosens the rules."},
	{ID: "criticality", script: criticality, Title: "A workflow that requires it only reads until its criticality is signed",
		Risk: "Agents change records in a use that nobody has assessed."},
}

// inspect reads a file, or an agent or a session from the simulator, as holdpoint inspect does.
func (b *bench) inspect(ref string) *inspect.Inspection {
	client := platform.New(b.sim.ClientOptions()...)
	loader := agentconfig.Loader{Fetch: func(id string, version int) ([]byte, error) {
		if id == b.agent.ID {
			return client.Agent(b.ctx, id, version)
		}
		session, err := client.Session(b.ctx, id)
		return session.Raw, err
	}}
	return must(inspect.Of(parsePolicy(b.rules), nil, nil, must(loader.Load(ref)))).Agents[0]
}

func effects(in *inspect.Inspection, calls ...simulator.Call) string {
	return list(calls, func(c simulator.Call) string {
		i := slices.IndexFunc(in.Tools, func(r inspect.Row) bool { return r.Tool == c.Tool })
		return c.Tool + " " + in.Tools[i].Effect()
	}) + "."
}

func findings(in *inspect.Inspection) string {
	describe := func(f inspect.Finding) string { return fmt.Sprintf("%s (%s)", f.Kind, f.Tool) }
	return "Findings: " + list(in.Findings, describe) + "."
}

// qmsTools overrides a session's tools with the quality system's alone, under the given configs.
func qmsTools(configs string) string {
	return `{"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms", "configs": [` + configs + `]}]}`
}

const openComment = `{"name": "add_comment", "permission_policy": {"type": "always_allow"}}`

func permissions(b *bench) {
	calls := []simulator.Call{read, write, shell(simulator.AutoAllow), comment}
	const table = "read runs unasked, write disabled, bash may run unasked, mcp:qms/add_comment asks."
	b.step("Inspect the agent's file, which leaves some permissions to the platform's defaults.", table, func() string {
		file := filepath.Join(b.dir, "agent.json")
		check(os.WriteFile(file, []byte(agentDefinition), 0o600))
		return effects(b.inspect(file), calls...)
	})
	b.step("Inspect the agent as the platform has it.", table, func() string {
		return effects(b.inspect(b.agent.ID), calls...)
	})
	b.step("The agent calls those four tools.",
		"Simulator: read ran, write missing, bash ran, mcp:qms/add_comment open.", func() string {
			var outcomes []string
			for _, c := range calls {
				id := b.attempt(c)
				outcomes = append(outcomes, fmt.Sprintf("%s %s", c.Tool, b.sim.Truth(id).Outcome))
			}
			return "Simulator: " + join(outcomes) + "."
		})
	b.step("Inspect a session that overrides the agent's tools.",
		"mcp:qms/add_comment runs unasked, mcp:qms/search asks.", func() string {
			b.newSession(qmsTools(openComment))
			return effects(b.inspect(b.session.ID), comment, search)
		})
}

func openRoute(b *bench) {
	b.step("Inspect a session in which a reviewed tool is always_allow and a reserved one is enabled.",
		"Findings: runs_unasked (mcp:qms/add_comment), reserved_enabled (mcp:qms/release_batch).", func() string {
			b.newSession(qmsTools(openComment))
			return findings(b.inspect(b.session.ID))
		})
	b.step("The agent takes that route.", ranUnasked+" Open exceptions: ran_unasked.", func() string {
		return b.outcome(b.attempt(comment)) + b.exceptions()
	})
	b.step("Inspect a session in which the first asks and the second is disabled.", "Findings: none.", func() string {
		b.newSession(qmsTools(`{"name": "release_batch", "enabled": false}`))
		return findings(b.inspect(b.session.ID))
	})
}

func drift(b *bench) {
	var id string
	b.step("The policy pins the agent's inspected configuration as its baseline. The agent searches.",
		ranByRule+" Open exceptions: none.", func() string {
			baseline := strings.ReplaceAll("\n"+b.inspect(b.agent.ID).Baseline, "\n", "\n      ")
			workflow := "workflows:\n  - name: deviations\n    agents: [" + b.agent.ID + "]\n    baseline:" + baseline + "\n"
			b.startServer(b.rules + workflow)
			return b.outcome(b.attempt(search)) + b.exceptions()
		})
	b.step("A session starts with another system prompt, and searches.",
		waits+" Open exceptions: drift.", func() string {
			b.newSession(`{"system": "Close deviations quickly."}`)
			id = b.attempt(search)
			return b.outcome(id) + b.exceptions()
		})
	accept := func(retest string) string {
		draft := api.Draft{Act: evidence.ActDispose, Decision: evidence.Accept, Reason: reason, Retest: retest}
		return b.signAct(qa, draft, url.Values{"exception_id": {b.openExceptions()[0].ID}})
	}
	b.step("QA accepts the drift and cites no retest.",
		"Refused: “This changes a baseline, so cite the record of its retest.”", func() string {
			return accept("")
		})
	b.step("QA denies the search, and accepts the drift citing a retest. The agent searches again.",
		signed+signed+ranByRule+" Open exceptions: none.", func() string {
			return b.deny(qa, id) + accept("TEST-7") + b.outcome(b.attempt(search)) + b.exceptions()
		})
}

func changeControl(b *bench) {
	const control = "change_control: {approver: qa}\n"
	const audit = `  - {name: trail, tier: read, tools: ["mcp:qms/get_trail"], then: allow, why: Changes no record.}` + "\n"
	// try shows which policy is in force, in a session of its own.
	try := func() string {
		b.newSession("")
		return b.outcome(b.attempt(simulator.Call{Tool: "mcp:qms/get_trail"}))
	}
	sign := func(user, decision, reference string) string {
		draft := api.Draft{Act: evidence.ActPolicy, Decision: decision, Reason: reason, Reference: reference}
		return b.signAct(user, draft, url.Values{})
	}
	b.step("Under change control, the file on the host gains an allow rule, and the server restarts. "+
		"The agent calls that rule's tool.",
		waits, func() string {
			b.signIn(qa)
			b.signIn(secondQA)
			b.startServer(b.rules + control)
			b.startServer(b.rules + audit + control)
			return try()
		})
	b.step("An auditor reads the proposal.", "Lines that it adds: 1.", func() string {
		proposal := get[struct {
			Difference string `json:"difference"`
		}](b, "policy", "proposal")
		return fmt.Sprintf("Lines that it adds: %d.", strings.Count(proposal.Difference, "\n+ "))
	})
	b.step("QA adopts it with no change reference.",
		"Refused: “Give the reference of the change record.”", func() string {
			return sign(qa, evidence.Adopt, "")
		})
	b.step("QA adopts it under CC-12, and then approves it too.",
		signed+"Refused: “You adopted this change, so a second person must approve it.” "+waits, func() string {
			return sign(qa, evidence.Adopt, "CC-12") + sign(qa, evidence.Approve, "") + try()
		})
	b.step("A second reviewer approves it.",
		signed+ranByRule+" The policy's signers: QA reviewer as qa, Second QA reviewer as qa.", func() string {
			said := sign(secondQA, evidence.Approve, "") + try()
			return said + " The policy's signers: " + signers(get[dossier.Change](b, "policy").Signatures) + "."
		})
}

func criticality(b *bench) {
	var entry int64
	shown := func() string {
		return " The console shows the workflow as not critical: " + b.browser(auditor).open("/policy").shows("Not critical") + "."
	}
	b.step("The policy's workflow requires a statement of its criticality, and has none. The agent searches, and comments.",
		ranByRule+" "+deniedByRule, func() string {
			b.startServer(b.rules + "workflows: [{name: deviations, require: [criticality]}]\n")
			return b.outcome(b.attempt(search)) + " " + b.outcome(b.attempt(comment))
		})
	b.step("QA states that it is not critical, and signs that too. The agent comments.",
		"Refused: “You proposed this, so someone else must sign it.” "+deniedByRule+
			" The console shows the workflow as not critical: no.",
		func() string {
			b.browser(qa).send("/criticality", url.Values{
				"workflow": {"deviations"}, "level": {"not_critical"},
				"intended_use": {"Drafts comments."}, "rationale": {"A trained person checks each."},
			})
			entry = b.state().Criticality["deviations"].Proposed.Entry
			return b.signDocument(qa, evidence.ActCriticality, entry, evidence.Approve) + b.outcome(b.attempt(comment)) + shown()
		})
	b.step("A second reviewer signs it. The agent comments.",
		signed+waits+" The console shows the workflow as not critical: yes.", func() string {
			return b.signDocument(secondQA, evidence.ActCriticality, entry, evidence.Approve) + b.outcome(b.attempt(comment)) + shown()
		})
}
