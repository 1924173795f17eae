package main

import (
	"context"
	"errors"
	"log/slog"
	"runtime"

	"github.com/holdpoint/holdpoint/internal/engine"
	"github.com/holdpoint/holdpoint/internal/period"
	"github.com/holdpoint/holdpoint/internal/platform"
	"github.com/holdpoint/holdpoint/internal/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/watch"
)

// dataFlags belong to every command that touches data.
type dataFlags struct {
	Data     string `env:"HOLDPOINT_DATA" default:"holdpoint-data" placeholder:"DIR" help:"The folder with the signing key and the SQLite file, created on first use. The default is ./holdpoint-data."`
	Database string `env:"HOLDPOINT_DATABASE" placeholder:"URL" help:"A postgres:// URL, to keep the evidence there and not in SQLite."`
}

// with calls use with the open store.
func (f dataFlags) with(ctx context.Context, use func(*store.Store) error) error {
	s, err := store.Open(ctx, store.Config{Dir: f.Data, Database: f.Database})
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// withEvidence is with for the commands whose result, from a mistyped folder, could pass for a finding.
func (f dataFlags) withEvidence(ctx context.Context, use func(*store.Store) error) error {
	// Verifying has a heap of a few megabytes, with which the collector would run all the time. These
	// pages count towards its goal, and take no memory, since nothing touches them.
	defer runtime.KeepAlive(make([]byte, 24<<20))
	return f.with(ctx, func(s *store.Store) error {
		if size, err := s.Size(ctx); err == nil && size == 1 {
			say("warning: nothing has ever been recorded in the store of %s; --data and --database name another", f.Data)
		}
		return use(s)
	})
}

// periodFlags belong to the commands that are about a stretch of time.
type periodFlags struct {
	From string `placeholder:"WHEN" help:"The first month (2026-12) or day (2026-12-01), or a time with its offset."`
	To   string `placeholder:"WHEN" help:"The last month or day, or the time before which to stop."`
	Zone string `env:"HOLDPOINT_ZONE" placeholder:"ZONE" help:"The time zone of a month or a day, such as UTC or Europe/Dublin. There is no default."`
}

func (f periodFlags) period() (period.Period, error) {
	p, err := period.Parse(f.From, f.To, f.Zone)
	if err != nil {
		return p, usageError{err}
	}
	return p, nil
}

// watchFlags belong to the commands that read the platform.
type watchFlags struct {
	dataFlags
	Policy         string `env:"HOLDPOINT_POLICY" placeholder:"FILE" help:"The rules. Without them, every paused call waits for a person."`
	ReadsPerMinute int    `default:"600" placeholder:"N" help:"The most reads of the platform in any minute. The default is 600."`
	Observe        bool   `help:"Send nothing, and record what the rules would have done."`
}

func (f watchFlags) Validate() error {
	if f.ReadsPerMinute < 10 {
		return errors.New("--reads-per-minute must be at least 10")
	}
	return nil
}

// withEngine calls use with an engine's configuration. A broken policy stops it before anything
// is created.
func (f watchFlags) withEngine(ctx context.Context, log *slog.Logger, use func(engine.Config) error) error {
	p, err := f.readPolicy(log)
	if err != nil {
		return err
	}
	return f.with(ctx, func(s *store.Store) error {
		return use(engine.Config{
			Store: s, Platform: platform.New(), Logger: log, Policy: p, PolicyFile: f.Policy, Observe: f.Observe,
			Watch: watch.Limits{ReadsPerMinute: f.ReadsPerMinute},
		})
	})
}

// readPolicy is loadPolicy with the warnings in the log.
func (f watchFlags) readPolicy(log *slog.Logger) (*policy.Policy, error) {
	return policyAt(f.Policy, func(warning string) { log.Warn("the policy has a weak point", "warning", warning) })
}

// loadPolicy reads a policy and prints its warnings. The empty path gives no policy.
func loadPolicy(path string) (*policy.Policy, error) {
	return policyAt(path, func(warning string) { say("warning: %s", warning) })
}

func policyAt(path string, warn func(string)) (*policy.Policy, error) {
	if path == "" {
		return policy.None(), nil
	}
	p, err := policy.Load(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range p.Warnings() {
		warn(warning)
	}
	return p, nil
}

// withNew is with for the commands that begin a store where there is none.
func (f dataFlags) withNew(ctx context.Context, use func(*store.Store) error) error {
	return f.with(ctx, use)
}
