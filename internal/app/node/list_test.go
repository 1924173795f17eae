package node_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestACrowdsAsksAreReadBeforeAnyStreamAndAllAreFollowedAfterwards(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: rig.Policy, Watch: watch.Limits{ReadsPerMinute: 1800, TimeScale: 1}})
	agent := r.Sim.AddAgent(rig.Agent)
	var calls []string
	var working *simulator.Session
	mayAsk := map[string]bool{}
	appear := func() {
		for i := range 120 {
			s := agent.Start(simulator.SessionOptions{})
			switch i % 12 {
			case 0, 1:
				calls, mayAsk[s.ID] = append(calls, s.Attempt(allowed)...), true
			case 2:
				s.Play(simulator.Say("Done."))
				mayAsk[s.ID] = true
			case 3:
				s.Play(simulator.Say("Reading."), simulator.Sleep(time.Hour))
				working = s
			}
		}
	}
	r.Start()
	rig.Eventually(t, "the empty list has been read", func() bool { return len(r.Requests(simulator.RouteSessionList)) > 1 })
	appeared := make(chan struct{})
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSessionList, Times: 1, Before: func() {
		appear()
		close(appeared)
	}})
	<-appeared
	for _, id := range calls {
		r.Await(id, call.RuleAllowed, call.StateReconciled)
	}
	rig.Eventually(t, "a working session is streamed", func() bool { return working.Streams() == 1 })

	// A read may go to a working session while the list's second page is on its way.
	others := 0
	for _, q := range r.Sim.Requests() {
		switch {
		case len(mayAsk) == 0 || q.Method != http.MethodGet || q.Route == simulator.RouteSessionList:
			continue
		case q.Route == simulator.RouteHistory && mayAsk[q.Session]:
			delete(mayAsk, q.Session)
		case q.Route == simulator.RouteHistory:
			others++
		default:
			t.Errorf("%s was read before the last ask was found", q.Path)
		}
	}
	if others > 12 {
		t.Errorf("%d other histories were read before the last ask was found", others)
	}
}

func TestAHeavyListIsReadInSmallPagesAndByItsFilters(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	clock.advance(-48 * time.Hour)
	r := rig.New(t, rig.Options{
		Policy: rig.Policy, Simulator: simulator.Options{Now: clock.now}, Watch: watch.Limits{ReadsPerMinute: 2400},
	})
	agent := r.Sim.AddAgent(strings.Replace(rig.Agent, "{", `{"system": "`+strings.Repeat("x", 200_000)+`",`, 1))
	var sessions []*simulator.Session
	for range 25 {
		sessions = append(sessions, agent.Start(simulator.SessionOptions{}))
	}
	clock.advance(48 * time.Hour)
	r.Start()
	var first int
	rig.Eventually(t, "the running sessions are listed by themselves", func() bool {
		byStatus := func(q simulator.Request) bool { return q.Query.Has("statuses[]") }
		first = slices.IndexFunc(r.Requests(simulator.RouteSessionList), byStatus)
		return first >= 0
	})

	sessions[1].Archive()
	calls := sessions[0].Attempt(allowed)
	for range 5 { // more than the first page holds
		calls = append(calls, agent.Start(simulator.SessionOptions{}).Attempt(allowed)...)
	}
	for _, id := range calls {
		r.Await(id, call.RuleAllowed, call.StateReconciled)
	}
	rig.Eventually(t, "the archiving is recorded", func() bool {
		s, err := r.Store.Session(t.Context(), sessions[1].ID)
		return err == nil && s.Ended() == "archived"
	})
	lists := r.Requests(simulator.RouteSessionList)[first:]
	if !slices.ContainsFunc(lists, func(q simulator.Request) bool { return q.Query.Get("include_archived") == "false" }) {
		t.Error("every sweep had the archived sessions")
	}
	for _, q := range lists {
		if !q.Query.Has("page") && q.Bytes > 500_000 {
			t.Errorf("the first page %v had %d bytes", q.Query, q.Bytes)
		}
	}
}
