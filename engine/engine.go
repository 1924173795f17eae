// Package engine runs Holdpoint inside your own Go program: the store, the rules and the console.
// An [Engine] is a gate for the Wrap and Guard of package holdpoint.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Config is what an [Engine] runs with. Only Data is required.
type Config struct {
	Data     string // the folder with the signing key and the SQLite file, created on first use
	Database string // a postgres:// URL, to keep the evidence there and not in SQLite

	Policy  string // the text of a policy file; if it is empty, the store's stays in force
	Rules   []Rule // written in Go
	Observe bool   // send and grant nothing, and record what the rules would have done

	// RetiredRules names the rules in force that Rules leaves out on purpose. If one is in neither, Open fails.
	RetiredRules []string

	Platform  string // "anthropic", "aws" or "google-cloud"; empty means HOLDPOINT_PLATFORM, or else "anthropic"
	Workspace string // for a cloud, or a key that spans several; empty means the cloud's variable, or ANTHROPIC_WORKSPACE_ID

	Client          []option.RequestOption // for the SDK, on top of its environment variables
	ReadsPerMinute  int                    // of the platform; 0 means 600
	WritesPerMinute int                    // to the platform; 0 means 300, or a quarter of ReadsPerMinute if that is more

	URL         string // where people reach [Engine.Handler], such as https://holdpoint.example.org
	BehindProxy bool   // a proxy adds each client's address to X-Forwarded-For

	Logger *slog.Logger // nil means [slog.Default]
}

// Engine is Holdpoint inside your own process. It is a holdpoint.Gate, and safe for concurrent use.
//
// It reads only what it is pointed at: the workspace by [Engine.Run], or a session by
// [Engine.Watch], [Engine.Poll], a webhook or a wrapped tool. For as long as it is open it also
// delivers what people decide, expires reviews and enforces emergency stops.
type Engine struct {
	server *server.Server
	life   context.Context // its cause says why the engine has stopped
	close  func() error
}

// ErrClosed is returned by an [Engine] that is not open.
var ErrClosed = errors.New("the Holdpoint engine is not open")

// timeScale shortens the watcher's intervals in tests.
var timeScale int

// Open starts an engine, which runs until [Engine.Close]; ctx bounds only the opening. It fails on
// a broken policy, on credentials that are of no use or of another workspace than the store's, and
// if another process answers calls for the same store.
func Open(ctx context.Context, c Config) (*Engine, error) {
	config, err := c.serverConfig()
	if err != nil {
		return nil, err
	}
	config.Platform, err = platform.Connect(ctx, platform.Choice{Platform: c.Platform, Workspace: c.Workspace}, c.Client...)
	if err != nil {
		return nil, err
	}
	config.Store, err = store.Open(ctx, store.Config{Dir: c.Data, Database: c.Database})
	if err != nil {
		return nil, err
	}
	if config.Store.Begun() {
		config.Logger.Warn("began a new store, with no accounts, stops or earlier policy", "data", c.Data, "database", config.Store.Place())
	}
	s, err := server.Embed(ctx, config)
	if err != nil {
		return nil, errors.Join(err, config.Store.Close())
	}

	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() {
		err := s.Run(life)
		if err != nil {
			config.Logger.Error("the Holdpoint engine has stopped", "error", err)
		}
		end(errors.Join(ErrClosed, err))
		stopped <- err
	}()
	return &Engine{server: s, life: life, close: sync.OnceValue(func() error {
		end(ErrClosed)
		return errors.Join(<-stopped, config.Store.Close())
	})}, nil
}

// serverConfig checks c before anything is created.
func (c Config) serverConfig() (config server.Config, err error) {
	config.Address = server.Address{PublicURL: c.URL, BehindProxy: c.BehindProxy}
	config.Logger = secret.Logger(cmp.Or(c.Logger, slog.Default()))
	config.Policy = policy.None()
	config.Observe = c.Observe
	config.RetiredRules = c.RetiredRules
	config.Watch = watch.Limits{ReadsPerMinute: c.ReadsPerMinute, WritesPerMinute: c.WritesPerMinute, TimeScale: timeScale}
	switch {
	case c.Data == "":
		return config, errors.New("set Config.Data to a folder for the signing key and the evidence")
	case c.ReadsPerMinute != 0 && c.ReadsPerMinute < 10:
		return config, errors.New("set Config.ReadsPerMinute to at least 10")
	case c.WritesPerMinute != 0 && c.WritesPerMinute < 10:
		return config, errors.New("set Config.WritesPerMinute to at least 10")
	}
	if _, err := config.Origin(); err != nil {
		return config, errors.New("set Config.URL to https, a host and no path, such as https://holdpoint.example.org; " +
			"http is for localhost only")
	}
	if c.Policy != "" {
		config.Policy, err = policy.Parse("Config.Policy", []byte(c.Policy))
		if err != nil {
			return config, err
		}
	}
	for _, warning := range config.Policy.Warnings() {
		config.Logger.Warn(warning)
	}
	config.GoRules, err = goRules(c.Rules)
	return config, err
}

// Close stops the engine and closes its store. What has been decided and not yet delivered is
// delivered by the next engine on that store.
func (e *Engine) Close() error {
	if e == nil || e.server == nil {
		return nil
	}
	return e.close()
}

func (e *Engine) checkOpen() error {
	if e == nil || e.server == nil {
		return ErrClosed
	}
	return context.Cause(e.life)
}

// untilClosed calls do with a context that also ends when the engine does.
func (e *Engine) untilClosed(ctx context.Context, do func(context.Context) error) error {
	if err := e.checkOpen(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(e.life, func() { cancel(context.Cause(e.life)) })()
	return do(ctx)
}

// Run records and answers the whole workspace, as holdpoint serve does. It returns nil when ctx
// ends, and an error if the engine stops first.
func (e *Engine) Run(ctx context.Context) error {
	return e.untilClosed(ctx, func(bound context.Context) error {
		err := e.server.Watcher.Local().Discover(bound)
		if err != nil || ctx.Err() != nil {
			return err
		}
		return context.Cause(bound)
	})
}

// Handler serves the console, the API under /api/v1/ and the webhook at /webhooks/anthropic.
// It must be mounted at the root of Config.URL's host: its links and cookies take no prefix.
func (e *Engine) Handler() http.Handler {
	return e.whileOpen(func(w http.ResponseWriter, r *http.Request) {
		if e.server.URL == "" {
			http.Error(w, errNoURL.Error(), http.StatusServiceUnavailable)
			return
		}
		e.server.Handler.ServeHTTP(w, r)
	})
}

// Webhook takes the platform's webhooks, at any path. Each verified one has its session read and
// answered. The key is the SDK's: ANTHROPIC_WEBHOOK_SIGNING_KEY, or an option in Config.Client.
func (e *Engine) Webhook() http.Handler {
	return e.whileOpen(func(w http.ResponseWriter, r *http.Request) { e.server.Watcher.Webhook(w, r) })
}

func (e *Engine) whileOpen(serve http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if e.checkOpen() != nil {
			http.Error(w, ErrClosed.Error(), http.StatusServiceUnavailable)
			return
		}
		serve(w, r)
	})
}

var errNoURL = errors.New("the console needs Config.URL, the address at which people reach it")

// Invite creates a person's account, and returns the one-time link with which they set their
// password. Without roles they are a reviewer. It fails if the account exists.
func (e *Engine) Invite(user, name string, roles ...string) (link string, err error) {
	if err := e.checkOpen(); err != nil {
		return "", err
	}
	if e.server.URL == "" {
		return "", errNoURL
	}
	token, err := identity.New(e.server.Store).Invite(user, name, roles)
	if err != nil {
		return "", err
	}
	return e.server.URL + console.InvitePath(token), nil
}
