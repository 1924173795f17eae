package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/metrics"
	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

const defaultURL = "http://localhost:8420"

type serveCommand struct {
	watchFlags
	workspaceFlag
	Listen    string `env:"HOLDPOINT_LISTEN" default:"127.0.0.1:8420" placeholder:"ADDR" help:"@listen"`
	PublicURL string `env:"HOLDPOINT_PUBLIC_URL" placeholder:"URL" help:"@public_url"`

	TLSCert     string `name:"tls-cert" env:"HOLDPOINT_TLS_CERT" placeholder:"FILE" help:"@tls_cert"`
	TLSKey      string `name:"tls-key" env:"HOLDPOINT_TLS_KEY" placeholder:"FILE" help:"Its private key, in PEM."`
	BehindProxy bool   `env:"HOLDPOINT_BEHIND_PROXY" help:"A proxy ends TLS, and adds each client's address to X-Forwarded-For."`

	ProxyListen   string `env:"HOLDPOINT_PROXY_LISTEN" placeholder:"ADDR" help:"Serve the applications' proxy here. It is off by default."`
	GatewayListen string `env:"HOLDPOINT_GATEWAY_LISTEN" placeholder:"ADDR" help:"Serve the gateway for MCP here. It is off by default."`

	MetricsListen string        `env:"HOLDPOINT_METRICS_LISTEN" placeholder:"ADDR" help:"@metrics_listen"`
	ShutdownDelay time.Duration `env:"HOLDPOINT_SHUTDOWN_DELAY" placeholder:"DURATION" help:"@shutdown_delay"`
	logFlags

	OIDC providerFlags `embed:"" prefix:"oidc-" envprefix:"HOLDPOINT_OIDC_" group:"Identity provider"`

	notifyFlags     `group:"Notices"`
	checkpointFlags `group:"Checkpoints"`
}

type providerFlags struct {
	Issuer      string   `env:"ISSUER" placeholder:"URL" help:"@oidc_issuer"`
	ClientID    string   `env:"CLIENT_ID" placeholder:"ID" help:"Holdpoint's client id there."`
	Group       []string `env:"GROUPS" sep:";" placeholder:"GROUP=ROLE[:WORKFLOW]" help:"@oidc_group"`
	GroupsClaim string   `env:"GROUPS_CLAIM" placeholder:"NAME" help:"@oidc_claim"`
	MailDomain  []string `env:"MAIL_DOMAIN" placeholder:"DOMAIN" help:"Send mail to unverified addresses in this domain, and to no others."`
	ACR         []string `name:"acr" env:"ACR" placeholder:"VALUE" help:"@oidc_acr"`
	AMR         []string `name:"amr" env:"AMR" placeholder:"VALUE" help:"@oidc_amr"`

	RequesterAudience []string `env:"REQUESTER_AUDIENCE" placeholder:"ID" help:"An application's client id, to accept its ID tokens."`
}

func (f providerFlags) config() (config identity.ProviderConfig, err error) {
	config = identity.ProviderConfig{
		Issuer: f.Issuer, ClientID: f.ClientID, Groups: f.Group, GroupsClaim: f.GroupsClaim, ACR: f.ACR, AMR: f.AMR,
		RequesterAudiences: f.RequesterAudience, MailDomains: f.MailDomain,
	}
	config.ClientSecret, err = secret.FromEnv("HOLDPOINT_OIDC_CLIENT_SECRET") // no flag, since anyone on the host can read those
	if err != nil {
		return identity.ProviderConfig{}, err
	}
	if f.Issuer != "" {
		_, err := new(identity.Service).Provider(config, "") // which checks the configuration
		return config, err
	}
	if f.ClientID != "" || len(f.Group)+len(f.ACR)+len(f.AMR)+len(f.RequesterAudience)+len(f.MailDomain) > 0 {
		return config, errors.New("the other --oidc flags need --oidc-issuer")
	}
	return config, nil
}

func (c *serveCommand) Run(ctx context.Context) error {
	spareMemory(45) // answers wait on the store's one writer, so a core is there to spare
	return c.withLogger(func(log *slog.Logger) error { return c.serve(ctx, log) })
}

// settings returns what the flags say of the server, or the first fault in them. It connects to nothing.
func (c *serveCommand) settings() (config server.Config, err error) {
	config.ShutdownDelay, config.PolicyPath = c.ShutdownDelay, c.Policy
	config.Monitoring.Listen = c.MetricsListen
	config.Address = server.Address{
		Listen: c.Listen, PublicURL: c.PublicURL, TLSCert: c.TLSCert, TLSKey: c.TLSKey, BehindProxy: c.BehindProxy,
		ProxyListen: c.ProxyListen, GatewayListen: c.GatewayListen,
	}
	if err := config.Check(); err != nil {
		return config, err
	}
	config.Provider, err = c.OIDC.config()
	if err != nil {
		return config, err
	}
	config.Channels, err = c.channels()
	if err != nil {
		return config, err
	}
	config.Checkpoints, err = c.schedule(config.Channels)
	return config, err
}

func (c *serveCommand) serve(ctx context.Context, log *slog.Logger) error {
	settings, err := c.settings()
	if err != nil {
		return err
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return c.withNodeConfig(ctx, log, func(config node.Config) error {
		config.PinWorkspace = c.PinWorkspace
		settings.Config = config
		before, err := readInForce(ctx, config.Store)
		if err != nil {
			return err
		}
		entries, err := config.Store.Size(ctx)
		if err != nil {
			return err
		}
		settings.Monitoring.Metrics = func(n *node.Node) http.Handler { return metrics.Handler(n, entries, log) }
		s, err := server.Start(ctx, settings)
		if err != nil {
			return err
		}
		log.Info("serving", "url", s.URL, "observing", c.Observe)
		if s.ProxyURL != "" {
			log.Info("serving the proxy", "proxy", s.ProxyURL)
		}
		if s.GatewayURL != "" {
			log.Info("serving the gateway", "gateway", s.GatewayURL)
		}
		c.logInForce(ctx, s.Node, before, log)
		go c.reload(ctx, hangups, s.Node, log)
		return s.Run(ctx)
	})
}

// reload reads the policy again on each hangup. It does not watch the file: a half-saved policy
// can be a valid one that lacks its last deny rule.
func (c *serveCommand) reload(ctx context.Context, hangups <-chan os.Signal, n *node.Node, log *slog.Logger) {
	for range hangups {
		if c.Policy == "" {
			log.Warn("there is no --policy to reload")
			continue
		}
		if err := c.reloadOnce(ctx, n, log); err != nil {
			log.Error("the policy was not reloaded; the one before stays in force", "error", err)
		}
	}
}

func (c *serveCommand) reloadOnce(ctx context.Context, n *node.Node, log *slog.Logger) error {
	before, err := readInForce(ctx, n.Store)
	if err != nil {
		return err
	}
	p, err := c.readPolicy(log)
	if err != nil {
		return err
	}
	if err := n.Load(p); err != nil {
		return err
	}
	c.logInForce(ctx, n, before, log)
	return nil
}
