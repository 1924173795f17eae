package qualify

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // for the agent and its policy
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/lib/build"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
)

var (
	//go:embed live_agent.json
	liveAgent []byte
	//go:embed live_policy.yaml
	livePolicy string
)

// LiveCases returns every case of a live run, in the order of a report, with no steps yet.
func LiveCases() []Case {
	return slices.Concat(inLayer(LiveControl, liveControls), inLayer(Assumption, assumptions), inLayer(OutOfSight, unobservable))
}

// LiveOptions vary a live run.
type LiveOptions struct {
	Options
	Platform *platform.Client // which the run takes over
	Model    string
	MaxCents int64

	Agree  func(plan string) error // is asked before anything is made; its error ends the run
	Making func(Made)              // is told of each thing as soon as it exists; may be nil

	limits watch.Limits // for tests; zero means liveLimits
}

// liveLimits leave most of the organisation's requests to its other programs.
var liveLimits = watch.Limits{ReadsPerMinute: 300, WritesPerMinute: 60, TimeScale: 1}

// liveBench is all that a live run works on. Its cases take turns, each in a session of its own.
type liveBench struct {
	site
	workspace
	options Options
	stop    context.CancelCauseFunc // ends the run; what is left is not observed

	sessions []*liveSession
	session  *liveSession // the case's; nil if it has none
	sampled  *sample

	// These belong to the case that runs.
	began  time.Time
	result Result
	steps  []Step
	note   string // for its step
}

// RunLive runs the live cases against a platform, and archives what it made there however it ends.
// Once anything may have been made there is a report, also beside an error, which says why the run was
// cut short or what it left. A case that fails is no error.
func RunLive(ctx context.Context, o LiveOptions) (*Report, error) {
	if err := o.Check(LiveCases()); err != nil {
		return nil, err
	}
	id, err := build.Identify()
	if err != nil {
		return nil, err
	}
	probed, err := o.Platform.Probe(ctx)
	if failure, found := o.Platform.Diagnose(err); found {
		err = failure
	}
	if err != nil {
		return nil, fmt.Errorf("the platform cannot be read, so nothing was made: %w", err)
	}
	live := &Live{URL: probed.URL, Workspace: probed.Workspace, Model: o.Model, MaxCents: o.MaxCents}
	r := &Report{Build: id, Cases: LiveCases(), Live: live}
	if err := o.Agree(r.plan(o.Options)); err != nil {
		return nil, err
	}

	r.Started = time.Now()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	l := &liveBench{options: o.Options, stop: stop, workspace: workspace{
		platform: o.Platform, record: live, mark: strings.ToLower(rand.Text()), making: o.Making, limits: cmp.Or(o.limits, liveLimits),
	}}
	if err := caught(func() { l.open(ctx) }); err != nil {
		stop(err)
	}
	for i := range r.Cases {
		l.run(&r.Cases[i])
	}
	stopped := context.Cause(ctx)
	closing := l.close()
	l.archiveAll()
	live.SpentCents = l.spent()
	r.concludeLive(stopped)
	if stopped != nil {
		stopped = fmt.Errorf("the run was cut short: %w", stopped)
	}
	return r, errors.Join(stopped, closing, live.leftovers())
}

// open makes the environment and the agent, and starts a server that sees only this run's sessions.
func (l *liveBench) open(ctx context.Context) {
	l.ctx = context.WithoutCancel(ctx) // the server outlasts a stop, since a request at its proxy may be making a session
	defer func() { l.ctx = ctx }()
	l.site.open()
	check(l.makeEnvironmentAndAgent(ctx))
	l.platform.ListOnly(platform.Selection{Agent: l.agent, Key: markKey, Value: l.mark})
	l.start(server.Config{Config: node.Config{
		Store: l.store, Platform: l.platform, Policy: parsePolicy(livePolicy), PolicyFile: "policy.yaml",
		Logger: l.warnings.logger(), Watch: l.limits,
	}})
}

// run fills in a case's steps and result, and leaves no session or stop for the next.
func (l *liveBench) run(c *Case) {
	if !l.options.selects(*c) {
		c.Result = NotRun
		return
	}
	l.began, l.result, l.steps = time.Now(), Held, nil
	c.live(l)
	l.endSession()
	if err := caught(l.releaseStops); err != nil {
		l.stop(err)
	}
	c.Started, c.Finished, c.Result, c.Steps = l.began, time.Now(), l.result, l.steps
	if c.Result == Failed {
		c.Warnings = l.warnings.lines()
	}
	if l.options.Progress != nil && l.ctx.Err() == nil {
		l.options.Progress(*c)
	}
}

func (l *liveBench) releaseStops() {
	for l.ctx.Err() == nil && len(l.state().Stops) > 0 {
		if said := l.signRelease(qa); said != signed {
			panic(errors.New("a stop could not be released. " + said))
		}
	}
}

// unobserved, as a panic, ends a step that can show nothing either way. It says why.
type unobserved string

func (u unobserved) Error() string { return string(u) }

func cannotObserve(format string, args ...any) { panic(unobserved(fmt.Sprintf(format, args...))) }

// step runs act, which returns what it observed. Once a step has not held, the rest are not observed.
func (l *liveBench) step(action, expected string, act func() string) {
	s := Step{Action: action, Expected: expected, Result: NotObserved}
	if l.result == Held {
		l.note = ""
		s.Observed, l.result = l.judge(expected, act)
		s.Result, s.Note = l.result, l.note
	}
	l.steps = append(l.steps, s)
}

func (l *liveBench) judge(expected string, act func() string) (observed string, result Result) {
	err := caught(func() {
		check(l.ctx.Err())
		observed = strings.TrimSpace(act())
	})
	why, isUnobserved := errors.AsType[unobserved](err)
	switch {
	case err == nil && observed == expected:
		return observed, Held
	case l.ctx.Err() != nil:
		return fmt.Sprintf("The run was cut short: %v.", context.Cause(l.ctx)), NotObserved
	case isUnobserved:
		return string(why), NotObserved
	case err != nil:
		return "The step could not be completed: " + err.Error(), Failed
	}
	return observed, Failed
}

// caught turns a panic, such as that of must, into an error.
func caught(act func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
			return
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
	}()
	act()
	return nil
}
