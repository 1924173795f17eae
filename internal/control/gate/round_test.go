package gate_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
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
