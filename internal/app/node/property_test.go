package node_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/simulator"
)

// randomScript mixes every outcome that needs no person, in pauses of up to three calls, some of
// them a subagent's. It ends on a call that waits.
func randomScript(random *rand.Rand) (steps []simulator.Step) {
	calls := []simulator.Call{
		allowed, denied, unasked, {Tool: "write"}, {Tool: allowed.Tool, IsError: true},
		{Tool: "mcp:lims/purge", Auto: simulator.AutoDeny},
		{Tool: "custom:ship", Worker: simulator.WorkerObeys}, {Tool: "custom:chart", Worker: simulator.WorkerObeys},
	}
	for range 6 {
		pause := make([]simulator.Call, 1+random.IntN(3))
		for i := range pause {
			pause[i] = calls[random.IntN(len(calls))]
		}
		step := simulator.Attempt(pause...)
		if random.IntN(4) == 0 {
			step = simulator.Delegate("checker", step)
		}
		steps = append(steps, step)
	}
	return append(steps, simulator.Attempt(reviewed))
}

// ticks are how finely the platform gives times. The coarser, the more of them tie.
var ticks = []time.Duration{time.Microsecond, time.Millisecond, time.Second}

// outcome plays three sessions and returns each call's class, then the exceptions by cause.
func outcome(t *testing.T, seed uint64, faults ...simulator.Fault) (classes []call.Class, causes map[call.Cause]int) {
	r := rig.New(t, rig.Options{Policy: rig.Policy, Simulator: simulator.Options{Seed: seed}, Watch: watch.Limits{TimeScale: 100}})
	defer r.Stop()
	r.Sim.SetQuirks(simulator.Quirks{Tick: ticks[seed%uint64(len(ticks))]})
	sessions := []*simulator.Session{r.Session(), r.Session(), r.Session()}
	r.Start()
	rig.Eventually(t, "the streams are open", func() bool { return r.Sim.Stats().OpenStreams == len(sessions) })
	for _, fault := range faults {
		r.Sim.Inject(fault)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for _, s := range sessions {
		s.Play(randomScript(random)...)
	}
	for _, s := range sessions {
		rig.Eventually(t, "the script reaches its end", func() bool {
			calls := s.Calls()
			return calls[len(calls)-1].Tool == reviewed.Tool
		})
		calls := s.Calls()
		r.Await(calls[len(calls)-1].ID, call.Pending, call.StatePending)
		must(t, s.Interrupt())
		for _, truth := range calls {
			rig.Eventually(t, truth.ID+" is reconciled", func() bool {
				c := r.Call(truth.ID)
				return c.State == call.StateReconciled && len(c.Results) > 0
			})
			classes = append(classes, r.Call(truth.ID).Class)
			if len(truth.Confirmations) > 1 {
				t.Errorf("%s was confirmed %d times", truth.ID, len(truth.Confirmations))
			}
		}
	}
	rig.Eventually(t, "the report is final", func() bool { return !count(t, r).Provisional })

	counts, sum := count(t, r), 0
	for _, n := range counts.Calls.Classes {
		sum += n
	}
	equal(t, "the sum of the classes", sum, counts.Calls.Total)
	equal(t, "calls counted", counts.Calls.Total+counts.Custom.Total, len(r.Sim.Calls()))
	causes = map[call.Cause]int{}
	for _, x := range r.Exceptions("") {
		causes[x.Cause] += x.Count
	}
	return classes, causes
}

func TestUnreliableStreamGivesTheSameEvidence(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			wantClasses, wantCauses := outcome(t, seed)
			classes, causes := outcome(t, seed,
				simulator.EventFault{Drop: true, Chance: 0.05 + 0.05*float64(seed)},
				simulator.EventFault{Repeat: true, Chance: 0.3},
				simulator.EventFault{Shuffle: true, Chance: 0.4})
			if diff := cmp.Diff(wantClasses, classes) + cmp.Diff(wantCauses, causes); diff != "" {
				t.Errorf("the clean run (-) and the disturbed one (+) differ:\n%s", diff)
			}
		})
	}
}
