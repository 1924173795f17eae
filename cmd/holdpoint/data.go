package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/store"
)

// dataFlags belong to every command that touches data.
type dataFlags struct {
	Data     string `env:"HOLDPOINT_DATA" default:"holdpoint-data" placeholder:"DIR" help:"@data"`
	Database string `env:"HOLDPOINT_DATABASE" placeholder:"URL" help:"A postgres:// URL, to keep the evidence there and not in SQLite."`
}

const defaultData = "holdpoint-data"

// config says where the store is. A URL on the command line goes before the variable and its file.
func (f dataFlags) config() (config store.Config, err error) {
	const variable = "HOLDPOINT_DATABASE"
	config = store.Config{Dir: f.Data, Database: f.Database}
	if f.Database == os.Getenv(variable) {
		config.Database, err = secret.FromEnv(variable)
		config.Database = strings.TrimSpace(config.Database)
	}
	return config, err
}

// withStore calls use with the open store. Where there is none, it fails and creates nothing.
func (f dataFlags) withStore(ctx context.Context, use func(*store.Store) error) error {
	where, err := f.config()
	if err != nil {
		return err
	}
	s, err := store.OpenExisting(ctx, where)
	if errors.Is(err, store.ErrNoStore) && f.meansServer() {
		return fmt.Errorf("%w. %s", err, notThroughURL)
	}
	if err != nil {
		return err
	}
	return useAndClose(ctx, s, use)
}

// withStoreOrNew is withStore for the commands that begin a store where there is none.
func (f dataFlags) withStoreOrNew(ctx context.Context, use func(*store.Store) error) error {
	where, err := f.config()
	if err != nil {
		return err
	}
	s, err := store.Open(ctx, where)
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
	return os.Getenv("HOLDPOINT_URL") != "" && f.unnamed()
}

// unnamed reports whether no flag or variable names a store.
func (f dataFlags) unnamed() bool {
	return f == dataFlags{Data: defaultData} && os.Getenv("HOLDPOINT_DATABASE_FILE") == ""
}

var errUnserved = errors.New("no server has run")

// withEvidence is withStore for the commands whose result, from the wrong store, could pass for a finding.
func (f dataFlags) withEvidence(ctx context.Context, use func(*store.Store) error) error {
	// Verifying has a heap of a few megabytes, with which the collector would run all the time. These
	// pages count towards its goal, and take no memory, since nothing touches them.
	defer runtime.KeepAlive(make([]byte, 24<<20))
	return f.withStore(ctx, func(s *store.Store) error {
		if !f.meansServer() {
			return use(s)
		}
		state, err := s.Service(ctx)
		if err != nil {
			return err
		}
		if state.SenderSince.IsZero() {
			return fmt.Errorf("%w on the store in %s; if you mean that one, give --data ./%[2]s", errUnserved, f.Data)
		}
		return use(s)
	})
}
