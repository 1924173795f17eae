package qualify

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
)

// site is Holdpoint as a case has it: a throwaway store, the real server on loopback, and accounts.
// It knows nothing of the platform behind it.
type site struct {
	ctx context.Context

	dir         string
	store       *store.Store
	clockOffset atomic.Int64 // how far the store's clock has been moved on
	people      *identity.Service
	password    string            // everybody's
	signIns     map[string]string // by user, the secret for the API

	url        string // the server's
	proxyURL   string
	gatewayURL string
	watcher    *watch.Relay
	halt       func() error // stops the server; nil while it is down
	warnings   warnings
	cleanups   []func() error
}

func (s *site) open() {
	s.dir = must(os.MkdirTemp("", "holdpoint-qualify-"))
	s.atEnd(func() error { return os.RemoveAll(s.dir) })
	s.store = s.openStore(s.dataDir())
	s.people, s.password, s.signIns = identity.New(s.store), rand.Text(), map[string]string{}
}

// start starts the server on loopback, in place of any that runs.
func (s *site) start(config server.Config) {
	s.stopServer()
	config.Address = server.Address{Listen: freePort, ProxyListen: freePort, GatewayListen: freePort}
	running := must(server.Start(s.ctx, config))
	s.url, s.proxyURL, s.gatewayURL = running.URL, running.ProxyURL, running.GatewayURL
	s.watcher, s.halt = running.Watcher, s.background(running.Run)
}

// dataDir is the server's data folder.
func (s *site) dataDir() string { return filepath.Join(s.dir, "data") }

func (s *site) openStore(dir string) *store.Store {
	now := func() time.Time { return time.Now().Add(time.Duration(s.clockOffset.Load())) }
	st := must(store.Open(s.ctx, store.Config{Dir: dir, Now: now}))
	s.atEnd(st.Close)
	return st
}

func (s *site) atEnd(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

func (s *site) close() (err error) {
	if s.halt != nil {
		_ = s.halt() // how it stops is no part of any result
	}
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// background starts run, and returns the function that ends it.
func (s *site) background(run func(context.Context) error) func() error {
	ctx, cancel := context.WithCancel(s.ctx)
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	return sync.OnceValue(func() error {
		cancel()
		return <-done
	})
}

func (s *site) stopServer() {
	if halt := s.halt; halt != nil {
		s.halt = nil
		check(halt())
	}
}

// warnings keeps the first lines of a server's log.
type warnings struct {
	mu    sync.Mutex
	first []string
}

func (w *warnings) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.first) < 10 {
		w.first = append(w.first, strings.TrimSpace(string(line)))
	}
	return len(line), nil
}

func (w *warnings) lines() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.first)
}

func (w *warnings) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelWarn}))
}
