package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
)

// watchFlags belong to the commands that read the platform.
type watchFlags struct {
	dataFlags
	platformFlags
	Policy          string `env:"HOLDPOINT_POLICY" placeholder:"FILE" help:"The rules. Without the flag, the policy in force stays."`
	ReadsPerMinute  int    `default:"600" placeholder:"N" help:"The most reads of the platform in any minute. The default is 600."`
	WritesPerMinute int    `placeholder:"N" help:"The most writes to it. The default is 300, or a quarter of the reads if that is more."`
	Observe         bool   `help:"Send nothing, and record what the rules would have done."`
}

func (f watchFlags) Validate() error {
	if f.ReadsPerMinute < 10 {
		return errors.New("--reads-per-minute must be at least 10")
	}
	if f.WritesPerMinute != 0 && f.WritesPerMinute < 10 {
		return errors.New("--writes-per-minute must be at least 10")
	}
	return nil
}

type workspaceFlag struct {
	PinWorkspace string `placeholder:"ID" help:"Tie a store that has no workspace yet to this one, although it lacks the store's sessions."`
}

// withNodeConfig calls use with a node's configuration. A broken policy stops it before anything is created.
func (f watchFlags) withNodeConfig(ctx context.Context, log *slog.Logger, use func(node.Config) error) error {
	client, err := f.connect(ctx)
	if err != nil {
		return err
	}
	where, err := f.config()
	if err != nil {
		return err
	}
	p, err := f.readPolicy(log)
	if err != nil {
		return err
	}
	s, err := store.Open(ctx, where)
	if err != nil {
		return err
	}
	err = use(node.Config{
		Admit: func(ctx context.Context) error { return f.admit(ctx, s, p, log) },
		Store: s, Platform: client, Logger: log, Policy: p, PolicyFile: f.Policy, Observe: f.Observe,
		Watch: watch.Limits{ReadsPerMinute: f.ReadsPerMinute, WritesPerMinute: f.WritesPerMinute},
	})
	if err != nil && s.Begun() {
		err = fmt.Errorf("%w (this run began a new store in %s)", err, f.Data)
	}
	return errors.Join(err, s.Close())
}

// admit refuses a start that would undo what another store has in force, and notes this store for later starts.
func (f watchFlags) admit(ctx context.Context, s *store.Store, p *policy.Policy, log *slog.Logger) error {
	if !f.Observe {
		if err := checkNeighbours(ctx, s, p); err != nil {
			return err
		}
	}
	if s.Begun() {
		log.Warn("began a new store, with no accounts, stops or earlier policy", "data", f.Data, "database", s.Place())
	}
	if err := noteStore(f.Data); err != nil {
		log.Debug("the store is not noted for later starts", "error", err)
	}
	return nil
}

// readPolicy is loadPolicy with the warnings in the log.
func (f watchFlags) readPolicy(log *slog.Logger) (*policy.Policy, error) {
	return loadPolicyWith(f.Policy, func(warning string) { log.Warn("the policy has a weak point", "warning", warning) })
}
