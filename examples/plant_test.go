package examples_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/examples/worker"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

const (
	writeToken = "the quality system's token"
	rules      = `version: 1
systems:
  - {name: qms, lookup: "%s/api/deviations/{id}", version: answer.version, values: answer.fields}
rules:
  - name: amend-record
    tier: controlled
    tools: ["custom:amend_deviation"]
    then: review
    why: This changes a controlled record.
    review: {approvers: [{role: qa}]}
    record: {system: qms, id: input.deviation_id, version: input.expected_version, values: input.changes,
      new_version: result.version, audit_id: result.audit_id}
`
)

// plant is the simulator, a Holdpoint server and the quality system, each behind real HTTP, with
// one call to amend DEV-1 open.
type plant struct {
	*rig.Rig
	t       *testing.T
	url     string
	token   string // an executor's
	qa      *client.Client
	session *simulator.Session
	id      string // of the call
	ahead   atomic.Int64

	system   *qms.System
	qmsURL   string
	attempts atomic.Int32 // requests to write, so that the system's idempotency hides none
	silent   atomic.Bool  // the system makes a change and never answers
}

// eachPermission runs a test for a tool that asks, and for one that only its wrapper gates.
func eachPermission(t *testing.T, test func(*testing.T, *plant)) {
	t.Parallel()
	for _, permission := range []string{"always_ask", "always_allow"} {
		t.Run(permission, func(t *testing.T) {
			t.Parallel()
			test(t, newPlant(t, permission))
		})
	}
}

func newPlant(t *testing.T, permission string) *plant {
	p := &plant{t: t, system: qms.New(qms.Record{ID: "DEV-1", Version: 3, Fields: map[string]string{"root_cause": "Not recorded."}})}
	quality := httptest.NewServer(http.HandlerFunc(p.serveQMS))
	t.Cleanup(quality.Close)
	p.qmsURL = quality.URL

	now := func() time.Time { return time.Now().Add(time.Duration(p.ahead.Load())) }
	p.Rig = rig.New(t, rig.Options{Policy: fmt.Sprintf(rules, quality.URL), Store: store.Config{Now: now}})
	running, err := server.Start(t.Context(), server.Config{Config: p.Config(), Address: server.Address{Listen: "127.0.0.1:0"}})
	p.must(err)
	p.background(running.Run)

	people := gatetest.On(t, running.Store, running.Gate)
	people.Person("qa", "QA reviewer", "qa")
	p.token, err = people.Identity.AddToken("deviation-worker", service.Executor)
	p.must(err)
	p.url, p.qa = running.URL, &client.Client{URL: running.URL}
	in, err := p.qa.SignIn(t.Context(), "qa", gatetest.Password)
	p.must(err)
	p.qa.Secret = in.Secret

	p.session = p.Sim.AddAgent(`{"tools": [{"type": "custom", "name": "amend_deviation", "permission_policy": {"type": "` + permission +
		`"}}]}`).
		Start(simulator.SessionOptions{})
	p.id = p.session.Attempt(simulator.Call{
		Tool:  "custom:amend_deviation",
		Input: `{"deviation_id": "DEV-1", "expected_version": 3, "changes": {"root_cause": "An open door."}}`,
	})[0]
	return p
}

func (p *plant) serveQMS(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet {
		p.attempts.Add(1)
		if p.silent.Load() {
			w = httptest.NewRecorder()
			defer func() { <-r.Context().Done() }()
		}
	}
	p.system.Handler(writeToken).ServeHTTP(w, r)
}

func (p *plant) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// background runs something until the test ends or stop is called, which waits for it.
func (p *plant) background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(p.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil && ctx.Err() == nil {
			p.t.Error(err)
		}
	})
	p.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

// work starts the example's worker, which is the SDK's own runner.
func (p *plant) work() (stop func()) {
	w := worker.Worker{
		Platform: p.Sim.Client(), Gate: &holdpoint.Remote{URL: p.url, Token: p.token},
		Tool: worker.AmendDeviation{URL: p.qmsURL, Token: writeToken}, Logger: slog.New(slog.DiscardHandler),
	}
	return p.background(func(ctx context.Context) error { return w.Serve(ctx, p.session.ID) })
}

// until waits for something to hold of the call.
func (p *plant) until(what string, holds func(*call.Call) bool) (c *call.Call) {
	p.t.Helper()
	rig.Eventually(p.t, what, func() bool {
		c = p.Call(p.id)
		return holds(c)
	})
	return c
}

// review returns the call as a reviewer finds it, with its record looked up.
func (p *plant) review() *call.Call {
	p.t.Helper()
	return p.until("the call waits, and its record has been looked up", func(c *call.Call) bool { return c.Waiting() && c.Lookup != nil })
}

// sign has the QA reviewer decide, through the API, the call that they were shown.
func (p *plant) sign(shown *call.Call, decision string) error {
	draft := api.Draft{
		Act: evidence.ActDecide, Subject: gatetest.Deciding(shown, decision, "").Subject, Decision: decision, Reason: "Checked.",
	}
	var prepared api.Prepared
	if err := p.qa.Do(p.t.Context(), http.MethodPost, "/statements", draft, &prepared); err != nil {
		return err
	}
	signing := api.Signing{Encoded: prepared.Encoded, User: "qa", Password: gatetest.Password}
	return p.qa.Do(p.t.Context(), http.MethodPost, "/signatures", signing, new(evidence.Signature))
}

func (p *plant) wantAttempts(want int32) {
	p.t.Helper()
	if got := p.attempts.Load(); got != want {
		p.t.Errorf("%d attempts to write, want %d", got, want)
	}
}
