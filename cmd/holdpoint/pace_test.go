//go:build unix

package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/simulator"
)

// crowd is holdpoint serve with its default flags, against a platform with the real limits.
type crowd struct {
	*rig.Rig
	t     testing.TB
	agent *simulator.Agent
}

func newCrowd(t testing.TB) *crowd {
	limits := simulator.Options{ReadsPerMinute: simulator.DefaultReadsPerMinute, WritesPerMinute: simulator.DefaultWritesPerMinute}
	c := &crowd{Rig: rig.New(t, rig.Options{Simulator: limits}), t: t}
	c.agent = c.Sim.AddAgent(rig.Agent)
	gatetest.On(t, c.Store, nil).Person("reviewer", "Reviewer", "reviewer")
	rules := filepath.Join(t.TempDir(), "policy.yaml")
	c.must(os.WriteFile(rules, []byte(rig.Policy), 0o600))
	serve := c.command("serve", "--policy", rules, "--listen", "127.0.0.1:0")
	c.must(serve.Start())
	t.Cleanup(func() { _ = serve.Wait() }) // the test's end has killed it
	rig.Eventually(t, "it watches", func() bool { return c.Sim.Stats().Reads > 1 })
	return c
}

func (c *crowd) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *crowd) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), "holdpoint", append(args, "--data", c.Options.Store.Dir)...)
	cmd.Env = c.Sim.Env()
	return cmd
}

// play starts n sessions that repeat the given steps for as long as they are let.
func (c *crowd) play(n int, steps ...simulator.Step) (sessions []*simulator.Session) {
	for range n {
		s := c.agent.Start(simulator.SessionOptions{})
		s.Play(simulator.Repeat(10_000, steps...))
		sessions = append(sessions, s)
	}
	return sessions
}

// work starts n sessions that run a tool, unasked, twice a second.
func (c *crowd) work(n int) []*simulator.Session {
	return c.play(n, simulator.Attempt(simulator.Call{Tool: "read"}), simulator.Sleep(500*time.Millisecond))
}

var byRule = simulator.Attempt(simulator.Call{Tool: "mcp:qms/search"})

// forReview returns a call that waits for a person, once it is in the queue.
func (c *crowd) forReview() string {
	id := c.agent.Start(simulator.SessionOptions{}).Attempt(simulator.Call{Tool: "mcp:qms/update"})[0]
	return c.Await(id, call.Pending, call.StatePending).ID
}

// approve signs a call from outside the server. It returns when that began, and when the platform had the allow.
func (c *crowd) approve(id string) (signed, arrived time.Time) {
	signed = time.Now()
	c.must(gatetest.Sign(gate.New(c.Store), "reviewer", gatetest.Deciding(c.Call(id), wire.Allow, "Checked against the record.")))
	rig.Eventually(c.t, "the allow arrives", func() bool { return c.Sim.Truth(id).Runs == 1 })
	return signed, c.Sim.Truth(id).Confirmations[0].ReceivedAt
}

// stop stops everything, and returns what the command said.
func (c *crowd) stop() string {
	said, err := c.command("stop", "--reason", "A drill.").CombinedOutput()
	if err != nil {
		c.t.Fatalf("%v: %s", err, said)
	}
	return string(said)
}

// interrupted waits until the sessions have stopped, and returns when the last of them was first interrupted.
func (c *crowd) interrupted(sessions []*simulator.Session) (last time.Time) {
	for _, s := range sessions {
		c.must(s.Wait(c.t.Context()))
		sends := c.Requests(simulator.RouteSend)
		its := func(r simulator.Request) bool { return r.Session == s.ID && r.Status != http.StatusTooManyRequests }
		first := sends[slices.IndexFunc(sends, its)]
		if first.Time.After(last) {
			last = first.Time
		}
	}
	return last
}

// writes counts those that the platform took between two times.
func (c *crowd) writes(from, to time.Time) (n int) {
	for _, r := range c.Requests(simulator.RouteSend) {
		if r.Status == http.StatusOK && r.Time.After(from) && r.Time.Before(to) {
			n++
		}
	}
	return n
}

func (c *crowd) throttled() (n int) {
	for _, r := range c.Sim.Requests() {
		if r.Status == http.StatusTooManyRequests {
			n++
		}
	}
	return n
}

func TestAStopNamesTheSessionsThatItCouldNotInterruptAndReachesTheOthers(t *testing.T) {
	t.Parallel()
	c := newCrowd(t)
	working := c.work(4)
	stubborn := []string{working[0].ID, working[1].ID}
	liftHang := c.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Session: stubborn[0], Hang: true})
	liftRefusal := c.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSend, Session: stubborn[1], Status: http.StatusBadRequest})
	rig.Eventually(t, "all are followed", func() bool { return c.Sim.Stats().OpenStreams == len(working) })
	said := c.stop()
	if !strings.Contains(said, "still running") || !strings.Contains(said, stubborn[0]) || !strings.Contains(said, stubborn[1]) {
		t.Errorf("the command said: %s", said)
	}
	stillRunning := func(want ...string) func() bool {
		return func() bool {
			status, err := api.StatusOf(t.Context(), c.Store.Reader, time.Now())
			c.must(err)
			return slices.Equal(status.StillRunning, slices.Sorted(slices.Values(want)))
		}
	}
	c.interrupted(working[2:])
	rig.Eventually(t, "the status names just those two", stillRunning(stubborn...))
	liftHang()
	liftRefusal()
	rig.Eventually(t, "the status names none", stillRunning())
}

func TestAKeyThatLosesTheWorkspaceIsOneOutage(t *testing.T) {
	t.Parallel()
	c := newCrowd(t)
	id := c.forReview()
	lift := c.Sim.Inject(simulator.RequestFault{Status: http.StatusForbidden})
	c.must(gatetest.Sign(gate.New(c.Store), "reviewer", gatetest.Deciding(c.Call(id), wire.Allow, "Checked against the record.")))
	rig.Eventually(t, "the outage is logged, and the session's history has been refused", func() bool {
		state, err := c.Store.Service(t.Context())
		c.must(err)
		refused := func(r simulator.Request) bool { return r.Status == http.StatusForbidden }
		return slices.ContainsFunc(c.Requests(simulator.RouteHistory), refused) && strings.Contains(state.Outage, "403")
	})
	lift()
	c.Await(id, call.HumanAllowed, call.StateReconciled)
	for _, x := range c.Exceptions("") {
		t.Errorf("there is an exception: %s", x.Summary)
	}
}
