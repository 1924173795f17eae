// Package engine joins the gate and the watcher under the sender's lock.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/platform"
	"github.com/holdpoint/holdpoint/internal/policy"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/watch"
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
}

// Engine records a workspace's calls and answers them.
type Engine struct {
	Gate    *gate.Gate
	Watcher *watch.Watcher
	config  Config
	lock    *store.SenderLock
	watch   func(context.Context) error
}

func newEngine(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{Gate: gate.New(config.Store, config.GoRules...), config: config}
	e.Watcher = watch.New(e.Gate, config.Platform, config.Logger, config.Watch)
	return e, e.Watcher.CheckCredentials(ctx)
}

// Start makes this process the sender and puts the policy in force. It fails on bad credentials,
// and not on a platform that is merely out of reach. The caller must go on to Run.
func Start(ctx context.Context, config Config) (*Engine, error) {
	e, err := newEngine(ctx, config)
	if err != nil {
		return nil, err
	}
	// A sync may be finishing, or the process before us may have only just died.
	e.watch = e.Watcher.Run
	return e, e.takeOver(ctx, "serve", 3*time.Second)
}

// Embed is Start for the library. Its engine reads no session until the watcher is pointed at one.
func Embed(ctx context.Context, config Config) (*Engine, error) {
	e, err := newEngine(ctx, config)
	if err != nil {
		return nil, err
	}
	e.watch = e.Watcher.Serve
	return e, e.takeOver(ctx, service.Library, 3*time.Second)
}

func (e *Engine) takeOver(ctx context.Context, command string, patience time.Duration) (err error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if e.lock, err = e.config.Store.LockSender(ctx); !errors.Is(err, store.ErrLocked) || time.Now().After(deadline) {
			break
		}
	}
	if err != nil {
		return err
	}
	if err := e.Gate.Start(service.Start{Command: command, Observing: e.config.Observe}, e.config.Policy, e.config.PolicyFile); err != nil {
		e.lock.Release()
		return err
	}
	return nil
}

// Run watches and sends until ctx ends, or until another process has taken the lock from us.
func (e *Engine) Run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	watched := make(chan error, 1)
	go func() {
		watched <- e.watch(ctx)
		stop(nil)
	}()
	err := e.keepLock(ctx)
	stop(err)
	err = errors.Join(err, <-watched)
	if e.lock != nil {
		e.lock.Release()
	}
	return err
}

// keepLock takes the lock again if a database restart has dropped it. Two senders in between
// could not confirm twice: each send is claimed in a transaction.
func (e *Engine) keepLock(ctx context.Context) (err error) {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
		if e.lock != nil && e.lock.Check(ctx) != nil && ctx.Err() == nil {
			e.lock.Release()
			e.lock = nil
		}
		if e.lock == nil {
			if e.lock, err = e.config.Store.LockSender(ctx); errors.Is(err, store.ErrLocked) {
				return fmt.Errorf("the connection to the database was lost, and now %w", err)
			}
		}
	}
}

// Sync makes one pass. If another process is the sender, it only records, under that process's
// policy and mode, and reports that it was not the sender.
func Sync(ctx context.Context, config Config) (pass watch.Pass, sender bool, err error) {
	e, err := newEngine(ctx, config)
	if err != nil {
		return pass, false, err
	}
	switch err := e.takeOver(ctx, "sync", 0); {
	case err == nil:
		defer e.lock.Release()
		sender = true
	case !errors.Is(err, store.ErrLocked):
		return pass, false, err
	}
	pass, err = e.Watcher.Sync(ctx, sender)
	return pass, sender, err
}
