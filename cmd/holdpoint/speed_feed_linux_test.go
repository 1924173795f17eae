package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// BenchmarkFeed runs holdpoint log over a whole log, from the store and through a running serve.
func BenchmarkFeed(b *testing.B) {
	install(b)
	for _, calls := range []int{50_000, 500_000} {
		for _, database := range []string{"sqlite", "postgres"} {
			b.Run(fmt.Sprintf("%d/%s", calls, database), func(b *testing.B) {
				config := gatetest.CopyOf(b, gatetest.Grown(b, calls), database == "postgres")
				w := startSteady(b, config)
				token, err := identity.New(storetest.Open(b, config)).AddToken("siem", service.Auditor)
				w.must(err)
				b.Run("store", func(b *testing.B) { readFeed(b, "", "--data", config.Dir, "--database", config.Database) })
				b.Run("server", func(b *testing.B) {
					readFeed(b, token, "--url", "http://"+w.address)
					b.ReportMetric(peakMemory(w.process.Process.Pid), "serve-MB")
				})
			})
		}
	}
}

// collector counts the lines that a command writes, and notes its memory meanwhile.
type collector struct {
	command *exec.Cmd
	lines   int
	peak    float64
	looked  time.Time
}

func (c *collector) Write(p []byte) (int, error) {
	c.lines += bytes.Count(p, []byte("\n"))
	if time.Since(c.looked) > 20*time.Millisecond {
		c.peak, c.looked = max(c.peak, peakMemory(c.command.Process.Pid)), time.Now()
	}
	return len(p), nil
}

func readFeed(b *testing.B, token string, args ...string) {
	var c collector
	for b.Loop() {
		c.command = exec.Command("holdpoint", append([]string{"log"}, args...)...)
		c.command.Env, c.command.Stdout = append(os.Environ(), "HOLDPOINT_TOKEN="+token), &c
		if err := c.command.Run(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(c.lines)/b.Elapsed().Seconds(), "entries/s")
	b.ReportMetric(c.peak, "peak-MB")
}
