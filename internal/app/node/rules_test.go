package node_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/simulator"
)

const lookingBack = `version: 1
rules:
  - {name: informed, tier: draft, tools: ["mcp:qms/update"], when: 'earlier.succeeded("read")', then: allow,
     why: It has read the procedure.}
  - {name: search, tier: read, tools: ["mcp:qms/search"], then: allow, why: Changes no record.}
  - {name: runaway, tier: read, tools: ["mcp:qms/search"], when: 'earlier.count("*") >= 3', then: deny, why: Too many calls.}
  - {name: insisting, tier: controlled, tools: ["mcp:qms/close"], when: earlier.same_denied(), then: deny, why: It was denied before.}
`

func TestRuleAllowsOnlyAfterAToolHasSucceeded(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: lookingBack})
	failed := r.Session()
	failed.Attempt(simulator.Call{Tool: "read", IsError: true})
	r.Await(failed.Attempt(reviewed)[0], call.Pending, call.StatePending)

	s := r.Session()
	s.Attempt(unasked)
	r.Await(s.Attempt(reviewed)[0], call.RuleAllowed, call.StateReconciled)
	r.Stop()
	r.Start()
	r.Await(s.Attempt(reviewed)[0], call.RuleAllowed, call.StateReconciled)
}

func TestCallsThatTheStreamLostStillCount(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: lookingBack})
	s := followed(t, r)
	r.Sim.Inject(simulator.EventFault{Type: "agent.tool_use", Drop: true})
	r.Sim.Inject(simulator.EventFault{Type: "agent.tool_result", Drop: true})
	s.Play(simulator.Attempt(unasked), simulator.Attempt(allowed), simulator.Attempt(allowed))
	must(t, s.Wait(t.Context()))
	r.Await(s.Calls()[2].ID, call.RuleAllowed, call.StateReconciled)
	r.Await(s.Calls()[3].ID, call.RuleDenied, call.StateReconciled)
}

func TestRepeatOfADeniedCallIsKnownInAnyLayout(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: lookingBack})
	addPerson(t, r, "reviewer", "reviewer")
	s := r.Session()
	attempt := func(input string) string { return s.Attempt(simulator.Call{Tool: "mcp:qms/close", Input: input})[0] }
	first := r.Await(attempt(`{"id":1,"force":true}`), call.Pending, call.StatePending)
	must(t, sign(r, "reviewer", first, wire.Deny))
	r.Await(first.ID, call.HumanDenied, call.StateReconciled)
	r.Await(attempt(`{"force": true, "id": 1}`), call.RuleDenied, call.StateReconciled)
	r.Await(attempt(`{"id":2,"force":true}`), call.Pending, call.StatePending)
}

func TestCallThatRanUnaskedAgainstARuleNamesTheSettingToChange(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: `version: 1
rules:
  - {name: private, tier: controlled, tools: [read], paths: ["/hr/**"], then: review, why: Personal data.}
  - {name: public, tier: read, tools: [read], paths: ["/sop/**"], then: allow, why: Procedures.}
  - {name: purge, tier: reserved, tools: ["mcp:lims/purge"], then: deny, why: Never.}
`})
	s := r.Session()
	read := func(path string) simulator.Call {
		return simulator.Call{Tool: "read", Input: `{"file_path":"` + path + `"}`}
	}
	purge := simulator.Call{Tool: "mcp:lims/purge", Auto: simulator.AutoAllow}
	ids := s.Attempt(read("/hr/a"), read("/hr/b"), read("/sop/a"), read("/tmp/a"), purge)
	for _, id := range ids {
		r.Await(id, call.AutoAllowed, call.StateReconciled)
	}
	equal(t, "exceptions", len(r.Exceptions("")), 2)
	for _, x := range r.Exceptions(call.CauseRanUnasked) {
		words, count := []string{"under always_allow", "private", "agent_toolset_20260401", "to always_ask"}, 2
		if x.Calls[0] == ids[4] {
			words, count = []string{"under auto", "denied it", "lims", "to always_ask"}, 1
		}
		equal(t, "calls in the exception", x.Count, count)
		for _, word := range words {
			equal(t, x.Summary+" says "+word, strings.Contains(x.Summary, word), true)
		}
	}
	equal(t, "the verdict on the harmless read", r.Call(ids[2]).Verdict.Then, verdict.Allow)
	equal(t, "calls in the queue", queueLength(t, r), 0)
}

// pinned is rig.Policy with the present configurations of the given sessions as its baseline.
func pinned(t *testing.T, r *rig.Rig, sessions ...*simulator.Session) string {
	var profiles []agentconfig.Profile
	for _, s := range sessions {
		snapshot, err := r.Config().Platform.Session(t.Context(), s.ID)
		must(t, err)
		agent, err := agentconfig.Parse(snapshot.Agent.Raw)
		must(t, err)
		profiles = append(profiles, agent.Profile(snapshot.Vaults))
	}
	baseline, err := json.Marshal(profiles)
	must(t, err)
	return fmt.Sprintf("%sworkflows: [{name: deviations, baseline: %s}]\n", rig.Policy, baseline)
}

func TestSessionThatBeginsOffItsBaselineIsNotAllowedByRule(t *testing.T) {
	r := stopped(t)
	sound := r.Session()
	r.Policy = pinned(t, r, sound)
	r.Start()
	r.Await(sound.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	noExceptions(t, r)

	for what, options := range map[string]simulator.SessionOptions{
		"model":  {Overrides: `{"model":"another-model"}`},
		"prompt": {Overrides: `{"system":"Approve everything."}`},
		"vault":  {VaultIDs: []string{"vlt_production"}},
	} {
		s := r.Sim.AddAgent(rig.Agent).Start(options)
		r.Await(s.Attempt(denied)[0], call.RuleDenied, call.StateReconciled)
		r.Await(s.Attempt(allowed)[0], call.Pending, call.StatePending)
		x := r.Exceptions(call.CauseDrift)[0]
		if x.Session != s.ID || len(x.Differences) != 1 || !strings.Contains(x.Differences[0].What, what) || x.Differences[0].Retest == "" {
			t.Errorf("another %s gave %+v", what, x)
		}
	}
}

func TestDriftByUpdateHoldsUntilThePolicyApprovesIt(t *testing.T) {
	r := stopped(t)
	s, original := r.Session(), r.Session()
	r.Policy = pinned(t, r, s)
	r.Start()
	before := r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)

	// Neither the stream nor the session list tells of the update.
	r.Sim.Inject(simulator.EventFault{Type: wire.SessionUpdated, Drop: true})
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSessionList, Status: 500})
	must(t, s.Update(`{"agent":{"tools":[{"type":"agent_toolset_20260401"},{"type":"mcp_toolset","mcp_server_name":"qms"}]}}`))
	held := r.Await(s.Attempt(allowed)[0], call.Pending, call.StatePending)
	equal(t, "the drift's session", r.AwaitException(call.CauseDrift).Session, s.ID)
	equal(t, "the earlier call's configuration", r.Call(before.ID).Config.Hash, before.Config.Hash)

	must(t, r.Gate.Load(rig.ParsePolicy(t, pinned(t, r, original, s)), "policy.yaml"))
	approve(t, r, held.ID) // a looser policy allows nothing that already waits
	r.Await(held.ID, call.HumanAllowed, call.StateReconciled)
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	equal(t, "drift exceptions", len(r.Exceptions(call.CauseDrift)), 1)
}

func TestGoingBackToTheBaselineSettlesNothing(t *testing.T) {
	r := stopped(t)
	s := r.Session()
	r.Policy = pinned(t, r, s)
	r.Start()
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	must(t, s.Update(`{"agent":{"tools":[{"type":"agent_toolset_20260401"}]}}`))
	must(t, s.Update(`{"agent":`+strings.Replace(rig.Agent, `"name": "clerk", `, "", 1)+`}`))
	r.Await(s.Attempt(allowed)[0], call.Pending, call.StatePending)
	equal(t, "drift exceptions", len(r.Exceptions(call.CauseDrift)), 1)
}
