package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/simulator"
)

// BenchmarkLimits has 200 sessions ask at eight times the write limit, beside 20 that work unasked.
// The stop comes while most have yet to be read, or once all are streamed. docs/maintainers/performance.md has the figures.
func BenchmarkLimits(b *testing.B) {
	install(b)
	for _, after := range []time.Duration{15 * time.Second, 2 * time.Minute} {
		b.Run(fmt.Sprint("stop after ", after), func(b *testing.B) {
			for b.Loop() {
				atTheLimit(b, after)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func atTheLimit(b *testing.B, stopAfter time.Duration) {
	const asking, signatures = 200, 5
	c := newCrowd(b)
	var reviews []string
	for range signatures {
		reviews = append(reviews, c.forReview())
	}
	began, working := time.Now(), c.work(20)
	c.play(asking, byRule, simulator.Sleep(asking*time.Minute/(8*simulator.DefaultWritesPerMinute)))

	var slowest time.Duration
	for i, id := range reviews {
		time.Sleep(time.Until(began.Add(stopAfter * time.Duration(i+1) / (signatures + 1))))
		signed, arrived := c.approve(id)
		slowest = max(slowest, arrived.Sub(signed))
	}
	time.Sleep(time.Until(began.Add(stopAfter)))
	stopped := time.Now()
	c.stop()
	b.ReportMetric(c.interrupted(working).Sub(stopped).Seconds(), "stop-s")
	b.ReportMetric(slowest.Seconds(), "signature-max-s")
	allowed := simulator.DefaultWritesPerMinute * stopped.Sub(began).Minutes()
	b.ReportMetric(100*float64(c.writes(began, stopped))/allowed, "%-of-write-limit")

	// Exceptions wait for history, so they are counted once the stop has been through every session.
	for open := asking; open > 0 && time.Since(stopped) < 5*time.Minute; time.Sleep(time.Second) {
		open = 0
		for _, t := range c.Sim.Calls() {
			if t.Outcome == simulator.Open {
				open++
			}
		}
	}
	b.ReportMetric(time.Since(stopped).Seconds(), "all-denied-s")
	rig.Eventually(b, "history has shown it all", func() bool {
		time.Sleep(time.Second)
		coverage, err := c.Store.Coverage(b.Context())
		c.must(err)
		return coverage.Behind == 0
	})
	b.ReportMetric(100*float64(c.throttled())/float64(len(c.Sim.Requests())), "%-met-429")
	exceptions := c.Exceptions("")
	for _, x := range exceptions[:min(len(exceptions), 5)] {
		b.Log(x.Summary)
	}
	b.ReportMetric(float64(len(exceptions)), "exceptions")
}
