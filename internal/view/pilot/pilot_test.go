package pilot_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/pilot"
)

const day = 24 * time.Hour

// site has a plan, not yet frozen, whose window opens in a day.
type site struct {
	*gatetest.Stage
	t     *testing.T
	plan  pilot.Plan
	entry int64
}

func newSite(t *testing.T, config store.Config) *site {
	f := gatetest.New(t, config).Start(gatetest.Policy, false)
	f.Person("qa", "QA reviewer", "reviewer", "qa")
	f.Person("author", "Plan's author", "reviewer")
	trial := f.Ask("search", `{}`).Deliver().Result(false).Now()
	now := f.Store.Now()
	return &site{Stage: f, t: t, plan: pilot.Plan{
		Heading: service.Heading{
			Title: "Clerk", Scope: service.Scope{Period: period.Period{From: now.Add(day), Until: now.Add(5 * day)}},
			Seats: slices.Clone(pilot.Seats),
		},
		IntendedUse: "Drafts.", Regulations: []string{"Annex 11, 2011"}, Criteria: []pilot.Criterion{{Text: "People like it."}},
		Configuration: []pilot.Setting{
			{Kind: pilot.Policy, Value: trial.Verdict.Policy}, {Kind: pilot.Mode, Value: pilot.Live}, pilot.AgentSetting(trial.Config),
		},
	}}
}

func (s *site) freeze() (err error) {
	s.entry, err = freeze.Plan(s.t.Context(), s.Gate, "author", s.plan)
	return err
}

// begin has the plan approved, and lets its window open.
func (s *site) begin() *site {
	s.Must(s.freeze())
	s.Must(s.SignDocument("qa", s.entry, evidence.Approve))
	s.Pass(day + time.Second)
	return s
}

func (s *site) result() (entry int64, result pilot.Result) {
	s.t.Helper()
	entry, err := freeze.Result(s.t.Context(), s.Gate, "qa", s.entry)
	s.Must(err)
	all, err := s.Store.Documents(s.t.Context(), entry, evidence.KindResult)
	s.Must(err)
	s.Must(s.Store.ReadDocument(s.t.Context(), all[0], &result))
	return entry, result
}

func (s *site) decision() string {
	all, err := s.Store.Documents(s.t.Context(), 0, evidence.KindResult)
	s.Must(err)
	return authority.PilotDecision(all...)
}

func (s *site) refused(err error, words string) {
	s.t.Helper()
	if refusal := authority.Refusal(""); !errors.As(err, &refusal) || !strings.Contains(string(refusal), words) {
		s.t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func (s *site) allowed() { s.Attempt(s.Session(), "search", `{}`, gatetest.Allowed).Result(false) }

func TestAnIncompletePlanIsRefused(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	whole := s.plan
	for words, change := range map[string]func(*pilot.Plan){
		"title":            func(p *pilot.Plan) { p.Title = "" },
		"intended use":     func(p *pilot.Plan) { p.IntendedUse = "" },
		"regulations":      func(p *pilot.Plan) { p.Regulations = nil },
		"within 300":       func(p *pilot.Plan) { p.Regulations = []string{strings.Repeat("x", 301)} },
		"one acceptance":   func(p *pilot.Plan) { p.Criteria = nil },
		"no figure":        func(p *pilot.Plan) { p.Criteria = []pilot.Criterion{{Figure: "quality"}} },
		"over 100":         func(p *pilot.Plan) { p.Criteria = []pilot.Criterion{{Figure: "joined_share", Limit: 101}} },
		"must be a number": func(p *pilot.Plan) { p.Criteria = []pilot.Criterion{{Figure: "pending", Limit: math.Inf(1)}} },
		"last day":         func(p *pilot.Plan) { p.Period.Until = time.Time{} },
		"no such workflow": func(p *pilot.Plan) { p.Workflow = "labels" },
		"one agent":        func(p *pilot.Plan) { p.Configuration = p.Configuration[:2] },
		"names no agent":   func(p *pilot.Plan) { p.Configuration = []pilot.Setting{{Kind: pilot.Agent, Value: "clerk"}} },
		"of their own":     func(p *pilot.Plan) { p.Seats[0].Role = "qa" },
		"not admin":        func(p *pilot.Plan) { p.Seats[2].Role = "admin" },
		"the policy names": func(p *pilot.Plan) { p.Seats[1].Role = "quality" },
	} {
		s.plan, s.plan.Seats = whole, slices.Clone(whole.Seats)
		change(&s.plan)
		s.refused(s.freeze(), words)
	}
}

func TestEachDepartureIsListedAndNothingElse(t *testing.T) {
	for want, run := range map[string]func(*site){
		"":                   func(s *site) { s.begin().allowed() },
		"had no calls":       func(s *site) { s.begin() },
		"had not ended":      func(s *site) { s.plan.Period.Until = s.plan.Period.Until.Add(30 * day); s.begin().allowed() },
		"not signed before ": func(s *site) { s.Pass(day); s.begin().allowed() },
		"not signed before": func(s *site) { // by a clock that was set back
			s.Pass(2 * day)
			s.allowed()
			s.Pass(-2 * day)
			s.begin()
		},
		"does not name":   func(s *site) { s.begin().allowed(); s.Start(gatetest.Policy+"# changed\n", false) },
		"does not name.":  func(s *site) { s.begin().allowed(); s.Start(gatetest.Policy, true) },
		"plan does not n": func(s *site) { s.begin().allowed(); s.Custom(`{}`, gatetest.Allowed) },
		"never used": func(s *site) {
			s.plan.Configuration = append(s.plan.Configuration, pilot.Setting{Kind: pilot.Agent, Value: wire.Digest(nil)})
			s.begin().allowed()
		},
		"Not met: Calls with fully joined evidence: at least 66.67%. Observed: 66.66% (2 of 3).": func(s *site) {
			s.plan.Criteria = []pilot.Criterion{
				{Figure: "joined_share", Limit: 66.67}, {Figure: "attempted", Limit: 3}, {Figure: "pending", Limit: 1},
			}
			s.begin().allowed()
			s.allowed()
			s.Ask("close", `{}`)
		},
		"Observed: 50% (1 of 2)": func(s *site) {
			s.plan.Criteria = []pilot.Criterion{{Figure: "within_15_min_share", Limit: 51}, {Figure: "within_4_h_share", Limit: 100}}
			slow := s.begin().Ask("close", `{}`)
			s.Ask("close", `{}`).Sign("qa", wire.Allow, "Read.").Deliver()
			s.Pass(15 * time.Minute)
			slow.Sign("qa", wire.Deny, "Read.").Deliver()
		},
		"No evidence: People's": func(s *site) {
			s.plan.Criteria = []pilot.Criterion{{Figure: "within_4_h_share"}}
			s.begin().allowed()
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, storetest.SQLite(t))
			run(s)
			s.Pass(5 * day)
			if !s.plan.Period.Contains(s.Store.Now()) {
				s.Start(gatetest.Policy+"# after the window\n", true)
			}
			_, result := s.result()
			got := slices.DeleteFunc(result.Departures,
				func(d string) bool { return want == "had no calls" && strings.Contains(d, "never used") })
			if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
				t.Errorf("the departures are %q", got)
			}
		})
	}
}

func TestPathsHaveOnlyTheEvidenceThatCallsGive(t *testing.T) {
	const doubt = `"evaluated_permission": "ask", ` +
		`"evaluation": {"type": "auto", "evaluated_permission": {"type": "ask", "reason_code": "indeterminate"}}`
	answer := func(s *site, permission, result string) {
		s.Attempt(s.Session(), "close", `{}`, permission).Sign("qa", result, "Read.").Deliver()
	}
	for want, run := range map[string]func(*site){
		"": func(s *site) {
			s.Ask("close", `{}`).Confirm(wire.Allow)
			s.Import("close", `{}`)
			s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Result(false)
			s.Attempt(s.Session(), "search", `{}`, gatetest.Allowed).Result(false).Result(false)
		},
		"automatic-allow:exercised": func(s *site) { s.allowed() },
		"always-ask:exercised": func(s *site) {
			first := s.Ask("search", `{}`).Deliver()
			s.Attempt(first.Session, "search", `{}`, gatetest.Asks).Deliver()
		},
		"always-ask:exercised ": func(s *site) { // an interrupted ask is no blocker of the next turn's
			first := s.Ask("close", `{}`)
			s.Pass(time.Second)
			s.Read(first.Session, s.Event(`"type": "user.interrupt"`),
				s.Event(`"type": "session.status_idle", "stop_reason": {"type": "end_turn"}`))
			s.Pass(time.Second)
			s.Attempt(first.Session, "search", `{}`, gatetest.Asks).Deliver()
		},
		"indeterminate:in_part":   func(s *site) { answer(s, doubt, wire.Deny) },
		"indeterminate:exercised": func(s *site) { answer(s, doubt, wire.Deny); answer(s, doubt, wire.Allow) },
		"high-risk:in_part":       func(s *site) { s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied) },
		"high-risk:exercised": func(s *site) {
			s.refused(gatetest.Sign(s.Gate, "qa",
				gatetest.Deciding(s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Now(), wire.Allow, "Let it.")), "did not ask")
		},
		"absent-tool:exercised": func(s *site) {
			s.Read(s.Session(), s.Event(`"type": "agent.tool_use", "name": "bash", "input": {}, "evaluated_permission": "deny"`))
		},
		"always-ask:exercised several-blockers:exercised": func(s *site) {
			first := s.Ask("close", `{}`)
			second := s.Attempt(first.Session, "close", `{}`, gatetest.Asks)
			first.Sign("qa", wire.Allow, "Read.").Deliver().Confirm(wire.Allow)
			second.Sign("qa", wire.Allow, "Read.").Terminate()
		},
		"unknown-value:exercised": func(s *site) {
			s.Attempt(s.Session(), "search", `{}`, `"evaluated_permission": "ask", "evaluation": {"type": "novel"}`)
		},
		"disconnect:in_part": func(s *site) {
			s.Must(s.Gate.Outage("503"))
			missed := s.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "search", "input": {}, ` + gatetest.Allowed)
			s.Pass(time.Minute)
			s.Must(s.Gate.Outage(""))
			s.Read(s.Session(), missed)
		},
		"custom-tool:exercised": func(s *site) {
			s.Custom(`{}`, gatetest.Allowed).Claim(gate.NotYet).Sign("qa", wire.Allow, "Read.").Claim(gate.Granted)
		},
		"policy-change:exercised": func(s *site) {
			s.Ask("close", `{}`).Sign("qa", wire.Deny, "Read.").Terminate()
			s.Start(gatetest.Policy+"# changed\n", false)
			s.Ask("close", `{}`)
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, storetest.SQLite(t)).begin()
			run(s)
			_, result := s.result()
			var got []string
			for _, path := range result.Paths {
				if path.Outcome != pilot.NoEvidence {
					got = append(got, fmt.Sprint(path.ID, ":", path.Outcome))
				}
			}
			if strings.Join(got, " ") != strings.TrimSpace(want) || len(result.Paths) != 10 {
				t.Errorf("the paths are %+v", result.Paths)
			}
		})
	}
}

func TestGoNeedsThreePeopleOnTheSameFigures(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := newSite(t, config)
		s.Person("both", "Process owner", "process-owner", "security")
		s.Person("security", "Security officer", "security")
		s.Person("lead", "QA lead", "qa-lead")
		s.Must(s.freeze())
		s.refused(s.SignDocument("security", s.entry, evidence.Approve), "needs the role qa")
		s.Pass(2 * day)
		_, err := freeze.Result(t.Context(), s.Gate, "qa", s.entry)
		s.refused(err, "approved plan")
		s.Must(s.SignDocument("qa", s.entry, evidence.Approve))
		s.refused(s.SignDocument("qa", s.entry, evidence.Reject), "has been signed")

		early, _ := s.result()
		s.Must(s.SignDocument("security", early, evidence.Go))
		result, _ := s.result()
		s.refused(s.SignDocument("qa", early, evidence.Go), "replaced")
		s.refused(s.SignDocument("lead", result, evidence.Go), "no such role")
		s.Must(s.SignDocument("both", result, evidence.Go))
		s.refused(s.SignDocument("both", result, evidence.Go), "three different people")
		s.Must(s.SignDocument("qa", result, evidence.Go))
		if got := s.decision(); got != "" {
			t.Errorf("two signatures, and one on other figures, decide %q", got)
		}
		s.Must(s.SignDocument("security", result, evidence.Go))
		if got := s.decision(); got != evidence.Go {
			t.Errorf("three signatures decide %q", got)
		}
	})
}

func TestAnApprovalAfterACallOfTheWindowSaysSoWhateverTheClock(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := newSite(t, config)
		s.Must(s.freeze())
		s.Read(s.Session(), wire.ParseEvent(fmt.Appendf(nil, `{"id": "sevt_ahead", "processed_at": %q, "type": "agent.mcp_tool_use", `+
			`"mcp_server_name": "qms", "name": "search", "input": {}, %s}`,
			s.plan.Period.From.Add(time.Hour).Format(time.RFC3339), gatetest.Allowed)))
		s.Must(s.SignDocument("qa", s.entry, evidence.Approve))
		s.Pass(2 * day)
		if _, result := s.result(); result.Beforehand || !strings.Contains(result.Approval.Meaning, "after its window opened") {
			t.Errorf("beforehand is %t, and the meaning %q", result.Beforehand, result.Approval.Meaning)
		}
	})
}

func TestOnePersonHasOneSeatWhicheverAccountSignsFirst(t *testing.T) {
	for _, order := range [][2]string{{"qa", "twin"}, {"twin", "qa"}} {
		s := newSite(t, storetest.SQLite(t)).begin()
		s.Must(s.Identity.Rename("qa", "", "qa@example.com"))
		s.Person("twin", "qa@example.com", "security") // as a provider names someone
		entry, _ := s.result()
		s.Must(s.SignDocument(order[0], entry, evidence.Go))
		s.refused(s.SignDocument(order[1], entry, evidence.Go), "three different people")
	}
}

func TestANoGoCannotBeFrozenAway(t *testing.T) {
	s := newSite(t, storetest.SQLite(t)).begin()
	s.Person("security", "Security officer", "security")
	first := s.entry
	result, _ := s.result()
	s.Must(s.SignDocument("security", result, evidence.NoGo))
	_, err := freeze.Result(t.Context(), s.Gate, "qa", s.entry)
	s.refused(err, "has been decided")
	if s.Must(s.SignDocument("qa", result, evidence.Go)); s.decision() != evidence.NoGo {
		t.Errorf("the decision is %q", s.decision())
	}
	if _, again := s.begin().result(); again.Beforehand || len(again.OtherPlans) != 1 || again.OtherPlans[0].Entry != first {
		t.Errorf("a second plan for the window is signed beforehand (%t), or hides the first: %v", again.Beforehand, again.OtherPlans)
	}
}
