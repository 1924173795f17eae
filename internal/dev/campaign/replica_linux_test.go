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
)

// replica is a server process that is started again whenever it ends, as under a service manager.
type replica struct {
	*campaign
	name      string
	process   atomic.Pointer[os.Process]
	addresses atomic.Pointer[addresses] // nil while it does not serve

	clockMu sync.Mutex
	offset  time.Duration
}

type addresses struct{ name, api, proxy, gateway string }

func (c *campaign) startReplica(name string) *replica {
	r := &replica{campaign: c, name: name}
	r.stepClock(0)

	// Each replica has its own way to the platform and the database, so a fault knows which one it strikes.
	platform := httptest.NewServer(r)
	c.t.Cleanup(platform.Close)
	env := append(c.sim.Env(), "ANTHROPIC_BASE_URL="+platform.URL, "HOLDPOINT_DATA="+c.store.Dir, clockVariable+"="+r.clockFile())
	env = append(env, systemVariable+"="+c.systemURL)
	if c.cluster != nil {
		env = append(env, "HOLDPOINT_DATABASE="+c.cluster.proxy(r))
	}
	c.background(func(ctx context.Context) {
		repeat(ctx, 100*time.Millisecond, func() { r.run(ctx, env) })
	})
	return r
}

// ServeHTTP passes the replica's requests on to the platform, and stops at each step of a write.
func (r *replica) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodPost {
		r.sim.ServeHTTP(w, request)
		return
	}
	before, after := unsent, sent
	name := request.UserAgent()
	if strings.HasPrefix(name, requestPrefix) {
		before, after = unforwarded, forwarded
		r.locked(func() { r.arrivals[name]++ })
	} else {
		r.sender.Store(r)
	}
	if r.hooks.run(r, before) {
		panic(http.ErrAbortHandler)
	}
	r.sim.ServeHTTP(w, request)
	isStart := request.URL.Path == "/v1/sessions"
	if r.hooks.run(r, after) || (isStart && r.hooks.run(r, forwardedStart)) { // the reply is still in w's buffer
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
		r.hooks.run(r, line)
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
			urls := strings.Fields(line)
			r.addresses.Store(&addresses{r.name, urls[0], urls[1], urls[2]})
		} else {
			fmt.Fprintln(stdin, r.hooks.run(r, line))
		}
	}
	r.addresses.Store(nil)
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

// The steps of a commit that adds to the log, of a send, and of an application's write. A replica
// waits at each until the hooks have seen it.
const (
	uncommitted = "uncommitted"
	committed   = "committed"
	unsent      = "unsent"
	sent        = "sent"
	unforwarded = "unforwarded"
	forwarded   = "forwarded"

	forwardedStart = "forwarded a new session" // comes after forwarded
	written        = "written"                 // by the system behind the gateway, which has yet to reply
)

// A hook sees each step that a replica takes, and says whether the replica is told of a failure.
// It also sees each line that a replica logs, and those of the database with a nil replica.
type hook func(r *replica, event string) (fail bool)

type hooks struct {
	mu  sync.Mutex
	all []*hook
}

func (hs *hooks) set(h hook) (lift func()) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.all = append(hs.all, &h)
	return func() {
		hs.mu.Lock()
		defer hs.mu.Unlock()
		hs.all = slices.DeleteFunc(hs.all, func(other *hook) bool { return other == &h })
	}
}

func (hs *hooks) run(r *replica, event string) (fail bool) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return slices.ContainsFunc(hs.all, func(h *hook) bool { return (*h)(r, event) })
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
