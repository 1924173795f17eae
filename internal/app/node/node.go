// Package node joins the gate and the watcher under the sender's lock. On PostgreSQL, the engines
// of several servers take turns at that lock: one leads, and the others stand by.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Config is what an engine runs with.
type Config struct {
	Store      *store.Store
	Platform   *platform.Client
	Logger     *slog.Logger
	Policy     *policy.Policy
	PolicyFile string         // for the log; empty if there is none
	GoRules    []*gate.GoRule // by name
	Observe    bool
	Watch      watch.Limits

	KeepMode     bool     // go on observing if the store is, whatever Observe says
	RetiredRules []string // the Go rules that are meant to be missing from GoRules
	PinWorkspace string   // ties a store that has no workspace to this one, even if it lacks the store's sessions

	// Admit, if set, is called once the platform has taken the credentials, and before anything is
	// answered. Its error refuses the start.
	Admit func(context.Context) error
}

// Engine records a workspace's calls and answers them.
type Engine struct {
	Store   *store.Store
	Gate    *gate.Gate
	Watcher *watch.Relay
	config  Config
	command string

	term  *term  // nil while standing by
	leave func() // nil unless it is a replica

	policy atomic.Pointer[policy.Policy] // the last one read from this host
	fault  atomic.Pointer[error]         // why a replica cannot write; nil if it can
}

// term is an engine's time as the sender.
type term struct {
	lock *store.SenderLock
	end  func()
}

// A Duty is work that only the sender does. It runs until its context ends, once in each term.
type Duty func(context.Context) error

const (
	// patience is how long a start waits for the sender's lock. A sync may be finishing, or the
	// process before us may have only just died.
	patience = store.LeaseTerm + time.Second
	// tryEvery is how often a process that waits for the lock tries to take it.
	tryEvery = 100 * time.Millisecond
)

func newEngine(ctx context.Context, config Config, command string) (*Engine, error) {
	e := &Engine{Store: config.Store, Gate: gate.New(config.Store, config.GoRules...), config: config, command: command}
	e.Watcher = watch.NewRelay(config.Store, e.Gate, config.Platform, config.Logger, config.Watch)
	e.policy.Store(config.Policy)
	workspace := &workspaceCheck{gate: e.Gate, config: config}
	config.Platform.Confine(workspace.admit)
	if err := e.Watcher.Local().CheckCredentials(ctx); err != nil {
		return nil, err
	}
	if err := workspace.refusal(); err != nil || config.Admit == nil {
		return e, err
	}
	return e, config.Admit(ctx)
}

// Start makes this process the sender and puts its policy and mode in force or, if other replicas
// are running, has it stand by. It fails on bad credentials or those of another workspace, and not
// on a platform that is merely out of reach. The caller must go on to Run.
func Start(ctx context.Context, config Config) (*Engine, error) {
	e, err := newEngine(ctx, config, "serve")
	if err != nil {
		return nil, err
	}
	if config.Store.Replicated() {
		return e, e.join(ctx)
	}
	return e, e.awaitLock(ctx)
}

// Embed is Start for the library, which never stands by. Its engine reads no session until the
// watcher is pointed at one.
func Embed(ctx context.Context, config Config) (*Engine, error) {
	e, err := newEngine(ctx, config, service.Library)
	if err != nil {
		return nil, err
	}
	return e, e.awaitLock(ctx)
}

func (e *Engine) awaitLock(ctx context.Context) error {
	for deadline := time.Now().Add(patience); ; {
		err := e.startAlone(ctx)
		if !errors.Is(err, store.ErrLocked) || time.Now().After(deadline) || !clock.Sleep(ctx, tryEvery) {
			return err
		}
	}
}

// startAlone begins a term under this process's policy and mode. While replicas run, the lock is
// theirs even between two leaders, and it returns store.ErrLocked.
func (e *Engine) startAlone(ctx context.Context) error {
	switch replicas, err := e.config.Store.AwaitReplicas(ctx); {
	case err != nil:
		return err
	case replicas > 0:
		return store.ErrLocked
	}
	return e.begin(ctx, e.config.Policy)
}

// begin takes the lock and starts a term. A nil policy keeps the one in force, and the mode.
func (e *Engine) begin(ctx context.Context, p *policy.Policy) error {
	lock, err := e.config.Store.LockSender(ctx)
	if err != nil {
		return err
	}
	start, err := e.start(ctx)
	if err == nil {
		err = e.Gate.Lead(lock, start, p, e.config.PolicyFile)
	}
	if err != nil {
		lock.Release()
		return err
	}
	e.term = &term{lock, e.Watcher.Begin()}
	return nil
}

// start returns the entry that begins a term. The caller has the lock, so the mode cannot change meanwhile.
func (e *Engine) start(ctx context.Context) (service.Start, error) {
	start := service.Start{Command: e.command, Observing: e.config.Observe, RetiredRules: e.config.RetiredRules}
	if !e.config.KeepMode {
		return start, nil
	}
	state, err := e.config.Store.Service(ctx)
	if err != nil {
		return start, err
	}
	start.Observing = start.Observing || state.Observing
	return start, nil
}

func (e *Engine) endTerm() {
	e.term.end()
	e.term.lock.Release()
	e.term = nil
}

// Load takes a policy that has been read from the host again. See gate.Gate.Load.
func (e *Engine) Load(p *policy.Policy) error {
	e.policy.Store(p)
	return e.Gate.Load(p, e.config.PolicyFile)
}

// PolicyDiffers reports whether this host has a policy that is neither in force nor the last that a host supplied.
func (e *Engine) PolicyDiffers(state *service.State) bool {
	p := e.policy.Load()
	return !p.IsNone() && p.Version() != state.Policy && p.Version() != state.HostPolicy
}

// Run watches and sends until ctx ends. A replica does so whenever it leads. Any other engine fails
// if another process takes the lock from it.
func (e *Engine) Run(ctx context.Context, duties ...Duty) error {
	if e.leave != nil {
		e.replicate(ctx, duties)
		return nil
	}
	return e.lead(ctx, duties)
}

// lead runs the present term to its end. It returns nil if that is because ctx has ended.
func (e *Engine) lead(ctx context.Context, duties []Duty) error {
	defer e.endTerm()
	w, lock := e.Watcher.Local(), e.term.lock
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if e.command == service.Library {
			return w.Serve(ctx)
		}
		return w.Run(ctx)
	})
	group.Go(func() error {
		select {
		case <-ctx.Done():
			return nil
		case <-lock.Lost():
			return fmt.Errorf("this process stalled or lost the database, and now %w", store.ErrLocked)
		}
	})
	for _, duty := range duties {
		group.Go(func() error { return duty(ctx) })
	}
	return group.Wait()
}

// Sync makes one pass. If another process is the sender, it only records, under that process's
// policy and mode, and reports that it was not the sender.
func Sync(ctx context.Context, config Config) (pass watch.Pass, sender bool, err error) {
	e, err := newEngine(ctx, config, "sync")
	if err != nil {
		return pass, false, err
	}
	switch err := e.startAlone(ctx); {
	case err == nil:
		defer e.endTerm()
		sender = true
	case !errors.Is(err, store.ErrLocked):
		return pass, false, err
	}
	pass, err = e.Watcher.Local().Sync(ctx, sender)
	return pass, sender, err
}
