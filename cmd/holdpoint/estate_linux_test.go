package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/simulator"
)

// limitedWorkspace is an empty workspace with the platform's limits.
func limitedWorkspace(b *testing.B, agent string) *workspace {
	w := &workspace{Simulator: simulator.Start(simulator.Options{}), b: b}
	b.Cleanup(w.Close)
	w.agent = w.AddAgent(agent)
	return w
}

var finish = []simulator.Step{simulator.Say("Done.")}

// bystanders are the sessions of a crowd that do not ask.
type bystanders struct {
	name        string
	script      []simulator.Step
	likeAnAsker bool // in the session list, so that only a read of history tells them apart
}

// BenchmarkCrowd has sessions appear together, a fifth of them asking. docs/maintainers/performance.md has the figures.
func BenchmarkCrowd(b *testing.B) {
	install(b)
	work := simulator.Repeat(1000, simulator.Say("Reading."), simulator.Sleep(20*time.Second))
	for _, size := range []int{300, 3000} {
		for _, others := range []bystanders{{"idle", nil, false}, {"running", []simulator.Step{work}, false}, {"finished", finish, true}} {
			for _, askers := range []struct {
				name string
				asks func(i int) bool
			}{
				{"oldest", func(i int) bool { return i < size/5 }},
				{"newest", func(i int) bool { return i >= size-size/5 }},
				{"scattered", func(i int) bool { return i%5 == 0 }},
			} {
				b.Run(fmt.Sprintf("%d/%s/%s", size, others.name, askers.name), func(b *testing.B) {
					for b.Loop() {
						appearTogether(b, size, others, askers.asks)
					}
					b.ReportMetric(0, "ns/op")
				})
			}
		}
	}
}

func appearTogether(b *testing.B, size int, others bystanders, asks func(int) bool) {
	w := limitedWorkspace(b, rig.Agent).serve(storetest.SQLite(b), watch.DefaultReadsPerMinute)
	w.await(func() bool { return w.Stats().Reads > 2 })
	// The list is held back meanwhile, so that it shows all of them or none.
	listing, appeared := make(chan struct{}), make(chan struct{})
	w.Inject(simulator.RequestFault{Route: simulator.RouteSessionList, Times: 1, Before: func() {
		close(listing)
		<-appeared
	}})
	<-listing
	began, asking := time.Now(), map[string]bool{}
	var calls []string
	for i := range size {
		if asks(i) {
			s := w.agent.Start(simulator.SessionOptions{})
			calls, asking[s.ID] = append(calls, s.Attempt(search)...), true
		} else {
			w.agent.Start(simulator.SessionOptions{Script: others.script})
		}
	}
	close(appeared)
	slowest := w.slowest(calls)

	// The fewest requests: the list once, one history for each session that may be asking, and one write for each ask.
	reads := size/100 + len(calls)
	if others.likeAnAsker {
		reads = size/100 + size
	}
	forced := 60 * max(float64(reads)/watch.DefaultReadsPerMinute, float64(len(calls))/watch.DefaultWritesPerMinute)
	b.ReportMetric(slowest, "slowest-s")
	b.ReportMetric(forced, "forced-s")
	b.ReportMetric(slowest/forced, "x-forced")
	b.ReportMetric(peakMemory(w.process.Process.Pid), "peak-MB")

	var lists, wasted int
	read := map[string]bool{}
	for _, r := range w.Requests() {
		switch {
		case r.Status == http.StatusTooManyRequests:
			b.Error("a request met a 429")
		case len(asking) == 0 || r.Method != http.MethodGet || r.Time.Before(began):
			continue
		case r.Route == simulator.RouteSessionList:
			lists++
		case r.Route == simulator.RouteHistory && !read[r.Session] && (asking[r.Session] || others.likeAnAsker):
			read[r.Session] = true
			delete(asking, r.Session)
		default:
			wasted++
		}
	}
	b.ReportMetric(float64(lists), "list-reads") // both until the last ask was found
	b.ReportMetric(float64(wasted), "wasted-reads")
}

// heavyAgent weighs 200 kB, nearly all of it in the schemas of its tools.
func heavyAgent() string {
	var properties, tools []string
	for i := range 10 {
		properties = append(properties, fmt.Sprintf(`"field_%d": {"type": "string", "description": "A field of the batch record."}`, i))
	}
	for i := range 245 {
		tools = append(tools, fmt.Sprintf(`{"type": "custom", "name": "tool_%d", "description": "Reads a record.",
			"input_schema": {"type": "object", "properties": {%s}}},`, i, strings.Join(properties, ",")))
	}
	return strings.Replace(rig.Agent, `"tools": [`, `"tools": [`+strings.Join(tools, ""), 1)
}

// BenchmarkHeavyList has finished sessions of a 200 kB agent. It measures from when all have been listed, so
// their copying and their first re-reads count. docs/maintainers/performance.md has the figures.
func BenchmarkHeavyList(b *testing.B) {
	install(b)
	for _, size := range []int{300, 3000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				heavyList(b, size)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func heavyList(b *testing.B, size int) {
	w, config := limitedWorkspace(b, heavyAgent()), storetest.SQLite(b)
	for range size {
		w.sessions = append(w.sessions, w.agent.Start(simulator.SessionOptions{Script: finish}))
	}
	held, started := storetest.Open(b, config), time.Now()
	w.serve(config, watch.DefaultReadsPerMinute).await(func() bool {
		time.Sleep(time.Second)
		_, err := held.Session(b.Context(), w.sessions[0].ID)
		return err == nil
	})
	b.ReportMetric(time.Since(started).Seconds(), "first-list-s")
	for _, s := range w.sessions { // until its first read, it waits in a crowd whether or not it moves
		w.await(func() bool {
			known, err := held.Session(b.Context(), s.ID)
			return err == nil && known.Read
		})
	}
	b.ReportMetric(time.Since(started).Seconds(), "all-read-s")

	pid, began := w.process.Process.Pid, time.Now()
	processor := processorMillis(pid)
	time.Sleep(time.Minute)
	var fresh, resumed, worked []string
	for i := range 12 { // the oldest, at each point of a sweep
		fresh = append(fresh, w.agent.Start(simulator.SessionOptions{}).Attempt(search)...)
		resumed = append(resumed, w.sessions[2*i].Attempt(search)...)
		s := w.sessions[2*i+1]
		s.Play(simulator.Sleep(4*time.Second), simulator.Attempt(search)) // as a model would, it takes a while to ask
		time.Sleep(5 * time.Second)
		w.await(func() bool { return len(s.Calls()) > 0 })
		worked = append(worked, s.Calls()[0].ID)
	}
	seconds := time.Since(began).Seconds()
	b.ReportMetric((processorMillis(pid)-processor)/10/seconds, "%-of-core")
	byPeriod, all := make([]float64, int(seconds)/20+2), 0.0
	for _, r := range w.Requests() {
		if r.Time.After(began) {
			byPeriod[int(r.Time.Sub(began).Seconds())/20] += float64(r.Bytes) / 1e6
			all += float64(r.Bytes) / 1e6
		}
	}
	b.ReportMetric(all/seconds, "MB/s")
	b.ReportMetric(slices.Max(byPeriod)/20, "worst-20s-MB/s")
	b.ReportMetric(w.slowest(fresh), "new-max-s")
	b.ReportMetric(w.slowest(worked), "seen-running-max-s")
	b.ReportMetric(w.slowest(resumed), "resumed-max-s")
	b.ReportMetric(peakMemory(pid), "peak-MB")
}
