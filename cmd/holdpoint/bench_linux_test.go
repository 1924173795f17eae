package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
)

// BenchmarkEvidence runs export and verify as their users do, each in a process of its own.
func BenchmarkEvidence(b *testing.B) {
	install(b)
	for _, calls := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(calls), func(b *testing.B) { measureEvidence(b, gatetest.Grown(b, calls).Dir) })
	}
	b.Run("session", func(b *testing.B) {
		data, backup := gatetest.GrownSession(b, 100_000).Dir, filepath.Join(b.TempDir(), "store.backup")
		measureEvidence(b, data)
		b.Run("report", func(b *testing.B) { measure(b, "report", "--data", data) })
		b.Run("backup", func(b *testing.B) { measure(b, "backup", "--data", data, "--out", backup) })
		b.Run("restore", func(b *testing.B) { measure(b, "restore", "--data", b.TempDir(), backup) })
	})
}

func measureEvidence(b *testing.B, data string) {
	pack := filepath.Join(b.TempDir(), "pack.zip")
	b.Run("export", func(b *testing.B) { measure(b, "export", "--data", data, "--out", pack) })
	b.Run("verify-pack", func(b *testing.B) { measure(b, "verify", pack) })
	b.Run("verify-store", func(b *testing.B) { measure(b, "verify", "--data", data) })
}

// install puts the real program first on the PATH. The test binary is larger, and so is its memory.
func install(b *testing.B) {
	bin := b.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	b.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func measure(b *testing.B, args ...string) { measureWhile(b, func() {}, args...) }

// measureWhile calls meanwhile again and again while the command runs.
func measureWhile(b *testing.B, meanwhile func(), args ...string) {
	var entries, peak float64
	var processor time.Duration
	for b.Loop() {
		command, done := exec.Command("holdpoint", args...), make(chan struct{})
		out, err := os.CreateTemp(b.TempDir(), "")
		if command.Stdout, command.Stderr = out, out; err != nil || command.Start() != nil {
			b.Fatal("cannot start", args)
		}
		go func() {
			err = command.Wait()
			close(done)
		}()
		for running := true; running; {
			meanwhile()
			peak = max(peak, peakMemory(command.Process.Pid))
			select {
			case <-done:
				running = false
			case <-time.After(20 * time.Millisecond):
			}
		}
		processor += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
		said, _ := os.ReadFile(out.Name())
		if entries += number(`(?m)(?:^  entries +|: added )(\d+)`, said); err != nil {
			b.Fatalf("%v: %s", err, said)
		}
	}
	if entries > 0 { // not every command counts them
		b.ReportMetric(entries/b.Elapsed().Seconds(), "entries/s")
	}
	b.ReportMetric(processor.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(peak, "peak-MB")
}

// peakMemory is a running process's largest resident size, in MB. The figure that it leaves at its
// exit would include its parent's.
func peakMemory(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return number(`VmHWM:\s+(\d+) kB`, status) * 1024 / 1e6
}

// processorMillis is the processor time that a process has taken so far. Linux counts it in hundredths of a second.
func processorMillis(pid int) float64 {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return 10 * (number(`\) (?:\S+ ){11}(\d+)`, stat) + number(`\) (?:\S+ ){12}(\d+)`, stat))
}

func number(pattern string, text []byte) (n float64) {
	if m := regexp.MustCompile(pattern).FindSubmatch(text); m != nil {
		n, _ = strconv.ParseFloat(string(m[1]), 64)
	}
	return n
}
