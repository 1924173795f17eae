package node_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/view/health"
	"github.com/holdpoint/holdpoint/simulator"
)

// heavy is an unasked call whose result weighs 400 kB.
var heavy = simulator.Call{Tool: "read", Input: `{"file_path":"scan.png"}`, Result: strings.Repeat("x", 400_000)}

// heavyReads counts the responses on a route that weighed over 1 MB.
func heavyReads(r *rig.Rig, route simulator.Route) int {
	return len(slices.DeleteFunc(r.Requests(route), func(request simulator.Request) bool { return request.Bytes < 1<<20 }))
}

func TestHeavyHistoryIsFetchedOnce(t *testing.T) {
	r := stopped(t)
	s := r.Session()
	s.Play(simulator.Repeat(8, simulator.Attempt(heavy)))
	r.Start()
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	must(t, r.Watcher.Search(t.Context(), s.ID))
	late := s.Emit(simulator.Event{JSON: unaskedEvent, Unstreamed: true})
	r.Await(late, call.AutoAllowed, call.StateObserved)
	equal(t, "heavy reads", heavyReads(r, simulator.RouteHistory), 1)
}

func TestAFailedPageOfAHeavyHistoryIsReadAgainByItself(t *testing.T) {
	r := stopped(t)
	r.Sim.SetQuirks(simulator.Quirks{PageSize: 10})
	s := r.Session()
	answered := s.Attempt(allowed)[0]
	for range 10 {
		s.Attempt(heavy)
	}
	must(t, s.Confirm(answered, false))
	var reads atomic.Int64
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, After: func() {
		if reads.Add(1) == 4 { // which have brought over 1 MB
			r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Status: http.StatusBadGateway, Times: 1})
		}
	}})
	r.Start()

	if c := r.Await(answered, call.OutsideDenied, call.StateReconciled); c.Decision != nil {
		t.Errorf("a call whose answer was on the failed page was decided: %+v", c.Decision)
	}
	laterRead := func(request simulator.Request) bool {
		return request.Query.Has("page") || request.Query.Has("created_at[gte]")
	}
	equal(t, "reads from the start", len(slices.DeleteFunc(r.Requests(simulator.RouteHistory), laterRead)), 1)
	equal(t, "a page has failed", slices.ContainsFunc(r.Requests(simulator.RouteHistory), func(request simulator.Request) bool {
		return request.Status == http.StatusBadGateway
	}), true)
}

func TestHeavyStreamedEventsLoseNoNeighbours(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Hang: true})
	s.Play(simulator.Repeat(3, simulator.Attempt(heavy), simulator.Attempt(allowed)))
	must(t, s.Wait(t.Context()))
	for _, c := range s.Calls() {
		rig.Eventually(t, "the result has come", func() bool { return len(r.Call(c.ID).Results) == 1 })
	}
	equal(t, "streams", len(r.Requests(simulator.RouteStream)), 1)
}

func TestANewThreadIsAnsweredWithoutReadingAHeavyListAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: rig.Policy, Watch: watch.Limits{TimeScale: 1}})
	s := r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Overrides: fmt.Sprintf(`{"system": %q}`, strings.Repeat("x", 200_000))})
	for range 25 {
		s.Spawn("")
	}
	first := s.Spawn("").Attempt(allowed)[0]
	r.Start()
	r.Await(first, call.RuleAllowed, call.StateReconciled)

	unlisted := s.Spawn("").Attempt(unasked)[0]
	r.Await(s.Spawn("").Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	equal(t, "lists", heavyReads(r, simulator.RouteThreads), 1)
	equal(t, "provisional", count(t, r).Provisional, true)

	must(t, r.Watcher.Copy(t.Context(), s.ID))
	equal(t, "the unasked call, once the session is copied", r.Call(unlisted).Class, call.AutoAllowed)
	noExceptions(t, r)
}

func TestAHeavyThreadIsNotReadAgainWhileItsCallWaits(t *testing.T) {
	r := stopped(t)
	s := r.Session()
	thread := s.Spawn("")
	thread.Play(simulator.Repeat(3, simulator.Attempt(heavy)))
	id := thread.Attempt(reviewed)[0]
	r.Start()
	r.Await(id, call.Pending, call.StatePending)
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	before := heavyReads(r, simulator.RouteThreadHistory)
	for range 5 {
		must(t, r.Watcher.Refresh(t.Context(), s.ID))
	}
	equal(t, "reads of the thread", heavyReads(r, simulator.RouteThreadHistory), before)
	approve(t, r, id)
	r.Await(id, call.HumanAllowed, call.StateReconciled)
}

func TestAHistoryThatKeepsFailingIsAWarningWithItsCause(t *testing.T) {
	t.Parallel()
	for _, route := range []simulator.Route{simulator.RouteHistory, simulator.RouteThreadHistory} {
		t.Run(string(route), func(t *testing.T) {
			r := stopped(t)
			s := r.Session()
			s.Play(simulator.Delegate("checker", simulator.Attempt(unasked)))
			r.Sim.Inject(simulator.RequestFault{Route: route, Status: http.StatusBadGateway})
			r.Start()
			var said string
			rig.Eventually(t, "there is a warning", func() bool {
				h, err := health.Read(t.Context(), r.Store.Reader, state(t, r), r.Store.Now())
				must(t, err)
				said = fmt.Sprint(h.Warnings())
				return strings.Contains(said, "The history of 1 session cannot be read.")
			})
			if !strings.Contains(said, "502") || strings.Contains(said, s.ID) {
				t.Errorf("the warning is %s", said)
			}
		})
	}
}

func TestASignatureThatLandsDuringAReadWaitsForItsHeavyThread(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: rig.Policy, Watch: watch.Limits{TimeScale: 1}})
	s := r.Session()
	thread := s.Spawn("")
	thread.Play(simulator.Repeat(3, simulator.Attempt(heavy)))
	id, other := thread.Attempt(reviewed)[0], s.Spawn("").Attempt(reviewed)[0]
	r.Start()
	addPerson(t, r, "reviewer", "reviewer")
	r.Await(id, call.Pending, call.StatePending)
	r.Await(other, call.Pending, call.StatePending)
	must(t, r.Watcher.Refresh(t.Context(), s.ID))

	const closing = `{"type":"agent.tool_result","tool_use_id":%q,"content":[],"is_error":true}`
	thread.Emit(simulator.Event{Unstreamed: true, JSON: fmt.Sprintf(closing, id)})
	signed, waiting := make(chan error, 1), r.Call(id)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteThreadHistory, Times: 1, Before: func() {
		signed <- sign(r, "reviewer", waiting, wire.Allow) // while the other thread is read
	}})
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	must(t, <-signed)
	rig.Eventually(t, "the thread has been read", func() bool { return len(r.Call(id).Results) == 1 })
	equal(t, "attempts", len(r.Call(id).Attempts), 0)
}

func TestManySessionsWithOversizedResultsAreAllAnswered(t *testing.T) {
	r := stopped(t)
	oversized := heavy
	oversized.Result = strings.Repeat("x", 2_500_000)
	var asks []string
	for range 12 {
		s := r.Session()
		s.Attempt(oversized)
		asks = append(asks, s.Attempt(allowed)...)
	}
	r.Start()
	for _, id := range asks {
		r.Await(id, call.RuleAllowed, call.StateReconciled)
	}
}

func TestAHeavyListIsOutdatedByAnyNewsAndReadAgainWhenUrged(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: rig.Policy, Watch: watch.Limits{TimeScale: 1}})
	s := r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Overrides: fmt.Sprintf(`{"system": %q}`, strings.Repeat("x", 200_000))})
	for range 25 {
		s.Spawn("").Play(simulator.Say("Done."))
	}
	must(t, s.Wait(t.Context()))
	s.Emit(simulator.Event{JSON: `{"type":"agent.message","content":[],"processed_at":"2100-01-01T00:00:00Z"}`})
	r.Start()
	must(t, r.Watcher.Copy(t.Context(), s.ID))
	lists := heavyReads(r, simulator.RouteThreads)
	must(t, r.Watcher.Search(t.Context(), s.ID))
	equal(t, "lists after a search", heavyReads(r, simulator.RouteThreads), lists+1)

	s.Emit(simulator.Event{JSON: `{"type":"agent.message","content":[]}`, Unstreamed: true})
	for range 2 { // the read that finds it, and the next
		must(t, r.Watcher.Refresh(t.Context(), s.ID))
		equal(t, "provisional", count(t, r).Provisional, true)
	}
}

func TestASearchThatComesDuringAReadHasItsOwnReadOfTheRestingThreads(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: rig.Policy, Watch: watch.Limits{TimeScale: 1}})
	s := r.Session()
	threads := []*simulator.Thread{s.Spawn(""), s.Spawn("")}
	for _, thread := range threads {
		thread.Play(simulator.Repeat(6, simulator.Attempt(heavy)))
	}
	r.Start()
	must(t, r.Watcher.Copy(t.Context(), s.ID))

	var calls []string
	searched := make(chan error, 1)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Times: 1, Delay: 200 * time.Millisecond, Before: func() {
		for _, thread := range threads {
			calls = append(calls, thread.Attempt(unasked)...)
		}
		go func() { searched <- r.Watcher.Search(t.Context(), s.ID) }()
	}})
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	must(t, <-searched)
	for _, id := range calls {
		equal(t, "the unasked call", r.Call(id).Class, call.AutoAllowed)
	}
}
