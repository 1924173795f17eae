package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// BenchmarkLongWork measures how long an answer and a stop wait while long work goes on beside them.
// serve is a process, and the simulator has the platform's limits.
func BenchmarkLongWork(b *testing.B) {
	install(b)
	for _, work := range []struct {
		name  string
		calls int
		run   func(b *testing.B, inPostgres bool, calls int)
	}{
		{"reindex", 500_000, duringReindex}, {"erase", 500_000, duringErasure}, {"policy", 10_000, duringPolicyChange},
		{"one-stopped", 100_000, duringSessionStop}, {"one-assigned", 100_000, duringAssignment},
		{"one-joined", 100_000, duringJoin},
		{"one-erased", 10_000, duringSessionErasure}, // it is one transaction, and at 100,000 a stop gives up on it
	} {
		for _, calls := range []int{work.calls / 10, work.calls} {
			for _, database := range []string{"sqlite", "postgres"} {
				b.Run(fmt.Sprintf("%s/%d/%s", work.name, calls, database), func(b *testing.B) {
					for b.Loop() {
						work.run(b, database == "postgres", calls)
					}
					b.ReportMetric(0, "ns/op")
				})
			}
		}
	}
}

// steadyPolicy names a role, which the signers of an erasure need.
const steadyPolicy = rig.Policy + `
  - {name: change, tier: controlled, tools: ["mcp:qms/update"], then: review, why: Changes a record., review: {approvers: [{role: qa}]}}
`

// steady is serve on a workspace whose first sessions ask all the time.
type steady struct {
	*workspace
	config          store.Config
	address, policy string
}

const askingSessions = 4

func startSteady(b *testing.B, config store.Config) *steady {
	w := &steady{workspace: &workspace{Simulator: simulator.Start(simulator.Options{}), b: b}, config: config}
	b.Cleanup(w.Close)
	w.agent = w.AddAgent(rig.Agent)
	for range askingSessions + 1 { // the last is to be stopped
		w.sessions = append(w.sessions, w.agent.Start(simulator.SessionOptions{}))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	w.must(listener.Close())
	w.address, w.policy = listener.Addr().String(), filepath.Join(b.TempDir(), "policy.yaml")
	w.must(os.WriteFile(w.policy, []byte(steadyPolicy), 0o600))
	w.start("holdpoint", "serve", "--data", config.Dir, "--database", config.Database, "--policy", w.policy, "--listen", w.address,
		"--pin-workspace", simulator.DefaultWorkspaceID) // which has none of a grown store's sessions
	w.ask(w.sessions, 1)
	return w
}

func (w *steady) command(args ...string) error {
	out, err := exec.Command("holdpoint", append(args, "--data", w.config.Dir, "--database", w.config.Database)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// during asks four times a second, and runs holdpoint stop every other second, for as long as work takes.
func (w *steady) during(work func()) {
	ctx, cancel := context.WithCancel(w.b.Context())
	defer cancel()
	var load sync.WaitGroup
	var asked []string
	var stops []time.Duration
	var stopErr error
	load.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			asked = append(asked, w.sessions[i%askingSessions].Attempt(search)...)
			clock.Sleep(ctx, 250*time.Millisecond)
		}
	})
	load.Go(func() {
		for i := 0; ctx.Err() == nil && stopErr == nil; i++ {
			began := time.Now()
			stopErr = w.command("stop", "--session", w.sessions[askingSessions].ID, "--reason", fmt.Sprint("Drill ", i))
			stops = append(stops, time.Since(began))
			clock.Sleep(ctx, 2*time.Second)
		}
	})
	began := time.Now()
	work()
	w.b.ReportMetric(time.Since(began).Seconds(), "work-s")
	cancel()
	load.Wait()
	w.b.ReportMetric(w.slowest(asked), "answer-max-s")
	w.b.ReportMetric(slices.Max(stops).Seconds(), "stop-max-s")
	w.b.ReportMetric(float64(len(asked)), "answers")
	if stopErr != nil {
		w.b.Error(stopErr)
	}
}

func duringReindex(b *testing.B, inPostgres bool, calls int) {
	w := startSteady(b, gatetest.CopyOf(b, gatetest.Grown(b, calls), inPostgres))
	w.during(func() { w.must(w.command("reindex")) })
}

// duringErasure erases the earlier half of the sessions.
func duringErasure(b *testing.B, inPostgres bool, calls int) {
	halfway := gatetest.GrownFrom.Add(gatetest.GrownUntil.Sub(gatetest.GrownFrom) / 2)
	eraseBefore(b, gatetest.CopyOf(b, gatetest.Grown(b, calls), inPostgres), halfway)
}

// eraseBefore erases the sessions from before a time, in as many lists as that takes. Each is signed through the API.
func eraseBefore(b *testing.B, config store.Config, cutoff time.Time) {
	closeBefore(b, config, cutoff)
	w, ctx := startSteady(b, config), b.Context()
	s := storetest.Open(b, config)
	server, err := client.New("http://" + w.address)
	w.must(err)
	_, err = server.SignIn(ctx, "qa-2", gatetest.Password)
	w.must(err)
	lists := 0
	w.during(func() {
		for {
			list, err := gate.New(s).FreezeErasure(ctx, "qa-1")
			if err != nil && lists > 0 && strings.Contains(err.Error(), "No session can be erased") {
				return
			}
			w.must(err)
			query := url.Values{"act": {string(evidence.ActErase)}, "entry": {fmt.Sprint(list)}}
			authority, err := client.Get[api.Authority](ctx, server, "/authority", query)
			w.must(err)
			draft := api.Draft{Act: evidence.ActErase, Subject: authority.Subject, Decision: evidence.Erase, Reason: "Past their date."}
			var prepared api.Prepared
			w.must(server.Do(ctx, http.MethodPost, "/statements", draft, &prepared))
			signing := api.Signing{Encoded: prepared.Encoded, User: "qa-2", Password: gatetest.Password}
			w.must(server.Do(ctx, http.MethodPost, "/signatures", signing, nil))
			w.await(func() bool {
				time.Sleep(100 * time.Millisecond)
				unfinished, err := gate.ErasureUnfinished(ctx, s.Reader)
				w.must(err)
				return !unfinished
			})
			lists++
		}
	})
	b.ReportMetric(float64(lists), "lists")
	w.must(w.command("verify")) // since freed space was overwritten beside other writes
}

// closeBefore ends those sessions long ago, under a retention period of a day.
func closeBefore(b *testing.B, config store.Config, cutoff time.Time) {
	config.Now = func() time.Time { return gatetest.GrownFrom.AddDate(0, 0, 60) }
	s := storetest.Open(b, config)
	f := gatetest.On(b, s, nil)
	sessions, err := s.AgedBefore(b.Context(), cutoff)
	f.Must(err)
	f.Retain(1, "qa-1", "qa-2")
	f.Must(s.Update(func(tx *store.Tx) error {
		for _, session := range sessions {
			e := f.Event(`"type": "session.status_terminated"`)
			receipt := call.Receipt{Source: call.History}
			tx.Append(store.Record{Kind: call.KindEvent, Session: session.ID, Key: e.ID, Data: receipt, Body: e.Raw})
		}
		return nil
	}))
	for _, session := range sessions {
		f.Dispose(session.ID, "qa-1", "Reviewed.")
	}
	f.Must(s.Close())
}

func emptyStore(b *testing.B, inPostgres bool) store.Config {
	if inPostgres {
		return storetest.Postgres(b)
	}
	return storetest.SQLite(b)
}

// duringPolicyChange has so many calls wait for a person, and sends serve a new policy by SIGHUP.
func duringPolicyChange(b *testing.B, inPostgres bool, calls int) {
	const inASession = 100
	config := emptyStore(b, inPostgres)
	w := startSteady(b, config)
	s := storetest.Open(b, config)
	var latest []store.CallKey
	for range calls / inASession {
		session := w.agent.Start(simulator.SessionOptions{})
		ids := session.Attempt(slices.Repeat([]simulator.Call{{Tool: "mcp:qms/update", Input: `{"id": "DEV-1"}`}}, inASession)...)
		latest = append(latest, store.CallKey{Session: session.ID, ID: ids[inASession-1]})
	}
	w.await(func() bool {
		time.Sleep(time.Second)
		pending, err := s.Pending(b.Context())
		w.must(err)
		return pending.Calls == calls
	})
	state, err := s.Service(b.Context())
	w.must(err)
	w.must(os.WriteFile(w.policy, []byte(strings.Replace(steadyPolicy, "role: qa", "role: qa-lead", 1)), 0o600))
	w.during(func() {
		w.must(w.process.Process.Signal(syscall.SIGHUP))
		for _, key := range latest {
			w.await(func() bool {
				c, err := s.Call(b.Context(), key.Session, key.ID)
				w.must(err)
				return c.Verdict.Policy != state.Policy
			})
		}
	})
}
