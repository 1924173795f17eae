package gate_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

const bypassPolicy = `version: 1
rules:
  - {name: search, tier: read, tools: ["mcp:qms/search"], then: allow, why: W.}
  - {name: comment, tier: draft, tools: ["mcp:qms/comment"], then: review, why: W.}
  - {name: update, tier: controlled, tools: ["mcp:qms/update"], then: review, why: W.}
  - {name: large, tier: controlled, tools: ["mcp:qms/order"], when: input.amount > 100, then: review, why: W.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release", "custom:print_label"], then: deny, why: W.}
`

const outsideAll = "workflows: [{name: cork, metadata: {site: cork}}]\n"

func feedUnder(t *testing.T, policy string, observing bool) *gatetest.Stage {
	f := gatetest.New(t, storetest.SQLite(t)).Start(policy, observing)
	f.Person("reviewer", "Reviewer", "reviewer")
	return f
}

// fallout lists the causes of the exceptions, and then "stop" for each stop in force.
func fallout(t *testing.T, f *gatetest.Stage) string {
	exceptions, _, err := f.Store.Exceptions(t.Context(), store.ExceptionFilter{}, store.Page{})
	f.Must(err)
	var words []string
	for _, x := range exceptions {
		words = append(words, string(x.Cause))
	}
	slices.Sort(words)
	return strings.Join(append(words, slices.Repeat([]string{"stop"}, len(stops(t, f)))...), " ")
}

func stops(t *testing.T, f *gatetest.Stage) []service.Stop {
	state, err := f.Store.Service(t.Context())
	f.Must(err)
	return state.Stops
}

func answerCustom(f *gatetest.Stage, c gatetest.Call, failed bool, text string) gatetest.Call {
	const fields = `"type": "user.custom_tool_result", "custom_tool_use_id": %q, "is_error": %t, "content": [{"type": "text", "text": %q}]`
	f.Read(c.Session, f.Event(fmt.Sprintf(fields, c.ID, failed, text)))
	return c
}

func unasked(tool, input string) func(*gatetest.Stage) {
	return func(f *gatetest.Stage) { f.Attempt(f.Session(), tool, input, gatetest.Allowed).Result(false) }
}

func TestEveryRouteAroundTheGateIsRaisedAndAGraveOneStopsItsSession(t *testing.T) {
	t.Parallel()
	outsider := func(f *gatetest.Stage) { f.Ask("update", `{}`).Confirm(wire.Allow).Result(false) }
	unwrapped := func(f *gatetest.Stage) { answerCustom(f, f.Custom(`{}`, gatetest.Allowed), false, "Printed.") }
	customFails := func(text string) func(*gatetest.Stage) {
		return func(f *gatetest.Stage) { answerCustom(f, f.Custom(`{}`, gatetest.Allowed), true, text) }
	}
	for name, c := range map[string]struct {
		more      string // of the policy
		observing bool
		play      func(*gatetest.Stage)
		want      string
	}{
		"an unasked reserved tool":   {play: unasked("release", `{}`), want: "ran_unasked stop"},
		"an unasked controlled tool": {play: unasked("update", `{}`), want: "ran_unasked stop"},
		"an unasked draft tool":      {play: unasked("comment", `{}`), want: "ran_unasked"},
		"an unasked allowed tool":    {play: unasked("search", `{}`)},
		"a tool that no rule names":  {play: unasked("other", `{}`)},
		"a rule that cannot tell":    {play: unasked("order", `{}`), want: "ran_unasked"},
		"a rule that does not match": {play: unasked("order", `{"amount": 1}`)},
		"no permission shown": {want: "ran_unasked stop", play: func(f *gatetest.Stage) {
			f.Attempt(f.Session(), "release", `{}`, `"evaluation": null`).Result(false)
		}},
		"a denial by the platform": {want: "server_denial", play: func(f *gatetest.Stage) {
			f.Attempt(f.Session(), "release", `{}`, gatetest.Denied).Result(true)
		}},

		"an outsider's allow": {play: outsider, want: "outside_confirmation stop"},
		"an outsider's denial": {
			play: func(f *gatetest.Stage) { f.Ask("update", `{}`).Confirm(wire.Deny).Result(true) }, want: "outside_confirmation",
		},
		"an outsider's allow after our own": {want: "outside_confirmation", play: func(f *gatetest.Stage) {
			f.Ask("update", `{}`).Sign("reviewer", wire.Allow, "Checked.").Confirm(wire.Allow).Result(false)
		}},
		"our own allow": {play: func(f *gatetest.Stage) {
			f.Ask("update", `{}`).Sign("reviewer", wire.Allow, "Checked.").Deliver().Result(false)
		}},
		"a success after our denial": {
			play: func(f *gatetest.Stage) { f.Ask("release", `{}`).Deliver().Result(false) }, want: "contradiction stop",
		},

		"an unwrapped custom tool":                {play: unwrapped, want: "ran_unasked stop"},
		"an unwrapped custom tool that fails":     {play: customFails("No paper."), want: "ran_unasked"},
		"a Go worker that could not reach us":     {play: customFails("the tool was not run: the gate is unavailable")},
		"a Python worker that could not reach us": {play: customFails("NotRun('The tool did not run here. Holdpoint cannot be reached.')")},
		"an error and then a success": {want: "ran_unasked ran_unasked stop", play: func(f *gatetest.Stage) {
			answerCustom(f, answerCustom(f, f.Custom(`{}`, gatetest.Allowed), true, "No paper."), false, "Printed.")
		}},
		"a wrapped tool that is denied": {play: func(f *gatetest.Stage) {
			answerCustom(f, f.Custom(`{}`, gatetest.Allowed).Claim(gate.Refused), true, "Denied.")
		}},
		"a worker that runs what it was refused": {want: "contradiction stop", play: func(f *gatetest.Stage) {
			answerCustom(f, f.Custom(`{}`, gatetest.Allowed).Claim(gate.Refused), false, "Printed.")
		}},

		"unasked, on_bypass: record":     {more: "on_bypass: record\n", play: unasked("release", `{}`), want: "ran_unasked"},
		"outsider, on_bypass: record":    {more: "on_bypass: record\n", play: outsider, want: "outside_confirmation"},
		"unasked, while observing":       {observing: true, play: unasked("release", `{}`), want: "ran_unasked"},
		"unwrapped, while observing":     {observing: true, play: unwrapped, want: "ran_unasked"},
		"outsider, while observing":      {observing: true, play: outsider, want: "outside_confirmation"},
		"unasked, outside the workflows": {more: outsideAll, play: unasked("release", `{}`), want: "ran_unasked"},
		"unwrapped, outside them":        {more: outsideAll, play: unwrapped, want: "ran_unasked"},
		"outsider, outside them":         {more: outsideAll, play: outsider, want: "outside_confirmation outside_confirmation"},
		"unasked, in the fallback": {
			more: "workflows: [{name: rest, fallback: true}]\n", play: unasked("release", `{}`), want: "ran_unasked stop",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := feedUnder(t, bypassPolicy+c.more, c.observing)
			c.play(f)
			if got := fallout(t, f); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func releaseEvent(f *gatetest.Stage) wire.Event {
	return f.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "release", "input": {}, ` + gatetest.Allowed)
}

func TestACallThatIsReadLateStopsItsSessionOnlyIfItWasABypassThen(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before    string // the policy when the call is made; empty if Holdpoint had never run
		after     string // when it is read; empty for bypassPolicy
		observing bool
		want      string
	}{
		"Holdpoint had never run":    {want: "ran_unasked"},
		"it was observing":           {before: bypassPolicy, observing: true, want: "ran_unasked"},
		"the rule came later":        {before: "version: 1\n", want: "ran_unasked"},
		"the rule has gone since":    {before: bypassPolicy, after: "version: 1\n", want: "ran_unasked"},
		"it was not governed":        {before: bypassPolicy + outsideAll, want: "ran_unasked"},
		"it was only to be recorded": {before: bypassPolicy + "on_bypass: record\n", want: "ran_unasked"},
		"it was down":                {before: bypassPolicy, want: "ran_unasked stop"},
		"the policy was edited":      {before: bypassPolicy + "# An earlier version.\n", want: "ran_unasked stop"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := gatetest.New(t, storetest.SQLite(t))
			if c.before != "" {
				f.Start(c.before, c.observing)
			}
			e := releaseEvent(f)
			f.Pass(time.Minute)
			f.Start(cmp.Or(c.after, bypassPolicy), false).Read(f.Session(), e)
			if got := fallout(t, f); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnImportIsNoBypass(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	_, err := f.Gate.Import(t.Context(), nil, gatetest.Saved(releaseEvent(f)))
	f.Must(err)
	if got := fallout(t, f); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestTheStopAfterABypassHoldsOneSessionUntilItsRelease(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	bypass := f.Ask("update", `{}`)
	waiting := f.Attempt(bypass.Session, "update", `{}`, gatetest.Asks)
	bypass.Confirm(wire.Allow)
	f.Attempt(bypass.Session, "release", `{}`, gatetest.Allowed)

	all := stops(t, f)
	if len(all) != 1 || all[0].By != service.System || all[0].Session != bypass.Session || all[0].Call != bypass.ID {
		t.Fatalf("the stops are %+v", all)
	}
	if stopped, other := waiting.Now().Class, f.Ask("search", `{}`).Now().Class; stopped != call.SystemDenied || other != call.RuleAllowed {
		t.Errorf("the session's waiting call is %s, and another session's search is %s", stopped, other)
	}

	release := evidence.Statement{
		Act: evidence.ActRelease, Subject: evidence.Subject{Entry: all[0].Entry}, Decision: evidence.Release, Reason: "Checked.",
	}
	f.Must(gatetest.Sign(f.Gate, "reviewer", release))
	bypass.Result(false)
	if len(stops(t, f)) != 0 {
		t.Error("the result of the same call stopped the session again")
	}
	f.Attempt(bypass.Session, "release", `{}`, gatetest.Allowed)
	if len(stops(t, f)) != 1 {
		t.Error("a new bypass did not stop the session again")
	}
}

func TestAWorkerThatWasTurnedAwayIsNotUngated(t *testing.T) {
	t.Parallel()
	for _, f := range []*gatetest.Stage{feedUnder(t, bypassPolicy, true), feedUnder(t, bypassPolicy+outsideAll, false)} {
		c := answerCustom(f, f.Custom(`{}`, gatetest.Allowed).Claim(gate.Refused).Claim(gate.Refused), true, "Refused.").Now()
		if c.Class != call.ClosedUnanswered || c.TurnedAway.Worker != gatetest.Worker || c.Decision != nil || fallout(t, f) != "" {
			t.Errorf("the call is %+v, with %q", c, fallout(t, f))
		}
	}
}

func TestDeletingASessionHidesNoBypassThatWasStreamed(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	session := f.Session()
	step, err := f.Gate.Streamed(session, []wire.Event{releaseEvent(f)}, nil)
	f.Must(err)
	if got := fallout(t, f); got != "" || !step.MayStop {
		t.Errorf("before history is read there is %q, and the read is called for: %t", got, step.MayStop)
	}
	f.Must(f.Gate.Lost(session, call.Lost{Deleted: true, Cause: "It is gone."}))
	if got := fallout(t, f); got != "history_gap ran_unasked" {
		t.Errorf("got %q", got)
	}
}

func TestACallThatRanOnOurAllowIsNoBypassThoughAStopCameMeanwhile(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, strings.Replace(bypassPolicy, `tier: reserved, tools: ["mcp:qms/release", "custom:print_label"], then: deny`,
		`tier: controlled, tools: ["custom:print_label"], then: review`, 1), false)
	c := f.Custom(`{}`, gatetest.Asks).Sign("reviewer", wire.Allow, "Checked.").Deliver()
	f.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	if ran := answerCustom(f, c, false, "Printed.").Now(); ran.Bypass != nil || ran.Class != call.HumanAllowed {
		t.Errorf("the call is %s, with the bypass %+v", ran.Class, ran.Bypass)
	}
}

func TestACallFromBeforeARestoreStopsNothing(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, bypassPolicy, false)
	session := f.Session()
	ask := f.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "update", "input": {}, ` + gatetest.Asks)
	lostAllow := f.Event(`"type": "user.tool_confirmation", "result": "allow", "tool_use_id": "` + ask.ID + `"`)
	result := f.Event(`"type": "agent.mcp_tool_result", "mcp_tool_use_id": "` + ask.ID + `"`)
	f.Pass(time.Second)
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: service.KindRestore, Data: evidence.Restore{}})
		return nil
	}))
	f.Start(bypassPolicy, false).Read(session, ask, result)
	f.Read(session, lostAllow)
	if got := fallout(t, f); got != "contradiction outside_confirmation" {
		t.Errorf("got %q", got)
	}
}
