package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/engine"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

const update = "mcp:qms/update"

func (w *world) poll(s *simulator.Session) []engine.Answer {
	w.t.Helper()
	answers, err := w.engine.Poll(w.t.Context(), s.ID)
	must(w.t, err)
	return answers
}

func (w *world) awaitAnswer(id string, runs int) {
	w.t.Helper()
	rig.Eventually(w.t, id+" is answered", func() bool {
		truth := w.Sim.Truth(id)
		return len(truth.Confirmations) == 1 && truth.Runs == runs
	})
}

func TestPeopleExpiryAndStopsWorkInEveryMode(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"run", "watch", "poll", "webhook"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := open(t, rig.Options{})
			w.addReviewer()
			other := w.Session()
			other.Attempt(to(update, "allow"))
			s := w.Session()
			switch mode {
			case "run":
				background(t, func(ctx context.Context) { _ = w.engine.Run(ctx) })
			case "watch":
				background(t, func(ctx context.Context) { _ = w.engine.Watch(ctx, s.ID, engine.WatchOptions{}) })
			case "webhook":
				hook := httptest.NewServer(w.engine.Webhook())
				t.Cleanup(hook.Close)
				rig.Eventually(t, "the other session rests", func() bool { return other.Status() == "idle" })
				w.Sim.SetWebhookURL(hook.URL)
			}
			attempt := func(then string) string {
				id := s.Attempt(to(update, then))[0]
				if mode == "poll" {
					w.poll(s)
				}
				return id
			}

			w.awaitAnswer(attempt("allow"), 1)
			id := attempt("review")
			w.decide(id, "allow")
			w.Await(id, call.HumanAllowed, call.StateReconciled)
			id = attempt("expire")
			w.awaitAnswer(id, 0)
			equal(t, "who denied it", w.Call(id).Decision.By, call.BySystem)
			id = attempt("review")
			w.awaitQueue(id)
			gatetest.On(t, w.Store, nil).Stop(service.Stop{By: "qa", Reason: "A drill."})
			w.awaitAnswer(id, 0)

			for _, request := range w.Sim.Requests() {
				if request.Session == other.ID && (mode == "watch" || mode == "poll") {
					t.Errorf("another session was touched: %+v", request)
				}
			}
		})
	}
}

func TestAStopInterruptsAPolledSessionThatAsksNothing(t *testing.T) {
	t.Parallel()
	w := open(t, rig.Options{})
	w.addReviewer()
	s := w.Sim.AddAgent(rig.Agent, simulator.Sleep(time.Hour)).Start(simulator.SessionOptions{Message: "Begin."})
	rig.Eventually(t, "it runs", func() bool { return s.Status() == "running" })
	w.poll(s)
	gatetest.On(t, w.Store, nil).Stop(service.Stop{By: "qa", Reason: "A drill."})
	rig.Eventually(t, "it rests", func() bool { return s.Status() == "idle" })
}

func TestPollReturnsItsAnswers(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		w := open(t, rig.Options{Store: config})
		s := w.Session()
		ids := s.Attempt(to(update, "allow"), to(update, "deny"), to(update, "review"))
		equal(t, "the answers", fmt.Sprint(w.poll(s)), fmt.Sprint([]engine.Answer{
			{CallID: ids[0], Tool: update, Allowed: true, By: "rule"},
			{CallID: ids[1], Tool: update, By: "rule", Message: "Forbidden here."},
		}))
		w.reopen()
		equal(t, "the answers of a second poll", len(w.poll(s)), 0)
		equal(t, "the last call waits", w.Call(ids[2]).Waiting(), true)
		equal(t, "the streams opened", len(w.Requests(simulator.RouteStream)), 0)

		for id, why := range map[string]string{"sesn_unknown": "does not show", "": "not a session's id"} {
			_, err := w.engine.Poll(t.Context(), id)
			contains(t, fmt.Sprint(err), why)
			contains(t, fmt.Sprint(w.engine.Watch(t.Context(), id, engine.WatchOptions{})), why)
		}
	})
}

func TestWatchSaysWhyItEnded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options engine.WatchOptions
		end     func(*world, *simulator.Session, context.CancelFunc)
		want    error
	}{
		"terminated": {end: func(_ *world, s *simulator.Session, _ context.CancelFunc) { s.Terminate() }},
		"archived":   {end: func(_ *world, s *simulator.Session, _ context.CancelFunc) { s.Archive() }},
		"cancelled":  {end: func(_ *world, _ *simulator.Session, cancel context.CancelFunc) { cancel() }, want: context.Canceled},
		"closed":     {end: func(w *world, _ *simulator.Session, _ context.CancelFunc) { _ = w.engine.Close() }, want: engine.ErrClosed},
		"idle": {
			options: engine.WatchOptions{IdleTimeout: time.Nanosecond},
			end:     func(*world, *simulator.Session, context.CancelFunc) {}, want: engine.ErrIdle,
		},
		"cut off": {
			options: engine.WatchOptions{MaxReconnects: 2}, want: engine.ErrReconnects,
			end: func(w *world, s *simulator.Session, _ context.CancelFunc) {
				w.Sim.Inject(simulator.RequestFault{Route: simulator.RouteStream, Status: http.StatusBadGateway})
				s.BreakStreams(simulator.BreakClean)
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := open(t, rig.Options{})
			w.addReviewer()
			s := w.Session()
			id := s.Attempt(to(update, "review"))[0]
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			answers, ended := make(chan engine.Answer, 4), make(chan error)
			c.options.OnAnswer = func(a engine.Answer) { answers <- a }
			go func() { ended <- w.engine.Watch(ctx, s.ID, c.options) }()

			w.Reread(s) // a call that waits keeps the session from being idle
			w.decide(id, "allow")
			equal(t, "the answer", <-answers, engine.Answer{CallID: id, Tool: update, Allowed: true, By: "human"})
			rig.Eventually(t, "it rests", func() bool { return s.Status() == "idle" })
			c.end(w, s, cancel)
			if err := <-ended; !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			rig.Eventually(t, "its stream is closed", func() bool { return s.Streams() == 0 })
		})
	}
}

func TestAnInviteLeadsToTheMountedConsole(t *testing.T) {
	t.Parallel()
	w := open(t, rig.Options{})
	link, err := w.engine.Invite("qa", "QA reviewer")
	must(t, err)
	response, err := http.Get(link)
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	contains(t, string(page), "QA reviewer")

	w.config.URL = ""
	w.reopen()
	_, err = w.engine.Invite("lead", "QA lead")
	contains(t, fmt.Sprint(err), "Config.URL")
}

func TestOpenRefusesABadConfig(t *testing.T) {
	t.Parallel()
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	silent := engine.Rule{Name: "twin", Judge: func(context.Context, engine.Call) (none engine.Verdict) { return none }}
	for why, spoil := range map[string]func(*engine.Config){
		"Config.Data":           func(c *engine.Config) { c.Data = "" },
		"Config.Policy:1":       func(c *engine.Config) { c.Policy = "version: 7" },
		"no path":               func(c *engine.Config) { c.URL = "https://app.invalid/holdpoint" },
		"for localhost only":    func(c *engine.Config) { c.URL = "http://app.invalid" },
		"two rules":             func(c *engine.Config) { c.Rules = []engine.Rule{silent, silent} },
		"has no Judge":          func(c *engine.Config) { c.Rules = []engine.Rule{{Name: "empty"}} },
		"no platform":           func(c *engine.Config) { c.Platform = "bedrock" },
		"no workspace":          func(c *engine.Config) { c.Workspace = "wrkspc_other" },
		"Config.ReadsPerMinute": func(c *engine.Config) { c.ReadsPerMinute = -1 },
	} {
		config := engine.Config{Data: t.TempDir(), Client: sim.ClientOptions()}
		spoil(&config)
		_, err := engine.Open(t.Context(), config)
		contains(t, fmt.Sprint(err), why)
	}
}
