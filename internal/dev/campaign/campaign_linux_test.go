package campaign

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

const (
	faultsAtOnce = 4                // faults in force at once
	patience     = 2 * time.Minute  // only keeps a broken run from hanging
	recovery     = 15 * time.Minute // on the servers' clocks, for the agents to finish once the faults have ended
)

// TestFourFaults is the part of the campaign that is quick enough for every run of the tests.
func TestFourFaults(t *testing.T) {
	start(t, "sqlite", 1).run("^(kill-at-commit|kill-after-send|lost-reply|lossy-stream)$", 1)
}

// campaign is one run. Its seed fixes the order of the faults, their sizes and the agents'
// scripts, but not how the processes interleave.
type campaign struct {
	t     *testing.T
	dir   string
	note  func(format string, args ...any) // to the run's journal
	group sync.WaitGroup

	sim       *simulator.Simulator
	agent     *simulator.Agent
	store     store.Config
	cluster   *cluster // nil on SQLite
	sender    atomic.Pointer[replica]
	exits     atomic.Int64 // of servers that nobody killed
	hooks     hooks
	schedule  *rand.Rand
	work      *rand.Rand
	callKinds deck[callKind]
	injected  []*injection

	applicationToken string
	proxiedKinds     deck[callKind]
	requests         atomic.Int64   // that the application has made
	applying         sync.WaitGroup // its requests that set an agent to work

	systemURL, gatewayURL string // erp's own, and the one that the platform has for it
	connectorToken        string
	lots                  int // that calls to erp have been given

	mu       sync.Mutex // guards the rest
	replicas []*replica
	sessions []*simulator.Session
	quirks   simulator.Quirks
	spans    []span
	clientView

	resumable []string // sessions of the application
	applicationView

	writes map[string][]write // that erp has made, by their arguments
}

func start(t *testing.T, database string, seed uint64) *campaign {
	c := &campaign{
		t: t, dir: t.ArtifactDir(), callKinds: deck[callKind]{cards: callKinds},
		schedule: rand.New(rand.NewPCG(seed, 1)), work: rand.New(rand.NewPCG(seed, 2)),
		quirks:     simulator.Quirks{StreamQueued: seed&2 != 0, HideQueued: seed&4 != 0, RefuseLate: seed&8 != 0, MixedDecimals: true},
		clientView: clientView{submitted: map[signer]time.Time{}, granted: map[string][]time.Time{}},

		proxiedKinds:    deck[callKind]{cards: proxiedKinds},
		applicationView: applicationView{map[string]int{}, map[string]string{}, map[string]int{}},
		writes:          map[string][]write{},
	}
	journal := must(os.Create(filepath.Join(c.dir, "journal.txt")))
	c.note, c.store.Dir = log.New(journal, "", log.Ltime|log.Lmicroseconds).Printf, filepath.Join(c.dir, "data")
	c.sim = simulator.Start(simulator.Options{Seed: seed, Quirks: c.quirks})
	c.startGatewayedSystem()
	c.agent = c.sim.AddAgent(fmt.Sprintf(agent, c.gatewayURL))
	t.Cleanup(func() {
		c.sim.Close()
		journal.Close()
	})

	names := []string{"server"}
	if database == "postgres" {
		c.cluster = c.startCluster()
		c.store.Database, names = c.cluster.url, []string{"replica-a", "replica-b"}
	}
	c.startWorkload()
	for _, name := range names {
		r := c.startReplica(name)
		c.locked(func() { c.replicas = append(c.replicas, r) })
	}
	c.await("the servers are up", func() bool { return len(c.serving()) == len(names) })
	return c
}

// run injects each fault whose name matches pattern, once in each pass, and then checks the outcome.
func (c *campaign) run(pattern string, passes int) {
	wanted := regexp.MustCompile(pattern)
	var chosen []fault
	for _, f := range faults {
		possible := !f.postgres || c.cluster != nil
		if possible && wanted.MatchString(f.name) {
			chosen = append(chosen, f)
		}
	}
	for range passes {
		c.schedule.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
		for round := range slices.Chunk(chosen, faultsAtOnce) {
			c.round(round)
		}
	}
	for c.callKinds.dealt < len(callKinds) || c.proxiedKinds.dealt < len(proxiedKinds) { // so that the shortest run has every kind
		c.addWork()
	}
	c.applying.Wait()
	c.finish()

	// Every grant that nobody reported on is now overdue, even one that was dated by a clock which ran
	// ahead. History and the timers need a moment.
	c.stepServerClocks(longestStep + 11*time.Minute)
	s := storetest.Open(c.t, c.store)
	deadline := time.Now().Add(patience / 3)
	o := c.observe(s)
	for !o.passes() && time.Now().Before(deadline) {
		time.Sleep(500 * time.Millisecond)
		o = c.observe(s)
	}
	o.verified, o.unverified = s.Verify(c.t.Context())
	c.report(o)
	if !c.t.Failed() {
		c.t.Run("the checks can fail", func(t *testing.T) { tamper(t, o) })
	}
}

// round puts faults in force together, and keeps the agents busy until each has struck.
func (c *campaign) round(faults []fault) {
	var group sync.WaitGroup
	for _, f := range faults {
		in := &injection{campaign: c, fault: f, random: rand.New(rand.NewPCG(c.schedule.Uint64(), 0))}
		c.injected = append(c.injected, in)
		c.note("injecting %s", f.name)
		began, lift := time.Now(), f.inject(in)
		group.Go(func() {
			if !within(patience, in.struckEnough) {
				c.t.Errorf("%s struck %d times, not %d", f.name, in.strikes.Load(), f.times)
			}
			lift()
			c.note("lifted %s", f.name)
			c.ended(f, began)
		})
	}
	ctx, lifted := context.WithCancel(c.t.Context())
	go func() {
		group.Wait()
		lifted()
	}()
	// A backlog slows the agents down, so that a slow machine is not buried. It never stops them,
	// since the calls in it may be waiting for a resend.
	var added time.Time
	for clock.Sleep(ctx, 150*time.Millisecond) {
		if n := time.Duration(c.backlog()); time.Since(added) > n*n*25*time.Millisecond {
			c.addWork()
			added = time.Now()
		}
	}
}

func (c *campaign) backlog() (n int) {
	for _, t := range c.sim.Calls() {
		if waits(t) {
			n++
		}
	}
	return n
}

// finish lets the agents end their turns. The servers wait up to a minute before some resends,
// so their clocks are put forward whenever nothing moves.
func (c *campaign) finish() {
	c.note("the faults have ended")
	began := time.Now()
	var skipped time.Duration
	writes, moved := -1, began
	for c.backlog() > 0 && time.Since(moved) < patience {
		if now := c.sim.Stats().Writes; now != writes {
			writes, moved = now, time.Now()
		} else if skipped < recovery {
			c.stepServerClocks(30 * time.Second)
			skipped += 30 * time.Second
		}
		time.Sleep(500 * time.Millisecond)
	}
	c.ended(fault{hidesConfirmations: true}, began)
}

func (c *campaign) ended(f fault, began time.Time) {
	c.locked(func() { c.spans = append(c.spans, span{f, began, time.Now().Add(longestLag)}) })
}

func (c *campaign) report(o *outcome) {
	table := tabwriter.NewWriter(c.t.Output(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Injected\tTimes\tStrikes")
	for _, f := range faults {
		var times, strikes int64
		for _, in := range c.injected {
			if in.name == f.name {
				times, strikes = times+1, strikes+in.strikes.Load()
			}
		}
		if times > 0 {
			fmt.Fprintf(table, "%s\t%d\t%d\n", f.name, times, strikes)
		}
	}
	fmt.Fprintln(table, "\nChecked\tCases\tFailed")
	var problems []string
	for _, p := range promises {
		v := p.judge(o)
		fmt.Fprintf(table, "%s\t%d\t%d\n", p.name, v.cases, len(v.problems))
		problems = append(problems, v.problems...)
	}
	fmt.Fprintf(table, "\n%s; servers gave up and were started again %d times\n", o, c.exits.Load())
	check(table.Flush())
	for _, problem := range problems {
		c.t.Error(problem)
	}
	for _, t := range o.truths {
		c.note("truth: %+v\nstore: %s", t, describe(o.calls[t.ID]))
	}
}

func (c *campaign) serving() (all []addresses) {
	c.locked(func() {
		for _, r := range c.replicas {
			if at := r.addresses.Load(); at != nil {
				all = append(all, *at)
			}
		}
	})
	return all
}

func (c *campaign) stepServerClocks(by time.Duration) {
	for _, r := range c.replicas {
		r.stepClock(by)
	}
}

func (c *campaign) stepPlatformClock(by time.Duration) {
	c.locked(func() {
		c.quirks.ClockOffset += by
		c.note("the platform's clock is off by %s", c.quirks.ClockOffset)
		c.sim.SetQuirks(c.quirks)
	})
}

// background runs work until the test ends.
func (c *campaign) background(work func(context.Context)) {
	c.group.Go(func() { work(c.t.Context()) })
	c.t.Cleanup(c.group.Wait)
}

// repeat runs work at once, and again after each pause, until ctx ends.
func repeat(ctx context.Context, pause time.Duration, work func()) {
	work()
	for clock.Sleep(ctx, pause) {
		work()
	}
}

func (c *campaign) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *campaign) await(what string, done func() bool) {
	if !within(patience, done) {
		c.t.Fatalf("gave up waiting until %s", what)
	}
}

func within(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
