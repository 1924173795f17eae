package node_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// lookingUp returns a policy whose system calls meanwhile, and then answers with the version.
func lookingUp(t *testing.T, version string, meanwhile func()) string {
	system := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		meanwhile()
		fmt.Fprintf(w, `{"version": %s}`, version)
	}))
	t.Cleanup(system.Close)
	return regexp.MustCompile(`http://127[^/]*`).ReplaceAllString(gatetest.NewSystem(t).Policy(), system.URL)
}

func TestCallConfirmedAtTheLastTryIsStillGranted(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	r := rig.Start(t, rig.Options{Policy: gatetest.NewSystem(t).Policy(), Store: store.Config{Now: clock.now}})
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Times: 2, Vanish: true})
	s := r.Session()
	id := s.Attempt(change("custom:ship", byRule))[0]
	for n := 1; n <= 2; n++ {
		rig.Eventually(t, "the send is accepted", func() bool { return r.Call(id).Count(call.Accepted) == n })
		clock.advance(time.Minute)
	}
	rig.Eventually(t, "the third is accepted", func() bool { return r.Call(id).Count(call.Accepted) == 3 })
	claim(t, r, s, id, time.Minute, gate.Granted)
}

func TestNothingIsGrantedToACallerWhoLeftDuringTheLookup(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := rig.Start(t, rig.Options{Policy: lookingUp(t, "7", cancel)})
	s := r.Session()
	id := s.Attempt(change("custom:chart", byRule))[0]
	if _, err := r.Watcher.Claim(ctx, "worker", gate.Target{Session: s.ID, Call: id}, 0); err == nil || r.Call(id).Grant != nil {
		t.Errorf("got %v and the grant %+v", err, r.Call(id).Grant)
	}
}

func TestCallClosedDuringTheLookupIsNotGranted(t *testing.T) {
	r := stopped(t)
	s := r.Session()
	r.Policy = lookingUp(t, "7", func() { _ = s.Interrupt() })
	r.Sim.Inject(simulator.EventFault{Drop: true})
	r.Start()
	claim(t, r, s, s.Attempt(change("custom:chart", byRule))[0], 0, gate.Refused)
}

func TestAllowWithheldAtItsClaimIsAnException(t *testing.T) {
	t.Parallel()
	system := gatetest.NewSystem(t)
	r := rig.Start(t, rig.Options{Policy: system.Policy()})
	s := r.Session()
	id := r.Await(s.Attempt(change("custom:ship", byRule))[0], call.RuleAllowed, call.StateReconciled).ID
	system.Version.Store(8)
	claim(t, r, s, id, time.Minute, gate.Refused)
	equal(t, "the exception's call", r.AwaitException(call.CauseUndeliverable).Calls[0], id)
}

func TestVersionThatCannotBeComparedNeverCountsAsUnchanged(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ fetched, expected, words string }{
		{"7", "[6]", "(unreadable)"},
		{"7", "99999999999999999999999", "(unreadable)"},
		{"1.10", "null", "shows no version"},
	} {
		r := rig.Start(t, rig.Options{Policy: lookingUp(t, c.fetched, func() {})})
		s := r.Session()
		id := s.Attempt(change("mcp:qms/update", byRule+`, "expected": `+c.expected))[0]
		rig.Eventually(t, "the call says "+c.words, func() bool { return strings.Contains(r.Call(id).WhyUnverified(), c.words) })
		r.Reread(s)
		truly(t, r, id, 0, 0)
	}
}

func TestNothingIsLookedUpWhileObserving(t *testing.T) {
	t.Parallel()
	clock, system := &clock{}, gatetest.NewSystem(t)
	system.Down.Store(true)
	r := rig.Start(t, rig.Options{Policy: system.Policy(), Store: store.Config{Now: clock.now}})
	s := r.Session()
	id := s.Attempt(change("mcp:qms/update", byRule))[0]
	rig.Eventually(t, "a lookup fails", func() bool { return r.Call(id).Failures > 0 })
	r.Stop()
	asked := system.Asked.Load()
	clock.advance(time.Hour)
	r.Observe = true
	r.Start()
	r.Reread(s)
	equal(t, "lookups", system.Asked.Load(), asked)
}
