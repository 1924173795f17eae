package gate_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

func parsed(f *gatetest.Stage, source string) *policy.Policy {
	p, err := policy.Parse("policy.yaml", []byte(source))
	f.Must(err)
	return p
}

func TestWhatComesNextDoesNotUndoAnUnfinishedRound(t *testing.T) {
	t.Parallel()
	forbids := strings.Replace(gatetest.Policy, "then: allow", "then: deny", 1)
	// Each begins a round through a slow gate, and returns what overtakes it.
	for name, begin := range map[string]func(*gatetest.Stage, *gate.Gate) func() error{
		"a release": func(f *gatetest.Stage, slow *gate.Gate) func() error {
			entry, err := slow.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
			f.Must(err)
			return func() error {
				return gatetest.Sign(f.Gate, "qa", evidence.Statement{
					Act: evidence.ActRelease, Subject: evidence.Subject{Entry: entry}, Decision: evidence.Release, Reason: "Over.",
				})
			}
		},
		"a looser policy": func(f *gatetest.Stage, slow *gate.Gate) func() error {
			f.Must(slow.Load(parsed(f, forbids), "policy.yaml"))
			return func() error { return f.Gate.Load(parsed(f, gatetest.Policy), "policy.yaml") }
		},
		"a start that observes": func(f *gatetest.Stage, slow *gate.Gate) func() error {
			f.Must(slow.Load(parsed(f, forbids), "policy.yaml"))
			return func() error {
				return f.Gate.Start(service.Start{Observing: true}, parsed(f, gatetest.Policy), "policy.yaml")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := storetest.SQLite(t)
			f := gatetest.New(t, config).Start(gatetest.Policy, false)
			f.Person("qa", "QA reviewer", "reviewer")
			var calls []gatetest.Call
			for range 8 {
				calls = append(calls, f.Ask("search", `{}`))
			}
			overtake := begin(f, slowGate(t, f, config, func() {}))
			if !calls[len(calls)-1].Now().Allowed() {
				t.Fatal("the round has already ended")
			}
			f.Must(overtake())
			for i, c := range calls {
				if d := c.Now().Decision; d == nil || d.Result != wire.Deny {
					t.Errorf("call %d has the decision %+v", i, d)
				}
			}
		})
	}
}

func TestAPolicyGivesLongerOnlyToAReviewThatHasNotExpired(t *testing.T) {
	t.Parallel()
	within := func(limit string) string { return strings.Replace(gatetest.Policy, "expire: 24h", "expire: "+limit, 1) }
	f := gatetest.New(t, storetest.SQLite(t)).Start(within("36h"), false)
	const input = `{"deviation_id": "DEV-1", "expected_version": 1}`
	early := f.Ask("update", input)
	f.Pass(gatetest.Day)
	late := f.Ask("update", input)
	f.Pass(gatetest.Day)
	f.Must(f.Gate.Load(parsed(f, within("240h")), "policy.yaml"))
	f.Pass(gatetest.Day)
	f.Must(f.Gate.Tick(t.Context()))
	if d := early.Now().Decision; d == nil || d.Result != wire.Deny || !late.Now().Waiting() {
		t.Errorf("the decisions are %+v and %+v", d, late.Now().Decision)
	}
}

// embedded is the gate of a program that has rules in Go of the given names. They have no opinion.
func embedded(f feed, names ...string) *gate.Gate {
	var rules []*gate.GoRule
	silent := func(context.Context, policy.Call) policy.Opinion { return policy.Opinion{} }
	for _, name := range names {
		rules = append(rules, &gate.GoRule{Name: name, Judge: silent})
	}
	return gate.New(f.Store, rules...)
}

func TestAProcessWithoutTheGoRulesCannotOvertakeARound(t *testing.T) {
	t.Parallel()
	loose := gatetest.Policy + "change_control: {approver: qa}\n"
	strict := strings.Replace(loose, "then: allow", "then: deny", 1)
	for name, overtake := range map[string]func(feed, *gate.Gate) error{
		"by a file": func(f feed, lacking *gate.Gate) error { return lacking.Load(parsed(f.Stage, loose), "policy.yaml") },
		"by a signature": func(f feed, lacking *gate.Gate) error {
			if !f.state().Controlled {
				f.person("engineer", "admin")
				f.person("qa", "qa")
				f.Must(lacking.Propose("engineer", parsed(f.Stage, loose), "upload.yaml"))
				f.Must(gatetest.Sign(lacking, "engineer", f.change(evidence.Adopt)))
			}
			return gatetest.Sign(lacking, "qa", f.change(evidence.Approve))
		},
		"by a start that observes, with a rule more": func(f feed, _ *gate.Gate) error {
			start := service.Start{Command: service.Library, Observing: true}
			return embedded(f, "freeze", "more").Start(start, parsed(f.Stage, loose), "policy.yaml")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, loose)
			lacking := f.Gate
			f.Gate = embedded(f, "freeze")
			f.Must(f.Gate.Start(service.Start{Command: service.Library}, policy.None(), ""))
			c := f.Ask("search", `{}`)
			f.Must(lacking.Load(parsed(f.Stage, strict), "policy.yaml"))

			if err := overtake(f, lacking); err == nil || !strings.Contains(err.Error(), "yet to be judged") {
				t.Errorf("got %v, want a refusal", err)
			}
			f.Must(f.Gate.Tick(t.Context()))
			f.Must(overtake(f, lacking))
			f.wants(c, call.RuleDenied)
		})
	}
}

func TestNeitherAStopNorItsReleaseWaitsForTheGoRules(t *testing.T) {
	f := start(t, gatetest.Policy)
	f.person("qa", "qa")
	lacking, program := f.Gate, embedded(f, "freeze")
	f.Must(program.Start(service.Start{Command: service.Library}, policy.None(), ""))
	f.Must(lacking.Load(parsed(f.Stage, gatetest.Either), "policy.yaml")) // with no call waiting, it leaves no round
	f.Must(lacking.Load(parsed(f.Stage, gatetest.Policy), "policy.yaml"))
	f.Gate = program
	c := f.Ask("search", `{}`)
	f.Gate = lacking
	f.Must(lacking.Load(parsed(f.Stage, gatetest.Either), "policy.yaml"))
	f.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	f.wants(c, call.SystemDenied)
	f.Must(gatetest.Sign(lacking, "qa", f.release()))
}

// A subagent's history is read after the session's, so an earlier call can have a later entry.
func TestARoundReachesCallsThatWereRecordedOutOfOrder(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	f := feed{gatetest.New(t, config).Start(gatetest.Policy, false), t}
	session, events := f.Session(), f.searches(4, gatetest.Asks)
	slices.Reverse(events)
	f.Read(session, events...)
	_, err := slowGate(t, f.Stage, config, func() {}).Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	f.Must(err)
	for range events {
		f.Must(f.Gate.Tick(t.Context()))
	}
	if n := f.count(call.SystemDenied); n != len(events) {
		t.Errorf("the stop has denied %d of %d calls", n, len(events))
	}
}

func (f feed) count(class call.Class) int {
	_, n, err := f.Store.Calls(f.t.Context(), store.CallFilter{Class: class}, store.Page{Limit: 1})
	f.Must(err)
	return n
}
