package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
)

// dataFlags belong to every command that touches data.
type dataFlags struct {
	Data     string `env:"HOLDPOINT_DATA" default:"holdpoint-data" placeholder:"DIR" help:"The folder with the signing key and the SQLite file. The default is ./holdpoint-data."`
	Database string `env:"HOLDPOINT_DATABASE" placeholder:"URL" help:"A postgres:// URL, to keep the evidence there and not in SQLite."`
}

const defaultData = "holdpoint-data"

func (f dataFlags) config() store.Config { return store.Config{Dir: f.Data, Database: f.Database} }

// with calls use with the open store. Where there is none, it fails and creates nothing.
func (f dataFlags) with(ctx context.Context, use func(*store.Store) error) error {
	s, err := store.OpenExisting(ctx, f.config())
	if errors.Is(err, store.ErrNoStore) && f.meansServer() {
		return fmt.Errorf("%w. %s", err, notThroughURL)
	}
	if err != nil {
		return err
	}
	return useAndClose(ctx, s, use)
}

// withNew is with for the commands that begin a store where there is none.
func (f dataFlags) withNew(ctx context.Context, use func(*store.Store) error) error {
	s, err := store.Open(ctx, f.config())
	if err != nil {
		return err
	}
	if s.Begun() {
		say("Began a new store in %s, with its key in %s.", s.Place(), f.Data)
	}
	return useAndClose(ctx, s, use)
}

func useAndClose(ctx context.Context, s *store.Store, use func(*store.Store) error) error {
	defer s.GiveUpAfter(ctx)()
	return errors.Join(use(s), s.Close())
}

const notThroughURL = "This command does not go through HOLDPOINT_URL: run it on the server's host, or use the console"

// meansServer reports whether a server is named, and no store.
func (f dataFlags) meansServer() bool {
	return os.Getenv("HOLDPOINT_URL") != "" && f == dataFlags{Data: defaultData}
}

// withEvidence is with for the commands whose result, from the wrong store, could pass for a finding.
func (f dataFlags) withEvidence(ctx context.Context, use func(*store.Store) error) error {
	// Verifying has a heap of a few megabytes, with which the collector would run all the time. These
	// pages count towards its goal, and take no memory, since nothing touches them.
	defer runtime.KeepAlive(make([]byte, 24<<20))
	return f.with(ctx, func(s *store.Store) error {
		if !f.meansServer() {
			return use(s)
		}
		state, err := s.Service(ctx)
		if err != nil {
			return err
		}
		if state.SenderSince.IsZero() {
			return fmt.Errorf("no server has run on the store in %s; if you mean that one, give --data ./%[1]s. %s", f.Data, notThroughURL)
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

// withEngine calls use with an engine's configuration. A broken policy stops it before anything
// is created.
func (f watchFlags) withEngine(ctx context.Context, log *slog.Logger, use func(node.Config) error) error {
	p, err := f.readPolicy(log)
	if err != nil {
		return err
	}
	s, err := store.Open(ctx, f.config())
	if err != nil {
		return err
	}
	err = use(node.Config{
		Admit: func(ctx context.Context) error { return f.admit(ctx, s, p, log) },
		Store: s, Platform: platform.New(), Logger: log, Policy: p, PolicyFile: f.Policy, Observe: f.Observe,
		Watch: watch.Limits{ReadsPerMinute: f.ReadsPerMinute, WritesPerMinute: f.WritesPerMinute},
	})
	if err != nil && s.Begun() {
		err = fmt.Errorf("%w (this run began a new store in %s)", err, f.Data)
	}
	return errors.Join(err, s.Close())
}

// admit is the last word on a start.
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
