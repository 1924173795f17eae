package campaign

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// replica is a server process that is started again whenever it ends, as under a service manager.
type replica struct {
	*campaign
	name    string
	process atomic.Pointer[os.Process]
	url     atomic.Pointer[string] // nil while it does not serve

	clockMu sync.Mutex
	offset  time.Duration
}

func (c *campaign) startReplica(name string) *replica {
	r := &replica{campaign: c, name: name}
	r.stepClock(0)

	// Each has its own door to the platform and to the database, so that a fault knows whom it meets.
	door := httptest.NewServer(r)
	c.t.Cleanup(door.Close)
	env := append(c.sim.Env(), "ANTHROPIC_BASE_URL="+door.URL, "HOLDPOINT_DATA="+c.store.Dir, clockVariable+"="+r.clockFile())
	if c.cluster != nil {
		env = append(env, "HOLDPOINT_DATABASE="+c.cluster.proxy(r))
	}
	c.background(func(ctx context.Context) {
		for ok := true; ok; ok = clock.Sleep(ctx, 100*time.Millisecond) {
			r.run(ctx, env)
		}
	})
	return r
}

// ServeHTTP passes the replica's requests on to the platform, and stops at each step of a send.
func (r *replica) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodPost {
		r.sim.ServeHTTP(w, request)
		return
	}
	r.sender.Store(r)
	if r.traps.spring(r, unsent) {
		panic(http.ErrAbortHandler)
	}
	r.sim.ServeHTTP(w, request)
	if r.traps.spring(r, sent) { // the reply is still in w's buffer
		panic(http.ErrAbortHandler)
	}
}

func (r *replica) run(ctx context.Context, env []string) {
	cmd := exec.CommandContext(ctx, must(os.Executable()))
	cmd.Env, cmd.SysProcAttr = env, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Stderr = &lines{each: func(line string) {
		r.note("%s: %s", r.name, line)
		if strings.Contains(line, "panic") || strings.Contains(line, "fatal error") || strings.Contains(line, "DATA RACE") {
			r.t.Errorf("%s: %s", r.name, line)
		}
		r.traps.spring(r, line)
	}}
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		if ctx.Err() == nil {
			r.t.Error(err)
		}
		return
	}
	r.process.Store(cmd.Process)
	for said := bufio.NewScanner(stdout); said.Scan(); {
		if line := said.Text(); strings.HasPrefix(line, "http") {
			r.url.Store(&line)
		} else {
			fmt.Fprintln(stdin, r.traps.spring(r, line))
		}
	}
	r.url.Store(nil)
	r.note("%s ended: %v", r.name, cmd.Wait())
	if cmd.ProcessState.Exited() {
		r.exits.Add(1)
	}
}

// kill reports whether there was a process to kill.
func (r *replica) kill() bool {
	p := r.process.Swap(nil)
	return p != nil && p.Kill() == nil
}

func (r *replica) clockFile() string { return filepath.Join(r.dir, r.name+".clock") }

func (r *replica) stepClock(by time.Duration) {
	r.clockMu.Lock()
	defer r.clockMu.Unlock()
	r.offset += by
	r.note("%s's clock is off by %s", r.name, r.offset)
	check(os.WriteFile(r.clockFile()+".new", []byte(r.offset.String()), 0o600))
	check(os.Rename(r.clockFile()+".new", r.clockFile()))
}

// The steps of a commit that adds to the log, and of a send. A replica waits at each until the
// traps have seen it.
const (
	uncommitted = "uncommitted"
	committed   = "committed"
	unsent      = "unsent"
	sent        = "sent"
)

// A trap sees each step that a replica takes, and says whether the replica is told of a failure.
// It also sees each line that a replica logs, and those of the database with a nil replica.
type trap func(r *replica, event string) (fail bool)

type traps struct {
	mu  sync.Mutex
	all []*trap
}

func (ts *traps) set(t trap) (lift func()) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.all = append(ts.all, &t)
	return func() {
		ts.mu.Lock()
		defer ts.mu.Unlock()
		ts.all = slices.DeleteFunc(ts.all, func(other *trap) bool { return other == &t })
	}
}

func (ts *traps) spring(r *replica, event string) (fail bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return slices.ContainsFunc(ts.all, func(t *trap) bool { return (*t)(r, event) })
}

// lines hands over what is written to it, a line at a time.
type lines struct {
	each func(string)
	rest []byte
}

func (l *lines) Write(p []byte) (int, error) {
	parts := bytes.Split(append(l.rest, p...), []byte("\n"))
	for _, line := range parts[:len(parts)-1] {
		l.each(string(line))
	}
	l.rest = parts[len(parts)-1]
	return len(p), nil
}
