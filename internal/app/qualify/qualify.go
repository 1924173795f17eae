// Package qualify tests the running build against the simulator, and reports what each step
// expected and observed. It is described in docs/reference/qualify.md.
//
// Each case has a bench of its own: the real server on loopback, a throwaway store and a
// simulator. Nothing here reads the environment's settings. The cases are in the files cases_*.go.
// The bench is in bench.go, and what steps do with it in people.go, browser.go, portal.go,
// gateway.go, observe.go and wait.go.
//
// A live run is in the files live*.go. It has the same server and report, around a platform that its
// caller supplies, and shares nothing with the simulator.
package qualify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint/internal/lib/build"
)

// Result is what came of a step, a case, or several cases together.
type Result string

// The results.
const (
	Passed     Result = "passed"
	Failed     Result = "failed"
	NotRun     Result = "not run"
	Incomplete Result = "incomplete" // of several cases: none failed, and only some were run or observed

	// A live run has these in place of Passed.
	Held        Result = "held"
	NotObserved Result = "not observed"
)

// Layer groups the cases.
type Layer string

// The layers.
const (
	Configuration Layer = "configuration"
	Events        Layer = "event paths"
	Record        Layer = "business record"

	// These are a live run's.
	LiveControl Layer = "control"
	Assumption  Layer = "assumption"
	OutOfSight  Layer = "assumption that no run observes"
)

// Case tests one control.
type Case struct {
	ID     string `json:"id"`
	Layer  Layer  `json:"layer"`
	Title  string `json:"title"`
	Risk   string `json:"risk"` // what would go wrong without the control
	Result Result `json:"result"`
	Steps  []Step `json:"steps"`

	Started  time.Time `json:"started_at,omitzero"`
	Finished time.Time `json:"finished_at,omitzero"`
	Warnings []string  `json:"warnings,omitzero"` // what the server logged, if the case failed

	// script lists the steps. It acts only inside them, so that it can be read without being run.
	script func(*bench)
	live   func(*liveBench) // in its place, in a live run
}

// Step passes if what it observed is, to the letter, what it expected.
type Step struct {
	Action   string `json:"action"`
	Expected string `json:"expected"`
	Observed string `json:"observed"`
	Note     string `json:"note,omitzero"` // what else a live run saw, which is not compared
	Result   Result `json:"result"`
}

// Cases returns every case, in the order of a report, with no steps yet.
func Cases() []Case {
	return slices.Concat(
		inLayer(Configuration, configurationCases, accessCases, accountCases),
		inLayer(Events, pathCases, signingCases, continuityCases, enforcementCases, proxyCases),
		inLayer(Record, recordCases, gatewayCases, custodyCases, evidenceCases, searchCases))
}

func inLayer(layer Layer, groups ...[]Case) []Case {
	cases := slices.Concat(groups...)
	for i := range cases {
		cases[i].Layer = layer
	}
	return cases
}

// Options vary a run.
type Options struct {
	Only     []string      // ids of cases; empty means all
	Patience time.Duration // the longest that a case may take
	Progress func(Case)    // is told of each case that was run, from any goroutine; may be nil
}

func (o Options) selects(c Case) bool { return len(o.Only) == 0 || slices.Contains(o.Only, c.ID) }

// Check refuses an id that none of the cases has.
func (o Options) Check(cases []Case) error {
	var ids []string
	for _, c := range cases {
		ids = append(ids, c.ID)
	}
	for _, id := range o.Only {
		if !slices.Contains(ids, id) {
			return fmt.Errorf("there is no case %q; the cases are %s", id, strings.Join(ids, ", "))
		}
	}
	return nil
}

const casesAtOnce = 4

// Run runs the cases. One that fails is in the report, and is no error.
func Run(ctx context.Context, o Options) (*Report, error) {
	if err := o.Check(Cases()); err != nil {
		return nil, err
	}
	id, err := build.Identify()
	if err != nil {
		return nil, err
	}
	r := &Report{Build: id, Started: time.Now(), Cases: Cases()}
	var group errgroup.Group
	group.SetLimit(casesAtOnce)
	for i := range r.Cases {
		group.Go(func() error {
			c := &r.Cases[i]
			wanted := o.selects(*c) && ctx.Err() == nil
			err := c.run(ctx, wanted, o.Patience)
			if wanted && o.Progress != nil && ctx.Err() == nil {
				o.Progress(*c)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the run was stopped, and has no report: %w", context.Cause(ctx))
	}
	r.conclude()
	return r, nil
}

// run fills in the case's steps and result. It returns an error only if the bench cannot be closed.
func (c *Case) run(ctx context.Context, wanted bool, patience time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the case took longer than %s", patience))
	defer cancel()
	b := &bench{site: site{ctx: ctx}, result: NotRun}
	if wanted {
		b.result, c.Started = Passed, time.Now()
	}
	c.script(b)
	b.step("Stop the server, and verify the log that this case wrote.", verifies, func() string {
		b.stopServer()
		return b.verify(b.store)
	})
	if wanted {
		c.Finished = time.Now()
	}
	err := b.close()
	c.Result, c.Steps = b.result, b.steps
	if c.Result == Failed {
		c.Warnings = b.warnings.lines()
	}
	return err
}

// step runs act, which returns what it observed. Once a step has failed, the rest are not run.
func (b *bench) step(action, expected string, act func() string) {
	s := Step{Action: action, Expected: expected, Result: NotRun}
	if b.result == Passed {
		s.Observed = b.observe(act)
		if s.Observed != expected {
			b.result = Failed
		}
		s.Result = b.result
	}
	b.steps = append(b.steps, s)
}

// observe runs a step, and turns a panic, such as that of must, into its observation.
func (b *bench) observe(act func() string) (observed string) {
	defer func() {
		if cause := recover(); cause != nil {
			observed = fmt.Sprintf("The step could not be completed: %v", cause)
		}
	}()
	if b.dir == "" {
		b.open()
	}
	return strings.TrimSpace(act())
}

// check and must end the step on an error.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
