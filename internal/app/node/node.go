// Package node joins the gate and the watcher under the sender's lock. On PostgreSQL, the nodes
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
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// Config is what a node runs with.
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

// Node records a workspace's calls and answers them.
type Node struct {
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

// term is a node's time as the sender.
type term struct {
	lock *store.SenderLock
	end  func()
}

// A Duty is work that only the sender does. It runs until its context ends, once in each term.
type Duty func(context.Context) error

const (
	// lockTimeout is how long a start waits for the sender's lock. A sync may be finishing, or the
	// process before us may have only just died.
	lockTimeout = store.LeaseTerm + time.Second
	// tryEvery is how often a process that waits for the lock tries to take it.
	tryEvery = 100 * time.Millisecond
)

func newNode(ctx context.Context, config Config, command string) (*Node, error) {
	n := &Node{Store: config.Store, Gate: gate.New(config.Store, config.GoRules...), config: config, command: command}
	n.Watcher = watch.NewRelay(config.Store, n.Gate, config.Platform, config.Logger, config.Watch)
	n.policy.Store(config.Policy)
	workspace := &workspaceCheck{gate: n.Gate, config: config}
	if err := workspace.checkChosen(ctx); err != nil {
		return nil, err
	}
	config.Platform.Confine(workspace.admit)
	if err := n.Watcher.Local().CheckCredentials(ctx); err != nil {
		return nil, err
	}
	if err := workspace.refusal(); err != nil {
		return nil, err
	}
	if config.Admit == nil {
		return n, nil
	}
	return n, config.Admit(ctx)
}

// Start makes this process the sender and puts its policy and mode in force or, if other replicas
// are running, has it stand by. It fails on bad credentials or those of another workspace, and not
// on a platform that is merely out of reach. The caller must go on to Run.
func Start(ctx context.Context, config Config) (*Node, error) {
	n, err := newNode(ctx, config, "serve")
	if err != nil {
		return nil, err
	}
	if config.Store.Replicated() {
		return n, n.join(ctx)
	}
	return n, n.awaitLock(ctx)
}

// Embed is Start for the library, which never stands by. Its node reads no session until the
// watcher is pointed at one.
func Embed(ctx context.Context, config Config) (*Node, error) {
	n, err := newNode(ctx, config, service.Library)
	if err != nil {
		return nil, err
	}
	return n, n.awaitLock(ctx)
}

func (n *Node) awaitLock(ctx context.Context) error {
	deadline := time.Now().Add(lockTimeout)
	for {
		err := n.startAlone(ctx)
		worthRetrying := errors.Is(err, store.ErrLocked) && !time.Now().After(deadline)
		if !worthRetrying || !clock.Sleep(ctx, tryEvery) {
			return err
		}
	}
}

// startAlone begins a term under this process's policy and mode. While replicas run, the lock is
// theirs even between two leaders, and it returns store.ErrLocked.
func (n *Node) startAlone(ctx context.Context) error {
	replicas, err := n.config.Store.AwaitReplicas(ctx)
	if err != nil {
		return err
	}
	if replicas > 0 {
		return store.ErrLocked
	}
	return n.beginTerm(ctx, n.config.Policy)
}

// beginTerm takes the lock and starts a term. A nil policy keeps the one in force, and the mode.
func (n *Node) beginTerm(ctx context.Context, p *policy.Policy) error {
	lock, err := n.config.Store.LockSender(ctx)
	if err != nil {
		return err
	}
	start, err := n.startEntry(ctx)
	if err == nil {
		err = n.Gate.Lead(lock, start, p, n.config.PolicyFile)
	}
	if err != nil {
		lock.Release()
		return err
	}
	n.term = &term{lock, n.Watcher.Begin()}
	return nil
}

// startEntry returns the entry that begins a term. The caller has the lock, so the mode cannot change meanwhile.
func (n *Node) startEntry(ctx context.Context) (service.Start, error) {
	start := service.Start{Command: n.command, Observing: n.config.Observe, RetiredRules: n.config.RetiredRules}
	if !n.config.KeepMode {
		return start, nil
	}
	state, err := n.config.Store.Service(ctx)
	if err != nil {
		return start, err
	}
	start.Observing = start.Observing || state.Observing
	return start, nil
}

func (n *Node) endTerm() {
	n.term.end()
	n.term.lock.Release()
	n.term = nil
}

// Load takes a policy that has been read from the host again. See gate.Gate.Load.
func (n *Node) Load(p *policy.Policy) error {
	n.policy.Store(p)
	return n.Gate.Load(p, n.config.PolicyFile)
}

// PolicyDiffers reports whether this host has a policy that is neither in force nor the last that a host supplied.
func (n *Node) PolicyDiffers(state *service.State) bool {
	p := n.policy.Load()
	return !p.IsNone() && p.Version() != state.Policy && p.Version() != state.HostPolicy
}

// Run watches and sends until ctx ends. A replica does so whenever it leads. Any other node fails
// if another process takes the lock from it.
func (n *Node) Run(ctx context.Context, duties ...Duty) error {
	if n.leave != nil {
		n.replicate(ctx, duties)
		return nil
	}
	return n.lead(ctx, duties)
}

// lead runs the present term to its end. It returns nil if that is because ctx has ended.
func (n *Node) lead(ctx context.Context, duties []Duty) error {
	defer n.endTerm()
	defer n.signOff(ctx)
	w, lock := n.Watcher.Local(), n.term.lock
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if n.command == service.Library {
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

// signOff says at a shutdown that nobody watches, which silence would show only later. It does not wait for a store that hangs.
func (n *Node) signOff(ctx context.Context) {
	if ctx.Err() == nil {
		return
	}
	written := make(chan error, 1)
	go func() { written <- n.Gate.Pulse(health.Pulse{Last: true}) }()
	select {
	case <-written:
	case <-time.After(time.Second):
	}
}

// Sync makes one pass. If another process is the sender, it only records, under that process's
// policy and mode, and reports that it was not the sender.
func Sync(ctx context.Context, config Config) (pass watch.Pass, sender bool, err error) {
	n, err := newNode(ctx, config, "sync")
	if err != nil {
		return pass, false, err
	}
	err = n.startAlone(ctx)
	if err != nil && !errors.Is(err, store.ErrLocked) {
		return pass, false, err
	}
	sender = err == nil
	if sender {
		defer n.endTerm()
	}
	pass, err = n.Watcher.Local().Sync(ctx, sender)
	return pass, sender, err
}
