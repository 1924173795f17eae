package node_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/simulator"
)

// complete waits until the log holds a session's whole history, each event once.
func complete(t *testing.T, r *rig.Rig, s *simulator.Session) {
	t.Helper()
	rig.Eventually(t, "the evidence is complete", func() bool {
		return len(entries(t, r, s.ID, call.KindEvent)) >= len(s.History()) && !count(t, r).Provisional
	})
	held := entries(t, r, s.ID, call.KindEvent)
	equal(t, "events held", len(held), len(s.History()))
	for _, event := range s.History() {
		if !slices.ContainsFunc(held, func(entry string) bool { return strings.HasSuffix(entry, " "+event) }) {
			t.Errorf("the log lacks the bytes %s", event)
		}
	}
}

func TestReportIsProvisionalWhileHistoryLags(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	lift := r.Sim.Inject(simulator.EventFault{Withhold: true})
	id := s.Attempt(allowed)[0]
	r.Await(id, call.RuleAllowed, call.StateSent)
	r.Reread(s)
	equal(t, "provisional", count(t, r).Provisional, true)

	lift()
	r.Await(id, call.RuleAllowed, call.StateReconciled)
	complete(t, r, s)
	noExceptions(t, r)
}

const unaskedEvent = `{"type":"agent.tool_use","name":"read","input":{},"evaluated_permission":"allow"}`

func TestLateEventWithAnEarlyTimeIsFound(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	id := s.Emit(simulator.Event{JSON: unaskedEvent, At: time.Now().Add(-time.Hour), Unstreamed: true})
	r.Await(id, call.AutoAllowed, call.StateObserved)
	complete(t, r, s)
	catchUps := entries(t, r, s.ID, call.KindCatchUp)
	if !slices.ContainsFunc(catchUps, func(e string) bool { return strings.Contains(e, `"full":true,"added":1,`) }) {
		t.Errorf("no catch-up records the missed event: %v", catchUps)
	}
}

func TestEventDatedInTheFutureDoesNotPutOffTheSearchForLateOnes(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Options{Policy: rig.Policy, Watch: watch.Limits{MaxStreams: -1}})
	s := r.Session()
	for _, offset := range []time.Duration{time.Hour, -time.Hour, -2 * time.Hour} {
		id := s.Emit(simulator.Event{JSON: unaskedEvent, At: time.Now().Add(offset), Unstreamed: true})
		r.Await(id, call.AutoAllowed, call.StateObserved)
	}
	complete(t, r, s)
}

func TestCallThatHistoryNeverShowsIsAGap(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	options := rig.Options{Policy: rig.Policy}
	options.Store.Now = clock.now
	r := rig.Start(t, options)
	s := followed(t, r)
	s.Emit(simulator.Event{JSON: `{"type":"agent.tool_result","tool_use_id":"sevt_never"}`})
	r.Reread(s)
	equal(t, "provisional", count(t, r).Provisional, true)
	noExceptions(t, r)

	clock.advance(2 * time.Minute)
	if x := r.AwaitException(call.CauseGap); !strings.Contains(x.Summary, "sevt_never") {
		t.Errorf("the gap says %q", x.Summary)
	}
	complete(t, r, s)
	equal(t, "calls", count(t, r).Calls.Total, 1)
}

func TestAskAroundTheOpeningOfTheStreamIsAnswered(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(ask func()) simulator.RequestFault{
		"before the stream": func(ask func()) simulator.RequestFault {
			return simulator.RequestFault{Route: simulator.RouteStream, Before: ask}
		},
		"before the read": func(ask func()) simulator.RequestFault {
			return simulator.RequestFault{Route: simulator.RouteHistory, Before: ask}
		},
		"after the read": func(ask func()) simulator.RequestFault {
			return simulator.RequestFault{Route: simulator.RouteHistory, After: ask}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := stopped(t)
			s, asked := r.Session(), make(chan string, 1)
			f := fault(func() { asked <- s.Attempt(allowed)[0] })
			f.Times = 1
			r.Sim.Inject(f)
			r.Start()
			id := <-asked
			r.Await(id, call.RuleAllowed, call.StateReconciled)
			truly(t, r, id, 1, 1)
		})
	}
}

func TestBrokenStreamIsReopenedAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, how := range []simulator.Break{simulator.BreakClean, simulator.BreakError, simulator.BreakCut, simulator.BreakSilent} {
		t.Run(string(how), func(t *testing.T) {
			r := start(t)
			s := followed(t, r)
			r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteStream, Status: 503, Times: 2})
			r.Sim.Inject(simulator.EventFault{Type: "agent.mcp_tool_use", Break: how, Times: 1})
			r.Reread(s)
			id := s.Attempt(allowed)[0]
			r.Await(id, call.RuleAllowed, call.StateReconciled)
			rig.Eventually(t, "the stream is open again", func() bool {
				return len(r.Requests(simulator.RouteStream)) >= 4 && s.Streams() == 1
			})
			truly(t, r, id, 1, 1)
			complete(t, r, s)
			noExceptions(t, r)
		})
	}
}

func TestSilentStreamIsReplacedAfterAnEventDatedInTheFuture(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	r.Await(s.Emit(simulator.Event{JSON: unaskedEvent, At: time.Now().Add(time.Hour)}), call.AutoAllowed, call.StateObserved)
	r.Reread(s)
	opened := len(r.Requests(simulator.RouteStream))
	r.Sim.Inject(simulator.EventFault{Type: "agent.mcp_tool_use", Break: simulator.BreakSilent, Times: 1})
	for range 4 {
		r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	}
	rig.Eventually(t, "the stream is open again", func() bool { return len(r.Requests(simulator.RouteStream)) > opened })
}

func TestRefusedStreamLeavesHistoryToRead(t *testing.T) {
	r := stopped(t)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteStream, Status: 403})
	r.Start()
	s := r.Session()
	for range 2 {
		r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	}
	equal(t, "tries to stream", len(r.Requests(simulator.RouteStream)), 1)
	equal(t, "entries with the cause", len(entries(t, r, s.ID, call.KindLost)), 1)
}

func TestRefusedHistoryEndsOnlyThatWatch(t *testing.T) {
	r := stopped(t)
	barred, sound := r.Session(), r.Session()
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Session: barred.ID, Status: 403})
	for _, status := range []int{408, 429, 529} {
		r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Session: sound.ID, Status: status, Times: 1})
	}
	r.Start()
	r.Await(sound.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	x := r.AwaitException(call.CauseGap)
	if x.Session != barred.ID || !strings.Contains(x.Summary, "403") {
		t.Errorf("the exception is %+v", x)
	}
}

func TestManyCopiesOfAWebhookCauseOneConfirmation(t *testing.T) {
	r := stopped(t)
	r.Sim.SetQuirks(simulator.Quirks{WebhookCopies: 20})
	r.Start()
	// The list is out, and history answers nothing until every copy has been acknowledged.
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSessionList, Status: 500})
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Times: 1, Before: func() {
		_ = r.Sim.Until(t.Context(), func() bool { return r.Sim.Stats().Webhooks >= 20 })
	}})
	endpoint := httptest.NewServer(http.HandlerFunc(r.Watcher.Webhook))
	defer endpoint.Close()
	r.Sim.SetWebhookURL(endpoint.URL)

	id := r.Session().Attempt(allowed)[0]
	r.Await(id, call.RuleAllowed, call.StateReconciled)
	truly(t, r, id, 1, 1)

	unsigned := strings.NewReader(`{"data":{"type":"session.status_idled","id":"sesn_forged"}}`)
	response, err := http.Post(endpoint.URL, "application/json", unsigned)
	must(t, err)
	response.Body.Close()
	equal(t, "status for an unsigned webhook", response.StatusCode, http.StatusUnauthorized)
}

func TestUnknownEventsAreKeptAndStopNothing(t *testing.T) {
	r := start(t)
	r.Sim.SetQuirks(simulator.Quirks{MessageFrames: true})
	s := followed(t, r)
	for _, odd := range []string{
		`{"type":"agent.dream","depth":1e999}`, `{"type":"agent.dream"}`,
		`{"type":7,"id":"\u0000"}`, `{"type":"agent.tool_result","tool_use_id":[]}`,
	} {
		s.Emit(simulator.Event{JSON: odd})
	}
	s.Emit(simulator.Event{JSON: `{"type":"agent.tool_use","name":"a\u0000b","input":{},"evaluated_permission":"allow"}`})
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	complete(t, r, s)
	equal(t, "exceptions", len(r.Exceptions(call.CauseUnknownValue)), 3)
}

func TestAwkwardTimesLoseAndDoubleNothing(t *testing.T) {
	r := start(t)
	s := r.Session()
	for _, quirks := range []simulator.Quirks{
		{MixedDecimals: true}, {Tick: time.Second},
		{MixedDecimals: true, ClockOffset: -time.Hour}, {ClockOffset: time.Hour}, {},
	} {
		r.Sim.SetQuirks(quirks)
		ids := s.Attempt(allowed, denied)
		r.Await(ids[0], call.RuleAllowed, call.StateReconciled)
		r.Await(ids[1], call.RuleDenied, call.StateReconciled)
	}
	waiting := r.Await(s.Attempt(reviewed)[0], call.Pending, call.StatePending)
	s.Terminate()
	s.Terminate()
	r.Await(waiting.ID, call.ClosedUnanswered, call.StateReconciled)
	complete(t, r, s)
	equal(t, "calls", count(t, r).Calls.Total, 11)
	noExceptions(t, r)
}

func TestSessionThatGoesAwayClosesItsCallAndRecordsAGap(t *testing.T) {
	t.Parallel()
	for fate, end := range map[string]func(*simulator.Session){
		"deleted": (*simulator.Session).Delete, "archived": (*simulator.Session).Archive,
	} {
		for _, streams := range []int{1, -1} {
			t.Run(fmt.Sprint(fate, " streams ", streams), func(t *testing.T) {
				t.Parallel()
				r := rig.Start(t, rig.Options{Watch: watch.Limits{MaxStreams: streams}})
				s := r.Session()
				id := r.Await(s.Attempt(reviewed)[0], call.Pending, call.StatePending).ID
				r.Reread(s)
				end(s)
				c := r.Await(id, call.ClosedUnanswered, call.StateReconciled)
				equal(t, "why it ended", c.Ended, "the session was "+fate)
				equal(t, "the gap's session", r.AwaitException(call.CauseGap).Session, s.ID)
				equal(t, "calls in the queue", queueLength(t, r), 0)
			})
		}
	}
}

func TestConflictingCopiesAreRecordedAndStopAnUnsentAllow(t *testing.T) {
	r := start(t)
	s := followed(t, r)
	r.Sim.Inject(simulator.EventFault{Type: "agent.mcp_tool_use", Rewrite: func(event []byte) []byte {
		return bytes.Replace(event, []byte("everything"), []byte("nothing"), 1)
	}})
	ids := s.Attempt(reviewed, simulator.Call{Tool: allowed.Tool, Input: `{"q":"everything"}`})
	equal(t, "payloads of the exception", len(r.AwaitException(call.CauseConflict).Entries), 2)
	c := r.Await(ids[1], call.Pending, call.StatePending)
	equal(t, "conflicted", c.Conflicted, true)
	truly(t, r, c.ID, 0, 0)
}

func TestCallIsTiedToTheConfigurationItRanUnder(t *testing.T) {
	r := start(t)
	const update = `{"agent":{"tools":[{"type":"agent_toolset_20260401"}]}}`
	s := followed(t, r)
	before := r.Call(s.Calls()[0].ID)
	must(t, s.Update(update))
	after := r.Await(s.Attempt(simulator.Call{Tool: "write"})[0], call.AutoAllowed, call.StateReconciled)
	if before.Config.Hash == "" || before.Config.Hash == after.Config.Hash || r.Call(before.ID).Config.Hash != before.Config.Hash {
		t.Errorf("configurations: %q before, %q after, and %q for the first call now",
			before.Config.Hash, after.Config.Hash, r.Call(before.ID).Config.Hash)
	}

	// A session that was updated before we saw it no longer shows what it began with.
	r.Stop()
	late := r.Session()
	first := late.Attempt(unasked)[0]
	must(t, late.Update(update))
	second := late.Attempt(unasked)[0]
	r.Start()
	equal(t, "the configuration before the update", r.Await(first, call.AutoAllowed, call.StateReconciled).Config.Hash, "")
	if r.Call(second).Config.Hash == "" {
		t.Error("the call after the update has no configuration")
	}
}

func TestResumedSessionIsFoundDeepInTheList(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	clock.advance(-48 * time.Hour)
	r := rig.New(t, rig.Options{Policy: rig.Policy, Simulator: simulator.Options{Now: clock.now}, Watch: watch.Limits{TimeScale: 1}})
	agent := r.Sim.AddAgent(rig.Agent)
	oldest := agent.Start(simulator.SessionOptions{})
	for range 250 {
		agent.Start(simulator.SessionOptions{})
	}
	clock.advance(48 * time.Hour)
	r.Start()
	rig.Eventually(t, "the backlog is read", func() bool { counts := count(t, r); return counts.Sessions == 251 && !counts.Provisional })
	equal(t, "streams on idle sessions", r.Sim.Stats().OpenStreams, 0)

	r.Stop()
	reads := len(r.Requests(simulator.RouteHistory))
	r.Start()
	r.Await(oldest.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	if again := len(r.Requests(simulator.RouteHistory)) - reads; again > 100 {
		t.Errorf("a restart read %d histories", again)
	}
}

func TestLongHistoryIsNotReadAgainToAnswer(t *testing.T) {
	t.Parallel()
	clock := &clock{}
	clock.advance(-time.Minute)
	r := rig.New(t, rig.Options{
		Policy: rig.Policy, Simulator: simulator.Options{Now: clock.now}, Watch: watch.Limits{MaxStreams: -1, TimeScale: 1},
	})
	s := r.Session()
	s.Play(simulator.Repeat(2500, simulator.Say("Reading.")))
	clock.advance(time.Minute)
	r.Start()
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)

	before := len(r.Requests(simulator.RouteHistory))
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	if read := r.Requests(simulator.RouteHistory)[before]; !read.Query.Has("created_at[gte]") || read.Bytes > 25_000 {
		t.Errorf("the read for one answer was %v, of %d bytes", read.Query, read.Bytes)
	}
}

func TestOutageIsLoggedAndAllowsNothing(t *testing.T) {
	r := start(t)
	outage := func() string {
		state, err := r.Store.Service(t.Context())
		must(t, err)
		return state.Outage
	}
	lift := r.Sim.Inject(simulator.RequestFault{Status: 529})
	id := r.Session().Attempt(allowed)[0]
	rig.Eventually(t, "the outage is logged", func() bool { return strings.Contains(outage(), "529") })
	truly(t, r, id, 0, 0)
	lift()
	r.Await(id, call.RuleAllowed, call.StateReconciled)
	rig.Eventually(t, "the outage is over", func() bool { return outage() == "" })
}

func TestSyncAnswersWhatWaitsAndLeavesSendingToARunningServer(t *testing.T) {
	r := stopped(t)
	s := r.Session()
	s.Play(simulator.Attempt(allowed), simulator.Delegate("checker", simulator.Attempt(unasked)), simulator.Attempt(reviewed))
	pass, sender, err := node.Sync(t.Context(), r.Config())
	must(t, err)
	equal(t, "sender", sender, true)
	equal(t, "answers", pass.Answers, 1)
	calls := s.Calls()
	equal(t, "the first call's state", r.Call(calls[0].ID).State, call.StateReconciled)
	equal(t, "the subagent's call", r.Call(calls[1].ID).Class, call.AutoAllowed)

	approve(t, r, calls[2].ID)
	_, _, err = node.Sync(t.Context(), r.Config())
	must(t, err)
	truly(t, r, calls[2].ID, 1, 1)

	r.Start()
	id := s.Attempt(allowed)[0]
	r.Policy = ""
	pass, sender, err = node.Sync(t.Context(), r.Config())
	must(t, err)
	if sender || pass.Answers != 0 {
		t.Errorf("a second process sent: %+v", pass)
	}
	r.Await(id, call.RuleAllowed, call.StateReconciled)
	truly(t, r, id, 1, 1)
}
