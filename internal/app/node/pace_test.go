package node_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/pace"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// hog takes every slot of a limiter until release is called.
func hog(t *testing.T, l *pace.Limiter) (release func()) {
	ctx, release := context.WithCancel(t.Context())
	greedy := pace.NewTicket(pace.Halt, time.Time{}.Add(-time.Hour))
	for range 3 { // so that one always waits
		go func() {
			for l.Take(ctx, greedy) == nil && ctx.Err() == nil {
				continue
			}
		}()
	}
	rig.Eventually(t, "no slot is left", func() bool { return !l.Try(pace.Rank{Class: pace.Halt}) })
	return release
}

func paced(t *testing.T, config store.Config) *rig.Rig {
	return rig.Start(t, rig.Options{Policy: rig.Policy, Store: config, Watch: watch.Limits{WritesPerMinute: 300, TimeScale: 1}})
}

// sentTo lists the sessions of the platform's writes, from the nth on.
func sentTo(r *rig.Rig, n int) (sessions []string) {
	for _, request := range r.Requests(simulator.RouteSend)[n:] {
		sessions = append(sessions, request.Session)
	}
	return sessions
}

func TestASignatureGoesFirstAndRuleAnswersOldestFirstWithNoFurtherRead(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		t.Parallel()
		r := paced(t, config)
		first, second, signed := followed(t, r), followed(t, r), followed(t, r)
		release, before := hog(t, r.Watcher.Slots.Writes), r.Sim.Stats().Writes
		ids := []string{first.Attempt(allowed)[0]}
		r.Await(ids[0], call.RuleAllowed, call.StateDecided)
		ids = append(ids, second.Attempt(allowed)[0], signed.Attempt(reviewed)[0])
		r.Await(ids[1], call.RuleAllowed, call.StateDecided)
		approve(t, r, ids[2])
		must(t, r.Watcher.Refresh(t.Context(), signed.ID))
		for _, id := range ids {
			equal(t, "attempts before there is a slot", len(r.Call(id).Attempts), 0)
		}

		r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Hang: true})
		release()
		rig.Eventually(t, "all are answered", func() bool { return r.Sim.Stats().Writes == before+3 })
		var order []int64
		for _, i := range []int{2, 0, 1} {
			order = append(order, r.Call(ids[i]).Attempts[0].Seq)
		}
		equal(t, "the sends were logged in that order", slices.IsSorted(order), true)
		noExceptions(t, r)
	})
}

func TestAStopVoidsAnAllowThatWaitsForASlotAndReachesTheWorkingSessionFirst(t *testing.T) {
	t.Parallel()
	r := paced(t, store.Config{})
	asking, working := followed(t, r), followed(t, r)
	release, before := hog(t, r.Watcher.Slots.Writes), r.Sim.Stats().Writes
	id := asking.Attempt(allowed)[0]
	working.Play(simulator.Sleep(time.Hour))
	r.Await(id, call.RuleAllowed, call.StateDecided)
	must(t, r.Watcher.Refresh(t.Context(), asking.ID))
	must(t, r.Watcher.Refresh(t.Context(), working.ID))
	gatetest.On(t, r.Store, r.Gate).Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	must(t, r.Watcher.Refresh(t.Context(), working.ID))

	release()
	equal(t, "voided allows", len(r.Await(id, call.SystemDenied, call.StateReconciled).Voided), 1)
	truly(t, r, id, 1, 0)
	equal(t, "the first to be sent to", sentTo(r, before)[0], working.ID)
	noExceptions(t, r)
}

func TestNoNumberOf429sOpensAnException(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Status: http.StatusTooManyRequests, Times: 7})
	c := r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	equal(t, "deferred attempts", c.Count(call.Deferred), 7)
	noExceptions(t, r)
}

func TestInterruptsThatMeetA429AreNoTries(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	s.Play(simulator.Sleep(time.Hour))
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Status: http.StatusTooManyRequests, Times: 5})
	gatetest.On(t, r.Store, r.Gate).Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	must(t, s.Wait(t.Context()))
	noExceptions(t, r)
}

func TestADenialThatMeetsA429IsNotOvertakenByItsInterrupt(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	id := r.Await(s.Attempt(reviewed)[0], call.Pending, call.StatePending).ID
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Status: http.StatusTooManyRequests, Times: 1})
	gatetest.On(t, r.Store, r.Gate).Stop(service.Stop{By: gate.Host, Reason: "A drill."})
	r.Await(id, call.SystemDenied, call.StateReconciled)
	rig.Eventually(t, "it is interrupted", func() bool { return interrupts(s) > 0 })
	noExceptions(t, r)
}

func TestInstructionsAndSyncSpendTheSameSlots(t *testing.T) {
	t.Parallel()
	r := paced(t, store.Config{})
	addPerson(t, r, "reviewer", "reviewer")
	s := followed(t, r)
	release := hog(t, r.Watcher.Slots.Writes)
	impatient, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	refused(t, r.Watcher.Instruct(impatient, "reviewer", s.ID, "Go on."), "not sent")
	equal(t, "instructions in the log", len(entries(t, r, s.ID, call.KindInstruction)), 0)
	release()
	r.Stop()

	const asks = 8
	for range asks {
		r.Session().Attempt(allowed)
	}
	began := time.Now()
	pass, _, err := node.Sync(t.Context(), r.Config())
	must(t, err)
	equal(t, "answers", pass.Answers, asks)
	equal(t, "they were spaced", time.Since(began) >= (asks-1)*time.Minute/300, true)
}

func TestARefusalOfTheWholeWorkspaceIsOneOutageAndNoGap(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			r := start(t)
			plain, threaded := followed(t, r), followed(t, r)
			r.Await(threaded.Spawn("checker").Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
			waiting := r.Await(plain.Attempt(reviewed)[0], call.Pending, call.StatePending)

			lift := r.Sim.Inject(simulator.RequestFault{Status: status})
			plain.BreakStreams(simulator.BreakClean)
			rig.Eventually(t, "the outage is logged", func() bool { return state(t, r).Outage != "" })
			r.Reread(plain)
			r.Reread(threaded)
			equal(t, "calls in the queue", queueLength(t, r), 1)
			lift()

			approve(t, r, waiting.ID)
			r.Await(waiting.ID, call.HumanAllowed, call.StateReconciled)
			rig.Eventually(t, "all is as before", func() bool { return state(t, r).Outage == "" && plain.Streams() == 1 })
			equal(t, "entries of a loss", len(entries(t, r, plain.ID, call.KindLost))+len(entries(t, r, threaded.ID, call.KindLost)), 0)
			noExceptions(t, r)
		})
	}
}

func TestAReadThatCouldRevealABypassDoesNotWaitBehindNewSessions(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: rig.Policy, Watch: watch.Limits{ReadsPerMinute: 600, TimeScale: 1}})
	s := followed(t, r)
	id := r.Await(s.Attempt(reviewed)[0], call.Pending, call.StatePending).ID
	for range 90 {
		r.Session()
	}
	rig.Eventually(t, "they are listed", func() bool { return count(t, r).Sessions == 91 })
	before := r.Sim.Stats().Reads
	outsider := strings.NewReader(`{"events": [{"type": "user.tool_confirmation", "result": "allow", "tool_use_id": "` + id + `"}]}`)
	client := r.Sim.Client()
	must(t, client.Post(t.Context(), "v1/sessions/"+s.ID+"/events", outsider, nil))
	r.AwaitException(call.CauseOutside)
	rest := r.Sim.Requests()[before:]
	ahead := slices.IndexFunc(rest, func(q simulator.Request) bool { return q.Session == s.ID && q.Route == simulator.RouteHistory })
	if ahead < 0 || ahead > 60 {
		t.Errorf("%d of 180 reads went before it", ahead)
	}
}
