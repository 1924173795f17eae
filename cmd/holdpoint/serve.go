package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/metrics"
	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/control/identity"
)

const defaultURL = "http://localhost:8420"

type serveCommand struct {
	watchFlags
	workspaceFlag
	Listen    string `env:"HOLDPOINT_LISTEN" default:"127.0.0.1:8420" placeholder:"ADDR" help:"The address to serve on. The default is 127.0.0.1:8420."`
	PublicURL string `env:"HOLDPOINT_PUBLIC_URL" placeholder:"URL" help:"Where people reach the console, if not on this machine. Links and passkeys are tied to it."`

	TLSCert     string `name:"tls-cert" env:"HOLDPOINT_TLS_CERT" placeholder:"FILE" help:"The certificate chain, in PEM, with which to speak TLS."`
	TLSKey      string `name:"tls-key" env:"HOLDPOINT_TLS_KEY" placeholder:"FILE" help:"Its private key, in PEM."`
	BehindProxy bool   `env:"HOLDPOINT_BEHIND_PROXY" help:"A proxy ends TLS, and adds each client's address to X-Forwarded-For."`

	MetricsListen string        `env:"HOLDPOINT_METRICS_LISTEN" placeholder:"ADDR" help:"A second address, for Prometheus metrics and probes. It asks for no credentials. The default is none."`
	ShutdownDelay time.Duration `env:"HOLDPOINT_SHUTDOWN_DELAY" placeholder:"DURATION" help:"How long to go on serving after SIGTERM, unready, so that a load balancer can notice. The default is 0s."`
	logFlags

	OIDC providerFlags `embed:"" prefix:"oidc-" envprefix:"HOLDPOINT_OIDC_" group:"Identity provider"`
	notifyFlags
	checkpointFlags
}

type workspaceFlag struct {
	PinWorkspace string `placeholder:"ID" help:"Tie a store that has no workspace yet to this one, although it lacks the store's sessions."`
}

type providerFlags struct {
	Issuer      string   `env:"ISSUER" placeholder:"URL" help:"An OpenID Connect provider at which people sign in. Put the client's secret in HOLDPOINT_OIDC_CLIENT_SECRET."`
	ClientID    string   `env:"CLIENT_ID" placeholder:"ID" help:"Holdpoint's client id there."`
	Group       []string `env:"GROUPS" sep:";" placeholder:"GROUP=ROLE[:WORKFLOW]" help:"What a group's members may do. Someone in no such group has no access."`
	GroupsClaim string   `env:"GROUPS_CLAIM" placeholder:"NAME" help:"The ID token's claim that lists groups. The default is groups."`
	ACR         []string `name:"acr" env:"ACR" placeholder:"VALUE" help:"Take a login as a signature only if its acr is one of these. It stays in force until it is replaced, or ended with the value any."`
	AMR         []string `name:"amr" env:"AMR" placeholder:"VALUE" help:"Take a login as a signature only if its amr has one of these, such as mfa. It stays in force as --oidc-acr does."`
}

func (f providerFlags) config() (identity.ProviderConfig, error) {
	config := identity.ProviderConfig{
		Issuer: f.Issuer, ClientID: f.ClientID, Groups: f.Group, GroupsClaim: f.GroupsClaim, ACR: f.ACR, AMR: f.AMR,
		ClientSecret: os.Getenv("HOLDPOINT_OIDC_CLIENT_SECRET"), // no flag, since anyone on the host can read those
	}
	if f.Issuer == "" && (f.ClientID != "" || len(f.Group)+len(f.ACR)+len(f.AMR) > 0) {
		return config, errors.New("the other --oidc flags need --oidc-issuer")
	}
	return config, nil
}

func (c *serveCommand) Run(ctx context.Context) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60) // answers wait on the store's one writer, so a core is there to spare for memory
	}
	return c.logged(func(log *slog.Logger) error { return c.serve(ctx, log) })
}

// settings returns what the flags say of the server, or the first fault in them. It connects to nothing.
func (c *serveCommand) settings() (config server.Config, err error) {
	config.ShutdownDelay, config.Monitoring.Listen = c.ShutdownDelay, c.MetricsListen
	config.Address = server.Address{Listen: c.Listen, PublicURL: c.PublicURL, TLSCert: c.TLSCert, TLSKey: c.TLSKey, BehindProxy: c.BehindProxy}
	if err = config.Check(); err == nil {
		config.Provider, err = c.OIDC.config()
	}
	if err == nil && config.Provider.Issuer != "" {
		_, err = new(identity.Service).Provider(config.Provider, "")
	}
	if err == nil {
		config.Channels, err = c.channels()
	}
	if err == nil {
		config.Checkpoints, err = c.schedule(config.Channels)
	}
	return config, err
}

func (c *serveCommand) serve(ctx context.Context, log *slog.Logger) error {
	settings, err := c.settings()
	if err != nil {
		return err
	}
	settings.Monitoring.Metrics = func(e *node.Node) http.Handler { return metrics.Handler(e, log) }
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return c.withEngine(ctx, log, func(config node.Config) error {
		config.PinWorkspace = c.PinWorkspace
		settings.Config = config
		before, err := readInForce(ctx, config.Store)
		if err != nil {
			return err
		}
		s, err := server.Start(ctx, settings)
		if err != nil {
			return err
		}
		log.Info("serving", "url", s.URL, "observing", c.Observe)
		logInForce(ctx, s.Node, before, log)
		go c.reload(ctx, hangups, s.Node, log)
		return s.Run(ctx)
	})
}

// reload reads the policy again on each hangup. It does not watch the file: a half-saved policy
// can be a valid one that lacks its last deny rule.
func (c *serveCommand) reload(ctx context.Context, hangups <-chan os.Signal, e *node.Node, log *slog.Logger) {
	for range hangups {
		if c.Policy == "" {
			log.Warn("there is no --policy to reload")
			continue
		}
		if err := c.reloadOnce(ctx, e, log); err != nil {
			log.Error("the policy was not reloaded; the one before stays in force", "error", err)
		}
	}
}

func (c *serveCommand) reloadOnce(ctx context.Context, e *node.Node, log *slog.Logger) error {
	before, err := readInForce(ctx, e.Store)
	if err != nil {
		return err
	}
	p, err := c.readPolicy(log)
	if err != nil {
		return err
	}
	if err := e.Load(p); err != nil {
		return err
	}
	logInForce(ctx, e, before, log)
	return nil
}
