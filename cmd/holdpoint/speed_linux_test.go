package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// BenchmarkSpeed runs serve, and the floor, as processes against a simulator in this one. Each load
// has a fixed size, so one iteration is enough. docs/maintainers/performance.md has the figures.
func BenchmarkSpeed(b *testing.B) {
	install(b)
	for _, load := range []struct {
		name string
		size int
		run  func(*testing.B, store.Config, int)
	}{{"ask", 1, askToAnswer}, {"busy", 200, busySessions}, {"long", 10_000, longSession}, {"idle", 10_000, idleSessions}} {
		for _, size := range []int{load.size, 10 * load.size} {
			for j, config := range []func(testing.TB) store.Config{storetest.SQLite, storetest.Postgres} {
				b.Run(fmt.Sprintf("%s/%d/%s", load.name, size, []string{"sqlite", "postgres"}[j]), func(b *testing.B) {
					for b.Loop() {
						load.run(b, config(b), size)
					}
					b.ReportMetric(0, "ns/op")
				})
			}
		}
	}
}

var search = simulator.Call{Tool: "mcp:qms/search", Input: `{"query": "open deviations on line 2"}`}

// unpaced is so many reads a minute that neither they nor the writes have to wait.
const unpaced = 2_000_000

// workspace is a simulator with no limits, and the process that answers it.
type workspace struct {
	*simulator.Simulator
	b        *testing.B
	agent    *simulator.Agent
	sessions []*simulator.Session
	process  *exec.Cmd
	env      []string // for it, over the simulator's
}

func newWorkspace(b *testing.B, sessions int) *workspace {
	w := &workspace{Simulator: simulator.Start(simulator.Options{Unlimited: true}), b: b}
	b.Cleanup(w.Close)
	w.agent = w.AddAgent(rig.Agent)
	for range sessions {
		w.sessions = append(w.sessions, w.agent.Start(simulator.SessionOptions{}))
	}
	return w
}

func (w *workspace) must(err error) {
	if err != nil {
		w.b.Helper()
		w.b.Fatal(err)
	}
}

func (w *workspace) start(name string, args ...string) *workspace {
	w.process = exec.Command(name, args...)
	w.process.Env = append(w.Env(), w.env...)
	w.must(w.process.Start())
	w.b.Cleanup(w.stop)
	return w
}

func (w *workspace) stop() { _, _ = w.process.Process.Signal(syscall.SIGTERM), w.process.Wait() }

func (w *workspace) serve(config store.Config, reads int) *workspace {
	rules := filepath.Join(w.b.TempDir(), "policy.yaml")
	w.must(os.WriteFile(rules, []byte(rig.Policy), 0o600))
	return w.start("holdpoint", "serve", "--data", config.Dir, "--database", config.Database, "--policy", rules,
		"--listen", "127.0.0.1:0", "--reads-per-minute", strconv.Itoa(reads))
}

func (w *workspace) floor() *workspace {
	args := []string{filepath.Join(w.b.TempDir(), "floor.log")}
	for _, s := range w.sessions {
		args = append(args, s.ID)
	}
	w.start("floor", args...)
	w.await(func() bool { return w.Stats().OpenStreams == len(w.sessions) })
	return w
}

func (w *workspace) await(done func() bool) {
	for deadline := time.Now().Add(15 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.b.Fatal("the load has stalled")
		}
	}
}

// ask has each session ask n times, each as soon as its last is answered. It returns the times
// from an ask to the platform's receipt of its answer, and how long all of it took.
func (w *workspace) ask(sessions []*simulator.Session, n int) (waits []time.Duration, took time.Duration) {
	ctx, cancel := context.WithTimeout(w.b.Context(), 15*time.Minute)
	defer cancel()
	began := time.Now()
	for _, s := range sessions {
		s.Play(simulator.Repeat(n, simulator.Attempt(search)))
	}
	for _, s := range sessions {
		w.must(s.Wait(ctx))
	}
	took = time.Since(began)
	for _, s := range sessions {
		calls := s.Calls()
		for _, c := range calls[len(calls)-n:] {
			if len(c.Confirmations) != 1 || c.Runs != 1 {
				w.b.Fatalf("a call was answered %d times, and ran %d times", len(c.Confirmations), c.Runs)
			}
			waits = append(waits, c.Confirmations[0].ReceivedAt.Sub(c.AttemptedAt))
		}
	}
	return waits, took
}

// settle waits until the process has stopped working, so that it does not slow down the next.
func (w *workspace) settle() {
	for last, now := "", "-"; now != last; time.Sleep(200 * time.Millisecond) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", w.process.Process.Pid))
		w.must(err)
		last, now = now, fmt.Sprint(strings.Fields(string(stat))[13:15]) // its processor time
	}
}

func percentile(waits []time.Duration, p int) float64 {
	slices.Sort(waits)
	return waits[min(len(waits)*p/100, len(waits)-1)].Seconds()
}

// askToAnswer takes turns with the floor, so that both meet the same machine.
func askToAnswer(b *testing.B, config store.Config, sessions int) {
	gated, bare := newWorkspace(b, sessions).serve(config, unpaced), newWorkspace(b, sessions).floor()
	gated.ask(gated.sessions, 1)
	var ours, floors []time.Duration
	for range 20 {
		gated.settle()
		waits, _ := bare.ask(bare.sessions, 200/sessions)
		floors = append(floors, waits...)
		waits, _ = gated.ask(gated.sessions, 200/sessions)
		ours = append(ours, waits...)
	}
	b.ReportMetric(1000*percentile(ours, 50), "median-ms")
	b.ReportMetric(1000*percentile(ours, 99), "p99-ms")
	b.ReportMetric(1000*percentile(floors, 50), "floor-ms")
	b.ReportMetric(percentile(ours, 50)/percentile(floors, 50), "x-floor")
}

// busySessions is unpaced, though the live platform's limits would bind long before.
// The comparison with history lags behind the answers, so it also reports how long that goes on.
func busySessions(b *testing.B, config store.Config, sessions int) {
	const asks = 20_000
	bare := newWorkspace(b, sessions).floor()
	_, floors := bare.ask(bare.sessions, asks/sessions)
	bare.stop()
	gated := newWorkspace(b, sessions).serve(config, unpaced)
	gated.ask(gated.sessions, 1)
	_, ours := gated.ask(gated.sessions, asks/sessions)
	b.ReportMetric(processorMillis(gated.process.Process.Pid)/asks, "cpu-ms/answer")
	answered, s := time.Now(), storetest.Open(b, config)
	gated.await(func() bool {
		time.Sleep(250 * time.Millisecond)
		coverage, err := s.Coverage(b.Context())
		gated.must(err)
		return coverage.Behind == 0
	})
	b.ReportMetric(time.Since(answered).Seconds(), "history-after-s")
	b.ReportMetric(asks/ours.Seconds(), "answers/s")
	b.ReportMetric(asks/floors.Seconds(), "floor-answers/s")
	b.ReportMetric(100*floors.Seconds()/ours.Seconds(), "%-of-floor")
	b.ReportMetric(peakMemory(gated.process.Process.Pid), "peak-MB")
}

// longSession asks once in each turn, twice a second, and then rests. It counts what is read of the
// session meanwhile, its stream included.
func longSession(b *testing.B, config store.Config, events int) {
	const asks = 40
	const message = `{"type": "agent.message", "content": [{"type": "text", "text": "The batch record shows no deviation at this step."}]}`
	w := newWorkspace(b, 1)
	for range events {
		w.sessions[0].Emit(simulator.Event{JSON: message})
	}
	began := time.Now()
	w.serve(config, 600).ask(w.sessions, 1)
	b.ReportMetric(time.Since(began).Seconds(), "first-answer-s")
	reads, bytes := w.readOf(w.sessions[0].ID)
	var waits []time.Duration
	for range asks {
		time.Sleep(500 * time.Millisecond)
		wait, _ := w.ask(w.sessions, 1)
		waits = append(waits, wait...)
	}
	time.Sleep(30 * time.Second)
	allReads, allBytes := w.readOf(w.sessions[0].ID)
	b.ReportMetric(float64(allReads-reads)/asks, "reads/answer")
	b.ReportMetric(float64(allBytes-bytes)/asks/1000, "kB/answer")
	b.ReportMetric(1000*percentile(waits, 50), "median-ms")
}

func (w *workspace) readOf(session string) (reads, bytes int) {
	for _, r := range w.Requests() {
		if r.Session == session && r.Method == http.MethodGet {
			reads, bytes = reads+1, bytes+r.Bytes
		}
	}
	return reads, bytes
}

// idleSessions asks every 5 s, for over a minute, in a new session and in an old one. After a
// restart it counts the histories that are copied a second time.
func idleSessions(b *testing.B, config store.Config, sessions int) {
	const probes = 16
	w := newWorkspace(b, sessions).serve(config, 600)
	w.await(func() bool { return w.laterPages() >= sessions/100-1 })
	var fresh, old []string
	for i := range probes {
		fresh = append(fresh, w.agent.Start(simulator.SessionOptions{}).Attempt(search)...)
		old = append(old, w.sessions[i*7919%sessions].Attempt(search)...)
		time.Sleep(5 * time.Second)
	}
	b.ReportMetric(w.slowest(fresh), "new-max-s")
	b.ReportMetric(w.slowest(old), "old-max-s")
	b.ReportMetric(peakMemory(w.process.Process.Pid), "peak-MB")

	w.stop()
	restarted, copied := time.Now(), map[string]bool{}
	missed := w.sessions[sessions/2].Attempt(search)
	b.ReportMetric(w.serve(config, 600).slowest(missed), "while-down-s")
	time.Sleep(time.Until(restarted.Add(30 * time.Second)))
	again, busiest, reads := 0, 0, []time.Time{}
	for _, r := range w.Requests() {
		if r.Route == simulator.RouteHistory && !r.Query.Has("created_at[gte]") {
			if r.Time.After(restarted) && copied[r.Session] {
				again++
			}
			copied[r.Session] = true
		}
		if r.Method == http.MethodGet && r.Time.Before(restarted) {
			reads = append(slices.DeleteFunc(reads, func(t time.Time) bool { return r.Time.Sub(t) > time.Minute }), r.Time)
			busiest = max(busiest, len(reads))
		}
	}
	b.ReportMetric(float64(again), "copied-again")
	b.ReportMetric(float64(busiest), "max-reads/min")
}

// laterPages counts the reads of the session list beyond its first page.
func (w *workspace) laterPages() (n int) {
	for _, r := range w.Requests() {
		if r.Route == simulator.RouteSessionList && r.Query.Has("page") && r.Status != 0 {
			n++
		}
	}
	return n
}

// slowest waits for the calls' answers, and returns the longest wait in seconds.
func (w *workspace) slowest(calls []string) (seconds float64) {
	for _, id := range calls {
		w.await(func() bool { return len(w.Truth(id).Confirmations) > 0 })
		seconds = max(seconds, w.Truth(id).Confirmations[0].ReceivedAt.Sub(w.Truth(id).AttemptedAt).Seconds())
	}
	return seconds
}
