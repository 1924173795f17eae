package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/holdpoint/holdpoint/simulator"
)

// A fault stays in force until it has struck its number of times. A strike is counted where the
// fault is seen to take effect, so one that does nothing fails the run.
type fault struct {
	name               string
	times              int64
	postgres           bool // it needs a database server, or a second replica
	hidesConfirmations bool // it can keep a confirmation from the sender for longer than it waits to resend
	inject             func(*injection) (lift func())
}

const (
	lateHistory = "late-history"
	longestLag  = 4 * time.Second // which is longer than the sender waits for history
)

var faults = []fault{
	{name: "kill-at-commit", times: 1, inject: kill(20, uncommitted, committed)},
	{name: "kill-before-send", times: 1, inject: kill(3, unsent)},
	{name: "kill-after-send", times: 1, inject: kill(3, sent)},
	{name: "kill-at-forward", times: 2, inject: killAtForward},
	{name: "kill-at-write", times: 1, inject: withAWrite(killAtWrite)},
	{name: "failed-write", times: 4, inject: failCommits(uncommitted)},
	{name: "falsely-failed-write", times: 6, inject: failCommits(committed)},
	{name: "full-disk", times: 3, inject: fillDisk},
	{name: "database-restart", times: 1, postgres: true, inject: restartDatabase},
	{name: "freeze", times: 1, postgres: true, hidesConfirmations: true, inject: freeze},

	{name: "429-storm", times: 6, inject: func(in *injection) func() {
		storm := simulator.RequestFault{Status: http.StatusTooManyRequests, RetryAfter: time.Second}
		sends := storm
		storm.Chance, storm.Times, sends.Route = 0.5, 4, simulator.RouteSend // so that it ends on sends
		return in.requests(sends, storm)
	}},
	{name: "lost-reply", times: 4, inject: func(in *injection) func() {
		return in.requests(
			simulator.RequestFault{Route: simulator.RouteSend, Chance: 0.4, Apply: true, Disconnect: true},
			simulator.RequestFault{Route: simulator.RouteSend, Chance: 0.5, Apply: true, Status: http.StatusInternalServerError},
			simulator.RequestFault{Route: simulator.RouteSend, Chance: 0.5, EmptyData: true})
	}},
	{name: "lost-start", times: 2, inject: loseReplies(forwardedStart)},
	{name: "lost-result", times: 1, inject: withAWrite(loseReplies(written))},
	{name: "lost-send", times: 2, inject: func(in *injection) func() {
		return in.requests(
			simulator.RequestFault{Route: simulator.RouteSend, Chance: 0.3, Status: http.StatusBadGateway},
			simulator.RequestFault{Route: simulator.RouteSend, Chance: 0.3, Vanish: true})
	}},
	{name: "lossy-stream", times: 15, inject: func(in *injection) func() {
		return in.events(
			simulator.EventFault{Chance: 0.3, Drop: true}, simulator.EventFault{Chance: 0.2, Repeat: true},
			simulator.EventFault{Chance: 0.2, Shuffle: true},
			simulator.EventFault{Chance: 0.03, Break: simulator.BreakCut}, simulator.EventFault{Chance: 0.03, Break: simulator.BreakSilent})
	}},
	{name: lateHistory, times: 20, hidesConfirmations: true, inject: func(in *injection) func() {
		return in.events(simulator.EventFault{Chance: 0.3, Lag: in.between(time.Second, longestLag)},
			simulator.EventFault{Chance: 0.1, Withhold: true})
	}},

	{name: "server-clock-forward", times: 3, hidesConfirmations: true, inject: stepServers(+1)},
	{name: "server-clock-back", times: 3, hidesConfirmations: true, inject: stepServers(-1)},
	{name: "platform-clock-forward", times: 3, hidesConfirmations: true, inject: stepPlatform(+1)},
	{name: "platform-clock-back", times: 3, hidesConfirmations: true, inject: stepPlatform(-1)},
}

// injection is one use of a fault.
type injection struct {
	*campaign
	fault
	random  *rand.Rand // for inject and for hooks, which take turns
	strikes atomic.Int64
}

func (in *injection) strike() { in.strikes.Add(1) }

func (in *injection) struckEnough() bool { return in.strikes.Load() >= in.times }

func (in *injection) between(least, most time.Duration) time.Duration {
	return least + time.Duration(in.random.Int64N(int64(most-least)))
}

func liftAll(lifts ...func()) func() {
	return func() {
		for _, lift := range lifts {
			lift()
		}
	}
}

func (in *injection) requests(faults ...simulator.RequestFault) func() {
	var lifts []func()
	for _, f := range faults {
		f.Before = in.strike
		lifts = append(lifts, in.sim.Inject(f))
	}
	return liftAll(lifts...)
}

func (in *injection) events(faults ...simulator.EventFault) func() {
	var lifts []func()
	for _, f := range faults {
		f.OnStrike = in.strike
		lifts = append(lifts, in.sim.Inject(f))
	}
	return liftAll(lifts...)
}

// atStep lets the sender pass the given steps a random number of times, below most. After that it calls
// do at each such step, until do returns true. The sender is then told that the step failed, if fail is set.
func (in *injection) atStep(most int, steps []string, fail bool, do func(*replica) bool) func() {
	left, done := in.random.IntN(most), false
	return in.hooks.set(func(r *replica, event string) bool {
		sender := in.sender.Load()
		anotherSends := sender != nil && sender != r
		if done || anotherSends || !slices.Contains(steps, event) {
			return false
		}
		left--
		if left < 0 && do(r) {
			done = true
			in.note("%s meets %s at the step %q", in.name, r.name, event)
		}
		return done && fail
	})
}

func kill(most int, steps ...string) func(*injection) func() {
	return func(in *injection) func() {
		return in.atStep(most, steps, true, func(r *replica) bool {
			if r.kill() {
				in.strike()
			}
			return in.struckEnough()
		})
	}
}

// killAtForward kills a replica with an application's write in hand: first after it has taken effect, and then before.
func killAtForward(in *injection) func() {
	return in.hooks.set(func(r *replica, event string) bool {
		steps := []string{forwarded, unforwarded}
		killed := !in.struckEnough() && event == steps[in.strikes.Load()] && r.kill()
		if killed {
			in.strike()
		}
		return killed
	})
}

// withAWrite has an agent call erp as soon as a fault is in force, so that the fault need not wait for the next such call.
func withAWrite(inject func(*injection) func()) func(*injection) func() {
	return func(in *injection) func() {
		lift, post := inject(in), gatewayedKinds[0]
		step := simulator.Attempt(simulator.Call{Tool: post.tool, Input: in.numbered(post.input())})
		in.locked(func() { in.startSession(false).Play(step) })
		return lift
	}
}

// killAtWrite kills a replica whose gateway has sent a call, once the system has made the write and before it replies.
func killAtWrite(in *injection) func() {
	return in.hooks.set(func(r *replica, event string) bool {
		killed := !in.struckEnough() && event == written && r.kill()
		if killed {
			in.strike()
		}
		return killed
	})
}

// loseReplies cuts the replies that follow a step.
func loseReplies(step string) func(*injection) func() {
	return func(in *injection) func() {
		return in.hooks.set(func(_ *replica, event string) bool {
			cut := event == step && !in.struckEnough()
			if cut {
				in.strike()
			}
			return cut
		})
	}
}

// freeze stops the sender, perhaps with the log's head locked or an answer in hand, until another
// process has sent in its place. If another fault kills it meanwhile, that can be its own next process.
func freeze(in *injection) func() {
	var frozen *os.Process
	return liftAll(
		in.atStep(20, []string{uncommitted, committed, unsent, sent}, false, func(r *replica) bool {
			if p := r.process.Load(); p != nil && r == in.sender.Load() && p.Signal(syscall.SIGSTOP) == nil {
				frozen = p
			}
			return frozen != nil
		}),
		in.hooks.set(func(r *replica, event string) bool {
			if event == sent && frozen != nil && r.process.Load() != frozen {
				in.strike()
			}
			return false
		}),
		func() {
			if frozen != nil {
				_ = frozen.Signal(syscall.SIGCONT) // unless it has been killed meanwhile
			}
		})
}

func failCommits(step string) func(*injection) func() {
	return func(in *injection) func() {
		return in.hooks.set(func(r *replica, event string) bool {
			fail := event == step && !in.struckEnough() && in.random.IntN(2) == 0
			if fail {
				in.note("%s is told that a transaction failed, which is %s", r.name, step)
				in.strike()
			}
			return fail
		})
	}
}

// fillDisk limits the size of the files that the database's processes write. The first limit tears
// a write to SQLite's journal. It then shrinks, since both databases reuse old files.
func fillDisk(in *injection) func() {
	room := in.random.Int64N(100_000)
	if journal, err := os.Stat(filepath.Join(in.store.Dir, "holdpoint.db-wal")); err == nil {
		room += journal.Size()
	}
	limit := func(size string) {
		command, pids := exec.CommandContext, []string(nil)
		if in.cluster != nil {
			command, pids = in.cluster.command, in.cluster.backends()
		} else if p := in.replicas[0].process.Load(); p != nil && p.Signal(syscall.Signal(0)) == nil {
			pids = []string{strconv.Itoa(p.Pid)}
		}
		for _, pid := range pids {
			_ = command(context.Background(), "prlimit", "--pid", pid, "--fsize="+size+":").Run() // it may have just ended
		}
	}
	lift := in.hooks.set(func(_ *replica, line string) bool {
		if strings.Contains(line, "disk I/O error") || strings.Contains(line, "File too large") {
			in.strike()
		}
		return false
	})
	ctx, stop := context.WithCancel(in.t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		repeat(ctx, 500*time.Millisecond, func() {
			limit(fmt.Sprint(room))
			room /= 2
		})
	}()
	return liftAll(stop, lift, func() {
		<-stopped
		limit("unlimited")
	})
}

// restartDatabase ends PostgreSQL without a shutdown, so that it has to recover.
func restartDatabase(in *injection) func() {
	var down bool
	return liftAll(
		in.atStep(20, []string{uncommitted, committed}, false, func(*replica) bool {
			down = in.cluster.process.Load().Signal(syscall.SIGQUIT) == nil
			return down
		}),
		in.hooks.set(func(_ *replica, line string) bool {
			if down && strings.Contains(line, "ready to accept connections") {
				in.strike()
			}
			return false
		}))
}

// longestStep is the most by which a clock is wrong.
const longestStep = 2 * time.Hour

// stepClock puts a clock wrong while a few answers are sent, and then right again.
func (in *injection) stepClock(sign time.Duration, step func(time.Duration)) func() {
	by := sign * in.between(5*time.Second, []time.Duration{time.Minute, longestStep}[in.random.IntN(2)])
	step(by)
	return liftAll(in.requests(simulator.RequestFault{Route: simulator.RouteSend}), func() { step(-by) })
}

func stepServers(sign time.Duration) func(*injection) func() {
	return func(in *injection) func() { return in.stepClock(sign, in.stepServerClocks) }
}

func stepPlatform(sign time.Duration) func(*injection) func() {
	return func(in *injection) func() { return in.stepClock(sign, in.stepPlatformClock) }
}
