package simulator_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint/simulator"
)

func TestSendFaultsSeparateTheAnswerFromTheEffect(t *testing.T) {
	for name, c := range map[string]struct {
		fault          simulator.RequestFault
		status, stored int
		outcome        simulator.Outcome
	}{
		"refused":           {simulator.RequestFault{Status: 400}, 400, 0, simulator.Open},
		"applied, then 500": {simulator.RequestFault{Status: 500, Apply: true}, 500, 0, simulator.Ran},
		"lost":              {simulator.RequestFault{Disconnect: true}, 0, 0, simulator.Open},
		"empty data":        {simulator.RequestFault{EmptyData: true}, 200, 0, simulator.Ran},
		"vanished":          {simulator.RequestFault{Vanish: true}, 200, 1, simulator.Open},
		"slow":              {simulator.RequestFault{Delay: time.Millisecond}, 200, 1, simulator.Ran},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, simulator.Options{})
			ids := r.session.Attempt(bash, bash)
			c.fault.Call, c.fault.Times = ids[1], 1
			r.sim.Inject(c.fault)
			r.mustSend(confirmation(ids[0], "deny"))

			stored, err := r.send(confirmation(ids[1], "allow"))
			equal(t, "status and events", []int{status(err), len(stored)}, []int{c.status, c.stored})
			r.outcomes(simulator.Denied, c.outcome)
			logged := r.sim.Requests()[1]
			equal(t, "log", []any{logged.Route, logged.Calls, logged.Status}, []any{simulator.RouteSend, ids[1:], c.status})

			r.mustSend(confirmation(ids[1], "allow"))
			equal(t, "runs after a resend", r.sim.Truth(ids[1]).Runs, 1)
		})
	}
}

func TestHungSendTakesEffectAndEndsWhenLifted(t *testing.T) {
	r := newRig(t, simulator.Options{})
	id := r.session.Attempt(bash)[0]
	lift := r.sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Hang: true, Apply: true})
	done := make(chan error)
	go func() {
		_, err := r.send(confirmation(id, "allow"))
		done <- err
	}()
	r.ok(r.session.Wait(r.ctx))
	lift()
	equal(t, "status", status(<-done), 0)
	r.outcomes(simulator.Ran)
}

func TestHookRaisesAnAskBetweenARequestAndItsAnswer(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Times: 1, After: func() { r.session.Attempt(bash) }})
	equal(t, "calls in the first read", len(only(r.history(), "tool_use")), 0)
	equal(t, "calls in the second", len(only(r.history(), "tool_use")), 1)
}

func TestLateEventIsListedInItsPlace(t *testing.T) {
	r := newRig(t, simulator.Options{})
	lift := r.sim.Inject(simulator.EventFault{Type: "agent.tool_use", Withhold: true})
	r.sim.Inject(simulator.EventFault{Type: "session.usage", Lag: time.Millisecond})
	s := r.stream()
	r.session.Attempt(bash)
	streamed := r.take(s, 6)
	equal(t, "calls listed", len(only(r.history(), "tool_use")), 0)
	lift()
	r.ok(r.sim.Until(r.ctx, func() bool { return len(r.session.History()) == 6 }))
	equal(t, "history", r.history(), streamed)
}

func TestStreamsBreak(t *testing.T) {
	for how, fails := range map[simulator.Break]bool{simulator.BreakClean: false, simulator.BreakError: true, simulator.BreakCut: true} {
		t.Run(string(how), func(t *testing.T) {
			r := newRig(t, simulator.Options{})
			r.sim.Inject(simulator.EventFault{Type: "agent.tool_use", Break: how})
			s := r.stream()
			r.session.Attempt(bash)
			streamed, err := drain(s)
			equal(t, "failed", err != nil, fails)
			equal(t, "streamed", streamed, r.history()[:2])
			r.ok(r.sim.Until(r.ctx, func() bool { return r.sim.Stats().OpenStreams == 0 }))
		})
	}
}

func TestSilentStreamStaysOpenAndSendsNothing(t *testing.T) {
	r := newRig(t, simulator.Options{})
	silent := r.stream()
	r.session.BreakStreams(simulator.BreakSilent)
	sound := r.stream()
	r.session.Attempt(bash)
	equal(t, "a later stream", r.take(sound, 6), r.history())
	equal(t, "open streams", r.session.Streams(), 2)
	r.session.BreakStreams(simulator.BreakClean)
	streamed, err := drain(silent)
	r.ok(err)
	equal(t, "events on the silent stream", len(streamed), 0)
}

func TestLossyStreamRepeatsWithItsSeed(t *testing.T) {
	r := newRig(t, simulator.Options{Seed: 7})
	twin := simulator.Start(simulator.Options{Seed: 7})
	defer twin.Close()
	var runs [][]any
	for _, session := range []*simulator.Session{r.session, twin.AddAgent(definition).Start(simulator.SessionOptions{})} {
		r.session, r.api = session, r.sim.Client().Beta
		r.sim.Inject(simulator.EventFault{Chance: 0.2, Drop: true})
		r.sim.Inject(simulator.EventFault{Chance: 0.2, Repeat: true})
		r.sim.Inject(simulator.EventFault{Chance: 0.3, Shuffle: true})
		s := r.stream()
		session.Play(simulator.Repeat(20, simulator.Attempt(read)))
		listed := column(r.history(), "id")
		session.Delete()
		streamed, err := drain(s)
		r.ok(err)

		var order []int
		for _, id := range column(only(streamed, "tool_"), "id") {
			order = append(order, slices.Index(listed, id))
		}
		distinct := len(slices.Compact(slices.Clone(order)))
		equal(t, "shuffled, repeated, dropped", []bool{!slices.IsSorted(order), distinct < len(order), distinct < 40},
			[]bool{true, true, true})
		runs, r.sim = append(runs, column(streamed, "id")), twin
	}
	equal(t, "second run", runs[1], runs[0])
}

func TestHeldEventArrivesWithNothingBehindIt(t *testing.T) {
	r := newRig(t, simulator.Options{Quirks: simulator.Quirks{MessageFrames: true}})
	r.sim.Inject(simulator.EventFault{
		Shuffle: true, Rewrite: func(e []byte) []byte { return bytes.Replace(e, []byte("listed"), []byte("streamed"), 1) },
	})
	s := r.stream()
	r.session.Emit(simulator.Event{JSON: `{"type":"new.kind","copy":"listed"}`})
	equal(t, "copies", column(append(r.take(s, 1), r.history()...), "copy"), []any{"streamed", "listed"})
}

func TestQueuedFormCanBeStreamedAndHidden(t *testing.T) {
	r := newRig(t, simulator.Options{Quirks: simulator.Quirks{StreamQueued: true, HideQueued: true}})
	ids := r.session.Attempt(bash, bash)
	s := r.stream()
	sent := r.mustSend(confirmation(ids[1], "allow"))
	equal(t, "streamed", r.take(s, 1), sent)
	equal(t, "listed", len(only(r.history(), "confirmation")), 0)
	r.mustSend(confirmation(ids[0], "allow"))
	equal(t, "listed afterwards", len(only(r.history(), "confirmation")), 2)
}

func TestClockQuirks(t *testing.T) {
	r := newRig(t, simulator.Options{Now: func() time.Time { return time.Unix(1e9, 0).Add(980 * time.Microsecond) }})
	stamps := func(q simulator.Quirks) (all []string) {
		r.sim.SetQuirks(q)
		r.session = r.agent.Start(simulator.SessionOptions{Script: []simulator.Step{simulator.Repeat(10, simulator.Say("x"))}})
		for _, stamp := range column(r.history(), "processed_at") {
			all = append(all, stamp.(string))
		}
		return all
	}
	decimals := func(q simulator.Quirks) map[int]bool {
		widths := map[int]bool{}
		for _, stamp := range stamps(q) {
			widths[len(stamp)-len("2001-09-09T01:46:40.Z")] = true
		}
		return widths
	}
	equal(t, "decimals with no quirk", decimals(simulator.Quirks{}), map[int]bool{6: true})
	equal(t, "mixed decimals", decimals(simulator.Quirks{MixedDecimals: true}), map[int]bool{3: true, 6: true})
	equal(t, "tied, an hour back", slices.Compact(stamps(simulator.Quirks{Tick: time.Second, ClockOffset: -time.Hour})),
		[]string{"2001-09-09T00:46:40.000Z"})
}

func TestStalledReaderHoldsNothingUp(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.stream()
	for range 32 {
		r.session.Play(simulator.Say(strings.Repeat("x", 1<<20)))
	}
	r.mustSend(confirmation(r.session.Attempt(bash)[0], "allow"))
	r.outcomes(simulator.Ran)
}

// BenchmarkAnswer measures one ask and its confirmation, through the SDK.
func BenchmarkAnswer(b *testing.B) {
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	session := sim.AddAgent(definition).Start(simulator.SessionOptions{})
	events := sim.Client().Beta.Sessions.Events
	stream := events.StreamEvents(b.Context(), session.ID, anthropic.BetaSessionEventStreamParams{})
	defer stream.Close()
	session.Play(simulator.Repeat(1<<30, simulator.Attempt(bash)))
	for b.Loop() {
		for stream.Current().Type != "agent.tool_use" {
			if !stream.Next() {
				b.Fatal("the stream ended: ", stream.Err())
			}
		}
		answer := body(`{"events":[` + confirmation(stream.Current().ID, "allow") + `]}`)
		if _, err := events.Send(b.Context(), session.ID, anthropic.BetaSessionEventSendParams{}, answer); err != nil {
			b.Fatal(err)
		}
		stream.Next()
	}
}

// BenchmarkConfirm measures the simulator's own share of that.
func BenchmarkConfirm(b *testing.B) {
	sim := simulator.New(simulator.Options{})
	defer sim.Close()
	session := sim.AddAgent(definition).Start(simulator.SessionOptions{})
	for b.Loop() {
		if err := session.Confirm(session.Attempt(bash)[0], true); err != nil {
			b.Fatal(err)
		}
	}
}

func TestOnStrikeCountsOnlyFaultsThatReachSomething(t *testing.T) {
	r := newRig(t, simulator.Options{})
	var dropped, withheld int
	r.sim.Inject(simulator.EventFault{Type: "agent.message", Drop: true, OnStrike: func() { dropped++ }})
	r.sim.Inject(simulator.EventFault{Type: "agent.message", Withhold: true, OnStrike: func() { withheld++ }})
	r.session.Play(simulator.Say("with no stream open"))
	r.stream()
	r.session.Play(simulator.Say("with one"))
	equal(t, "strikes", []int{dropped, withheld}, []int{1, 2})
}
