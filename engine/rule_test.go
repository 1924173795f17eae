package engine_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/engine"
	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/simulator"
)

func always(v engine.Verdict) engine.Rule {
	return engine.Rule{Name: "always", Judge: func(context.Context, engine.Call) engine.Verdict { return v }}
}

func TestTheStrictestRuleWins(t *testing.T) {
	t.Parallel()
	verdicts := map[string]engine.Verdict{
		"allow": engine.Allow("Fine."), "deny": engine.Deny(""),
		"review": engine.Review("Look.", "qa", "qa"), "admin": engine.Review("Look.", "admin"),
	}
	w := open(t, rig.Options{}, engine.Rule{Name: "site", Judge: func(_ context.Context, c engine.Call) engine.Verdict {
		return verdicts[c.Metadata["says"]]
	}})
	for _, c := range []struct{ says, input, want string }{
		{"", `{"then": "allow"}`, "allow by [yes] "},
		{"allow", `{"then": "unmatched"}`, "allow by [go:site] "},
		{"allow", `{"then": "deny"}`, "deny by [no go:site] "},
		{"allow", `{"then": "expire"}`, "review by [brief go:site] 1 × reviewer"},
		{"allow", `{"then": "a", "then": "b"}`, "review by [brief no go:site] 1 × reviewer"},
		{"review", `{"then": "allow"}`, "review by [go:site yes] 2 × qa"},
		{"review", `{"then": "expire"}`, "review by [brief go:site] 2 × qa and 1 × reviewer"},
		{"deny", `{"then": "allow"}`, "deny by [go:site yes] "},
		{"admin", `{"then": "allow"}`, "deny by [go:site yes] "},
	} {
		s := w.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Metadata: map[string]string{"says": c.says}})
		id := s.Attempt(simulator.Call{Tool: update, Input: c.input})[0]
		w.poll(s)
		v := w.Call(id).Verdict
		got := fmt.Sprintf("%s by %v %s", v.Then, v.RuleNames(), verdict.Describe(v.Approvers()))
		equal(t, c.says+" on "+c.input, got, c.want)
	}
}

func TestARuleThatFailsDeniesWithTheCause(t *testing.T) {
	t.Parallel()
	var w *world
	w = open(t, rig.Options{}, engine.Rule{Name: "frail", Judge: func(_ context.Context, c engine.Call) engine.Verdict {
		switch input := string(c.Input); {
		case strings.Contains(input, "panic"):
			panic("no such site \xff")
		case strings.Contains(input, "exit"):
			runtime.Goexit()
		case strings.Contains(input, "block"):
			<-t.Context().Done()
		case strings.Contains(input, "call back"):
			_, _ = w.engine.Invite("qa", "QA reviewer")
		}
		return engine.Allow("Fine.")
	}})
	for then, why := range map[string]string{
		"panic": `the rule "go:frail" crashed: no such site`, "exit": "without returning",
		"block": "did not answer within", "call back": "did not answer within",
	} {
		s := w.Session()
		id := s.Attempt(to(update, then))[0]
		contains(t, w.poll(s)[0].Message, why)
		w.awaitAnswer(id, 0)
	}

	s, tool := w.Session(), &spy{name: "chart"}
	calls := w.runner(s, runnerOptions{Tools: holdpoint.Wrap(w.engine, s.ID, tool)})
	s.Attempt(to("custom:chart", "panic"))
	contains(t, told(<-calls), "crashed: no such site")
	s.Attempt(to("custom:chart", "allow"))
	equal(t, "the next call fails", (<-calls).IsError, false)
	equal(t, "the runs", tool.runs(), 1)
}

func TestNoOtherProcessAllowsWhatAGoRuleWouldDeny(t *testing.T) {
	t.Parallel()
	w := open(t, rig.Options{Policy: byInput}, always(engine.Deny("Not today.")))
	state, err := w.Store.Service(t.Context())
	must(t, err)
	start, err := w.Store.Entry(t.Context(), state.GoRulesEntry)
	must(t, err)
	contains(t, string(start.Data), `"go_rules":["always"]`)

	s := w.Session()
	id := s.Attempt(to(update, "allow"))[0]
	_, _, err = node.Sync(t.Context(), w.Config())
	must(t, err)
	equal(t, "sync recorded it and left it unjudged", w.Call(id).Seq > 0 && w.Call(id).Verdict == nil, true)
	equal(t, "the answer", w.poll(s)[0].Message, "Not today.")

	must(t, w.engine.Close())
	id = s.Attempt(to(update, "allow"))[0]
	_, _, err = node.Sync(t.Context(), w.Config())
	contains(t, fmt.Sprint(err), "rules written in Go (always)")
	equal(t, "the confirmations", len(w.Sim.Truth(id).Confirmations), 0)

	w.config.Rules = nil
	_, err = engine.Open(t.Context(), w.config)
	contains(t, fmt.Sprint(err), "this program lacks (always)")
	w.config.RetiredRules = []string{"always"}
	w.reopen()
	must(t, w.engine.Close())
	_, _, err = node.Sync(t.Context(), w.Config())
	must(t, err)
	w.awaitAnswer(id, 1)
}

func TestNewGoRulesJudgeWaitingCallsAgain(t *testing.T) {
	t.Parallel()
	w := open(t, rig.Options{})
	s := w.Session()
	id := s.Attempt(to(update, "review"))[0]
	w.poll(s)

	w.config.Rules = []engine.Rule{always(engine.Allow("Fine."))}
	w.reopen()
	equal(t, "the verdict under a looser rule", w.Call(id).Verdict.Then, verdict.Review)

	w.config.Rules = []engine.Rule{always(engine.Deny("Not today."))}
	w.reopen()
	w.awaitAnswer(id, 0)
}
