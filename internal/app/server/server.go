// Package server serves the console, the API, the webhook, the proxy and the gateway beside a running node.
package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/source/gateway"
	"github.com/holdpoint/holdpoint/internal/source/proxy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Config is what a server runs with.
type Config struct {
	node.Config
	Address
	Provider    identity.ProviderConfig
	Channels    []notify.Channel
	Checkpoints publish.Schedule
	Banner      string // shown on every page
	PolicyPath  string // from which the policy was read, for the console to compare; may be empty

	Monitoring    Monitoring
	ShutdownDelay time.Duration // for which a server that is told to stop goes on serving, unready
	CallPatience  time.Duration // see gateway.Config
}

// Server is a started service.
type Server struct {
	*node.Node
	URL        string // empty if it is embedded and has no console
	Handler    http.Handler
	ProxyURL   string // by the address that it listens on; empty if the proxy is off
	GatewayURL string // likewise

	listener     net.Listener // nil if it is embedded
	monitor      net.Listener // nil unless Monitoring asks for one
	applications net.Listener // nil if the proxy is off
	connectors   net.Listener // nil if the gateway is off
	proxy        *proxy.Proxy
	gateway      *gateway.Gateway
	stopping     atomic.Bool
	notifier     *notify.Notifier
	config       Config
}

// urls holds, under the empty id, where the console was last served. Links for people begin with it.
const urls store.Notes[string] = "url"

// LastURL returns where the console on s was last served, or store.ErrNotFound.
func LastURL(ctx context.Context, s *store.Store) (string, error) {
	url, err := urls.Get(ctx, s.Reader, "")
	if err != nil {
		return "", err
	}
	return *url, nil
}

// Start listens and starts the node. The caller must go on to Run.
func Start(ctx context.Context, config Config) (_ *Server, err error) {
	s := &Server{}
	defer func() {
		if err != nil {
			s.closeListeners()
		}
	}()
	s.listener, s.URL, err = config.listen()
	if err != nil {
		return nil, err
	}
	s.monitor, err = config.Monitoring.listen()
	if err != nil {
		return nil, err
	}
	s.applications, s.ProxyURL, err = config.open(config.proxyDoor())
	if err != nil {
		return nil, err
	}
	s.connectors, s.GatewayURL, err = config.open(config.gatewayDoor())
	if err != nil {
		return nil, err
	}
	if err := s.assemble(ctx, config, node.Start); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) closeListeners() {
	for _, listener := range []net.Listener{s.listener, s.monitor, s.applications, s.connectors} {
		if listener != nil {
			listener.Close()
		}
	}
}

// Embed is Start for a program that serves Handler itself.
func Embed(ctx context.Context, config Config) (_ *Server, err error) {
	s := &Server{}
	s.URL, err = config.Origin()
	if err != nil {
		return nil, err
	}
	return s, s.assemble(ctx, config, node.Embed)
}

func (s *Server) assemble(ctx context.Context, config Config, start func(context.Context, node.Config) (*node.Node, error)) (err error) {
	defer config.Store.GiveUpAfter(ctx)()
	people := identity.New(config.Store)
	var provider *identity.Provider
	if config.Provider.Issuer != "" {
		provider, err = people.Provider(config.Provider, s.URL+console.CallbackPath)
		if err != nil {
			return err
		}
		if err := provider.RecordTerms(ctx); err != nil {
			return err
		}
	}
	s.Node, err = start(ctx, config.Config)
	if err != nil {
		return err
	}

	s.config = config
	s.notifier = notify.New(config.Store, config.Channels, s.URL, config.Logger)

	s.proxy = proxy.New(proxy.Config{
		Store: config.Store.Reader, Gate: s.Gate, Identity: people, Provider: provider,
		Platform: config.Platform, Watcher: s.Watcher, Logger: config.Logger,
	})
	s.gateway = gateway.New(gateway.Config{
		Store: config.Store.Reader, Gate: s.Gate, Identity: people, Watcher: s.Watcher, Logger: config.Logger,
		Patience: config.CallPatience,
	})

	packs := &download.Packs{Store: config.Store}
	mux := s.probes()
	mux.HandleFunc("/mcp/", s.gateway.ServeElsewhere)
	mux.HandleFunc("GET "+grant.KeysPath, s.gateway.ServeKeys)
	mux.HandleFunc("POST /webhooks/anthropic", s.Watcher.Webhook)
	mux.HandleFunc("/v1/", s.proxy.ServeElsewhere)
	mux.Handle("/api/v1/", api.New(api.Config{
		Gate: s.Gate, Identity: people, Instruct: s.Watcher.Instruct, Claim: s.Watcher.Claim,
		Packs: packs, URL: s.URL, Logger: config.Logger,
	}))
	mux.Handle("/", console.New(console.Config{
		Store: config.Store, Instruct: s.Watcher.Instruct, Gate: s.Gate, Identity: people, Provider: provider, Packs: packs,
		URL: s.URL, Logger: config.Logger, Banner: config.Banner, ProxyURL: s.ProxyURL, PolicyFile: config.PolicyPath,
	}))
	s.Handler = &guard{next: mux, https: strings.HasPrefix(s.URL, "https:"), viaProxy: config.BehindProxy, now: config.Store.Now}
	return nil
}

// readTime is how long a request may take to arrive.
const readTime = time.Minute

// shutdownGrace is how long requests in progress may take once the server stops.
const shutdownGrace = 3 * time.Second

// Run serves until ctx ends or a part fails. The node stops last, so that the requests in
// progress can finish.
func (s *Server) Run(ctx context.Context) error {
	duties := []node.Duty{s.notifier.Run, s.saveURL, s.keepIndexing, s.finishErasures, func(ctx context.Context) error {
		return s.config.Checkpoints.Run(ctx, s.config.Store, s.config.Logger)
	}}
	if s.listener == nil {
		defer s.config.Store.GiveUpAfter(ctx)()
		return s.Node.Run(ctx, duties...)
	}
	running, stopNode := context.WithCancel(context.WithoutCancel(ctx))
	defer s.config.Store.GiveUpAfter(running)()
	group, failed := errgroup.WithContext(running)
	group.Go(func() error {
		defer stopNode()
		return s.serve(ctx, failed)
	})
	group.Go(func() error { return s.Node.Run(running, duties...) })
	if s.monitor != nil {
		s.config.Logger.Info("serving metrics", "url", "http://"+s.monitor.Addr().String()+"/metrics")
		group.Go(func() error { return s.serveOn(failed, s.monitor, s.monitoring(), readTime) })
	}
	return group.Wait()
}

// serve serves people and programs until the shutdown delay has passed after stop, or failed ends.
func (s *Server) serve(stop, failed context.Context) error {
	open, shut := context.WithCancel(failed)
	defer shut()
	defer context.AfterFunc(stop, func() {
		s.stopping.Store(true)
		s.config.Logger.Info("stopping")
		clock.Sleep(open, s.config.ShutdownDelay)
		s.Watcher.Drain()
		shut()
	})()
	group, serving := errgroup.WithContext(open)
	group.Go(func() error { return s.serveOn(serving, s.listener, s.Handler, readTime) })
	if s.applications != nil {
		defer s.proxy.Wait()
		group.Go(func() error { return s.serveOn(serving, s.applications, s.proxy, 0) }) // a file takes as long as it takes
	}
	if s.connectors != nil {
		defer s.gateway.Close()
		group.Go(func() error { return s.serveOn(serving, s.connectors, s.gateway, 0) })
	}
	return group.Wait()
}

// serveOn serves until ctx ends, and lets the requests in progress finish.
func (s *Server) serveOn(ctx context.Context, listener net.Listener, handler http.Handler, readTimeout time.Duration) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: readTimeout, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(limited); err != nil {
		server.Close()
	}
	<-ended // by which the listener is closed
	return nil
}

func (s *Server) saveURL(context.Context) error {
	if s.URL == "" {
		return nil
	}
	if err := s.Gate.AsSender(func(tx *store.Tx) { urls.Put(tx, "", s.URL) }); err != nil {
		s.config.Logger.Error("the console's address was not saved", "error", err)
	}
	return nil
}

func (s *Server) keepIndexing(ctx context.Context) error {
	s.config.Store.KeepIndexing(ctx, s.config.Logger)
	return nil
}

// finishErasures goes on with any that the last leader left unfinished.
func (s *Server) finishErasures(ctx context.Context) error {
	if err := s.Gate.ResumeErasures(ctx); err != nil && ctx.Err() == nil {
		s.config.Logger.Warn(gate.UnfinishedErasure, "error", err)
	}
	return nil
}
