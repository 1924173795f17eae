package node_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// withRestingList returns a session that has been copied, and its three subagents. Its list of threads rests for an hour.
func withRestingList(t *testing.T) (*rig.Rig, *simulator.Session, []*simulator.Thread) {
	t.Parallel()
	const policy = rig.Policy + `  - {name: secrets, tier: reserved, tools: ["grep"], then: deny, why: It could find a key.}` + "\n"
	r := rig.New(t, rig.Options{Policy: policy, Watch: watch.Limits{TimeScale: 1}})
	s := r.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Overrides: fmt.Sprintf(`{"system": %q}`, strings.Repeat("x", 300_000))})
	threads := []*simulator.Thread{s.Spawn(""), s.Spawn(""), s.Spawn("")}
	for _, thread := range threads {
		thread.Attempt(unasked)
	}
	r.Start()
	must(t, r.Watcher.Copy(t.Context(), s.ID))
	r.Stop()
	must(t, r.Store.Update(func(tx *store.Tx) error {
		const cursors store.Notes[map[string]any] = "cursor"
		cursor, err := cursors.Get(t.Context(), r.Store.Reader, s.ID)
		if err == nil {
			(*cursor)["list"].(map[string]any)["rests"] = time.Now().Add(time.Hour)
			cursors.Put(tx, s.ID, *cursor)
		}
		return err
	}))
	r.Start()
	return r, s, threads
}

func anyFetchGot(r *rig.Rig, status int) bool {
	return slices.ContainsFunc(r.Requests(simulator.RouteThreads), func(request simulator.Request) bool { return request.Status == status })
}

var bypass = simulator.Call{Tool: "grep", Input: `{"pattern":"key"}`}

func TestABypassIsNoticedWhileTheListOfThreadsRests(t *testing.T) {
	for name, pick := range map[string]func(*simulator.Session, []*simulator.Thread) *simulator.Thread{
		"in a new thread": func(s *simulator.Session, _ []*simulator.Thread) *simulator.Thread { return s.Spawn("") },
		"in an old one":   func(_ *simulator.Session, old []*simulator.Thread) *simulator.Thread { return old[0] },
	} {
		t.Run(name, func(t *testing.T) {
			r, s, old := withRestingList(t)
			lists := heavyReads(r, simulator.RouteThreads)
			pick(s, old).Attempt(bypass)
			r.AwaitException(call.CauseRanUnasked)
			equal(t, "lists", heavyReads(r, simulator.RouteThreads), lists)
		})
	}
}

func TestOnlyAThreadThatHasMovedIsReadWhileTheListRests(t *testing.T) {
	r, s, old := withRestingList(t)
	before := len(r.Sim.Requests())
	s.Attempt(unasked) // which moves the primary thread
	id := old[0].Attempt(unasked)[0]
	r.Await(id, call.AutoAllowed, call.StateReconciled)
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	settled := len(r.Sim.Requests())
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	for i, request := range r.Sim.Requests()[before:] {
		needed := strings.Contains(request.Path, old[0].ID) && before+i < settled
		if strings.Contains(request.Path, "/threads") && !needed {
			t.Errorf("%s was read", request.Path)
		}
	}
}

func TestAThreadThatKeepsRunningIsReadWhileTheListRests(t *testing.T) {
	r, s, _ := withRestingList(t)
	thread := s.Spawn("")
	thread.Play(simulator.Sleep(time.Hour))
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	r.Stop() // since a start does not wait for the next read of the running threads
	thread.Attempt(bypass)
	r.Start()
	r.AwaitException(call.CauseRanUnasked)
}

func TestAThreadThatCannotBeFetchedHoldsUpNoAnswerAndIsNotForgotten(t *testing.T) {
	r, s, _ := withRestingList(t)
	lift := r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteThreads, Status: http.StatusBadGateway})
	id := s.Spawn("").Attempt(unasked)[0]
	rig.Eventually(t, "a fetch has failed", func() bool { return anyFetchGot(r, http.StatusBadGateway) })
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	lift()
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	r.Await(id, call.AutoAllowed, call.StateReconciled)
}

func TestAMoveOfAThreadThatDoesNotExistIsNoGap(t *testing.T) {
	r, s, _ := withRestingList(t)
	s.Emit(simulator.Event{JSON: `{"type":"session.thread_created","session_thread_id":"sthr_unlisted"}`})
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	equal(t, "it has been asked for", anyFetchGot(r, http.StatusNotFound), true)
	fetches := len(r.Requests(simulator.RouteThreads))
	must(t, r.Watcher.Refresh(t.Context(), s.ID))
	equal(t, "fetches", len(r.Requests(simulator.RouteThreads)), fetches)
	noExceptions(t, r)
}
