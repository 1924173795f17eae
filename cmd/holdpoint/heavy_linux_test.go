package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// BenchmarkHeavy runs serve at its default pace, against the platform's limits, on histories that weigh
// much. docs/maintainers/performance.md has the figures.
func BenchmarkHeavy(b *testing.B) {
	install(b)
	for _, load := range []struct {
		name  string
		mbits int // of the link; 0 for no limit
		run   func(*heavyLoad)
	}{
		{"results", 0, (*heavyLoad).results}, {"results-50Mbit", 50, (*heavyLoad).results}, {"streamed", 0, (*heavyLoad).streamed},
		{"threads", 0, (*heavyLoad).threads}, {"threads-50Mbit", 50, (*heavyLoad).threads}, {"calls", 0, (*heavyLoad).calls},
		{"resting", 0, (*heavyLoad).resting},
	} {
		b.Run(load.name, func(b *testing.B) {
			for b.Loop() {
				load.run(newHeavyLoad(b, load.mbits))
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// heavyLoad is a workspace with heavy sessions, and a light one that asks twice a second beside them.
type heavyLoad struct {
	*workspace
	config store.Config
	light  *simulator.Session
	began  time.Time
}

func newHeavyLoad(b *testing.B, mbits int) *heavyLoad {
	w := &workspace{Simulator: simulator.Start(simulator.Options{}), b: b}
	b.Cleanup(w.Close)
	w.agent = w.AddAgent(rig.Agent)
	if mbits > 0 {
		listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
		w.must(err)
		server := &http.Server{Handler: w.Simulator, ReadHeaderTimeout: time.Minute}
		go func() {
			_ = server.Serve(&slowLink{Listener: listener, perByte: 8 * time.Microsecond / time.Duration(mbits)})
		}()
		b.Cleanup(func() { _ = server.Close() })
		w.env = []string{"ANTHROPIC_BASE_URL=http://" + listener.Addr().String()}
	}
	return &heavyLoad{workspace: w, config: storetest.SQLite(b), light: w.agent.Start(simulator.SessionOptions{})}
}

// slowLink has all its connections share one rate, a few packets at a time.
type slowLink struct {
	net.Listener
	perByte time.Duration

	mu   sync.Mutex
	free time.Time
}

type slowConn struct {
	net.Conn
	link *slowLink
}

func (l *slowLink) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return slowConn{conn, l}, err
}

func (c slowConn) Write(p []byte) (sent int, err error) {
	const lateWake = 5 * time.Millisecond // of a sleeper, which must not leave the link idle
	for sent < len(p) && err == nil {
		n := min(len(p)-sent, 16<<10)
		c.link.mu.Lock()
		if earliest := time.Now().Add(-lateWake); c.link.free.Before(earliest) {
			c.link.free = earliest
		}
		c.link.free = c.link.free.Add(time.Duration(n) * c.link.perByte)
		arrives := c.link.free
		c.link.mu.Unlock()
		time.Sleep(time.Until(arrives))
		n, err = c.Conn.Write(p[sent : sent+n])
		sent += n
	}
	return sent, err
}

func reading(bytes int) simulator.Call {
	return simulator.Call{Tool: "read", Input: `{"file_path": "scan.png"}`, Result: strings.Repeat("0123456789", bytes/10)}
}

// begin starts serve, and returns once the light session is answered from its stream.
func (h *heavyLoad) begin() {
	h.began = time.Now()
	h.serve(h.config, watch.DefaultReadsPerMinute)
	h.ask([]*simulator.Session{h.light}, 1)
	h.await(func() bool { return h.light.Streams() == 1 })
}

// finish waits until every ask is answered and done holds, and reports.
func (h *heavyLoad) finish(asks []string, done func() bool) {
	ctx, cancel := context.WithCancel(h.b.Context())
	var asking sync.WaitGroup
	var light []string
	asking.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
			light = append(light, h.light.Attempt(search)...)
		}
	})
	h.slowest(asks)
	h.b.ReportMetric(time.Since(h.began).Seconds(), "all-answered-s")
	h.await(done)
	cancel()
	asking.Wait()
	h.b.ReportMetric(h.slowest(light), "other-max-s")
	h.b.ReportMetric(peakMemory(h.process.Process.Pid), "peak-MB")
	h.b.ReportMetric(processorMillis(h.process.Process.Pid)/1000, "cpu-s")
	h.b.ReportMetric(float64(h.Stats().Bytes)/1e6, "read-MB")
}

// after makes a condition that holds once a time has passed since it was first asked.
func after(d time.Duration) func() bool {
	deadline := sync.OnceValue(func() time.Time { return time.Now().Add(d) })
	return func() bool { return time.Now().After(deadline()) }
}

// results has 300 results of 1 MB in one session, and 150 MB more in 50 others, at 100 kB to 1 MB each. Then each asks.
func (h *heavyLoad) results() {
	var asks []string
	for i := range 51 {
		count, size := 300, 1_000_000
		if i > 0 {
			size = []int{100_000, 300_000, 1_000_000}[i%3]
			count = 3_000_000 / size
		}
		s := h.agent.Start(simulator.SessionOptions{})
		s.Play(simulator.Repeat(count, simulator.Attempt(reading(size))))
		asks = append(asks, s.Attempt(search)...)
	}
	h.begin()
	h.finish(asks, after(3*time.Second))
}

// streamed has 50 sessions whose streams each bring two results of 1 MB, all at once. Then one in ten asks.
func (h *heavyLoad) streamed() {
	for range 50 {
		s := h.agent.Start(simulator.SessionOptions{})
		s.Attempt(simulator.Call{Tool: "mcp:qms/update"}) // which waits for a person, and keeps the session followed
		h.sessions = append(h.sessions, s)
	}
	h.begin()
	h.await(func() bool { return h.Stats().OpenStreams > len(h.sessions) })
	h.began = time.Now()
	var asks []string
	for i, s := range h.sessions {
		h.must(s.Withdraw(s.Calls()[0].ID))
		s.Attempt(reading(1_000_000), reading(1_000_000))
		if i%10 == 0 {
			asks = append(asks, s.Attempt(search)...)
		}
	}
	h.finish(asks, after(3*time.Second))
}

// team starts a session of a 200 kB agent, with subagents that have each made a call.
func (h *heavyLoad) team(size int) (s *simulator.Session, threads []*simulator.Thread) {
	s = h.agent.Start(simulator.SessionOptions{Overrides: fmt.Sprintf(`{"system": %q}`, strings.Repeat("Follow the SOP. ", 12_500))})
	for i := range size {
		threads = append(threads, s.Spawn(""))
		threads[i].Attempt(reading(100))
	}
	return s, threads
}

// threads has 1,000 subagents of a 200 kB agent. One asks before serve starts, and a new one once that is answered.
func (h *heavyLoad) threads() {
	s, _ := h.team(999)
	asks := s.Spawn("").Attempt(search)
	h.begin()
	later := sync.OnceValue(func() string { return s.Spawn("").Attempt(search)[0] })
	h.finish(asks, func() bool { return len(h.Truth(later()).Confirmations) > 0 })
	h.b.ReportMetric(h.slowest([]string{later()}), "new-thread-s")
}

// resting has 1,000 such subagents, all read. While their list rests, others run a tool unasked. It reports how soon the log has that.
func (h *heavyLoad) resting() {
	s, old := h.team(1000)
	held := storetest.Open(h.b, h.config)
	logged := func(filter store.CallFilter) int {
		_, n, err := held.Calls(h.b.Context(), filter, store.Page{Limit: 1})
		h.must(err)
		return n
	}
	h.begin()
	h.await(func() bool {
		time.Sleep(time.Second)
		return logged(store.CallFilter{Session: s.ID}) == len(old)
	})
	before := h.Stats().Bytes
	noticed := func(thread *simulator.Thread) float64 {
		began, id := time.Now(), thread.Attempt(reading(100))[0]
		h.await(func() bool { return logged(store.CallFilter{ID: id}) == 1 })
		return time.Since(began).Seconds()
	}
	var inNew, inOld float64
	for _, thread := range old[:5] {
		inNew, inOld = max(inNew, noticed(s.Spawn(""))), max(inOld, noticed(thread))
	}
	running := s.Spawn("")
	running.Play(simulator.Sleep(time.Hour))
	time.Sleep(3 * time.Second)
	h.b.ReportMetric(noticed(running), "running-thread-s")
	h.b.ReportMetric(inNew, "new-thread-max-s")
	h.b.ReportMetric(inOld, "old-thread-max-s")
	h.b.ReportMetric(float64(h.Stats().Bytes-before)/1e6, "read-meanwhile-MB")
	h.b.ReportMetric(peakMemory(h.process.Process.Pid), "peak-MB")
}

// calls has a session of 50,000 calls, which then asks.
func (h *heavyLoad) calls() {
	s := h.agent.Start(simulator.SessionOptions{})
	s.Play(simulator.Repeat(50_000, simulator.Attempt(reading(100))))
	asks := s.Attempt(search)
	h.begin()
	h.finish(asks, after(5*time.Second))
}
