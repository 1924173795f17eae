// Package gateway stands between the platform and the MCP servers of systems of record, so that only
// Holdpoint has their credentials. It is described in docs/reference/gateway.md.
//
// It is a worker that claims MCP calls. A tools/call is forwarded only under a grant that is on
// record, and is never sent again. All else is relayed.
package gateway

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Config is what a gateway works with.
type Config struct {
	Store    store.Reader
	Gate     *gate.Gate
	Identity *identity.Service
	Watcher  *watch.Relay
	Logger   *slog.Logger
	Patience time.Duration // for a request's call to show; 0 means 8 s
}

// Gateway is the handler that the platform takes for each system's MCP server.
type Gateway struct {
	Config
	routes   *http.ServeMux
	inUse    *identity.InUse
	searches *rate.Limiter // of the sessions at work, for a call that has not shown
	warnings *rate.Limiter // of refusals, which anyone can cause

	closing context.Context
	close   context.CancelFunc
	work    sync.WaitGroup
}

// New returns a gateway.
func New(config Config) *Gateway {
	g := &Gateway{Config: config, routes: http.NewServeMux(), searches: rate.NewLimiter(rate.Every(searchEvery), searchBurst)}
	g.warnings = rate.NewLimiter(rate.Every(time.Minute), 5)
	g.closing, g.close = context.WithCancel(context.Background())
	g.inUse = g.Identity.InUse(func(write func() error) { g.work.Go(func() { g.logFailure(write()) }) })
	g.routes.HandleFunc("/mcp/{system}", g.serve)
	g.routes.HandleFunc("/mcp/{system}/{$}", g.serve)
	g.routes.HandleFunc("GET "+grant.KeysPath, g.ServeKeys)
	g.routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeRefusal(w, nil, refuse(http.StatusNotFound, "This is Holdpoint's gateway. A system's MCP server is at /mcp/NAME."))
	})
	return g
}

// ServeHTTP serves one request of the platform, or of a system that wants the public keys.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.routes.ServeHTTP(w, r) }

// ServeElsewhere answers an agent that has been given the console's address by mistake.
func (g *Gateway) ServeElsewhere(w http.ResponseWriter, _ *http.Request) {
	writeRefusal(w, nil, refuse(http.StatusNotFound, "This is Holdpoint's console. Give the agent the address of its --gateway-listen."))
}

// ServeKeys serves the keys with which a system checks a grant. They are public.
func (g *Gateway) ServeKeys(w http.ResponseWriter, r *http.Request) {
	keys, err := g.Gate.GrantKeys(r.Context())
	if err != nil {
		writeRefusal(w, nil, g.refusalFor(r.Context(), err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-cache")
	_, _ = w.Write(mcpwire.Encode(keys)) // a client that has gone needs no answer
}

// Close cuts off the calls under way, and returns once what came of each is on record.
func (g *Gateway) Close() {
	g.close()
	g.work.Wait()
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	g.work.Add(1)
	defer g.work.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	x := &exchange{Gateway: g, ctx: ctx, w: w, in: r}
	end, err := x.authenticate(cancel)
	if err == nil {
		defer end()
		err = x.run()
	}
	if err != nil && !x.streaming {
		refused := g.refusalFor(ctx, err)
		g.warnOf(refused)
		writeRefusal(w, x.message.ID, refused)
	}
}

func (g *Gateway) logFailure(err error) {
	if err != nil {
		g.Logger.Error("the store failed, during a request at the gateway", "error", err)
	}
}
