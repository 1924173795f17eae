// Package console serves the pages on which people read calls and sign them. The pages are
// ordinary links and forms, which a script keeps up to date and which work without it.
//
// Text from an agent, a tool or a person reaches a page only through the template functions text
// and line, which mask its credentials and mark its hidden characters.
package console

import (
	"cmp"
	"context"
	"embed"
	"log/slog"
	"net/http"
	"path"

	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/store"
)

//go:embed static
var static embed.FS

// Go would ask the host for these. On Windows any installed program can change the answer, and a
// browser refuses a style or a script of the wrong type.
var staticTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", staticTypes[path.Ext(r.URL.Path)])
	http.FileServerFS(static).ServeHTTP(w, r)
}

// Config is what the console needs.
type Config struct {
	Store    *store.Store
	Gate     *gate.Gate
	Identity *identity.Service
	Provider *identity.Provider // nil if there is none
	Packs    *download.Packs    // shared with the API; nil means its own
	URL      string             // where people reach the console
	Logger   *slog.Logger       // nil means slog.Default()
	Banner   string             // a notice for the top of every page; may be empty
	ProxyURL string             // where this replica serves the proxy; empty if it does not

	// PolicyFile is the path of this host's policy. It is empty if there is none.
	PolicyFile string

	// Instruct sends a session a user's message, or an interrupt if the message is empty.
	Instruct func(ctx context.Context, user, session, message string) error
}

type console struct {
	Config
	routes  *http.ServeMux
	replays lastReplay
}

// New returns the console. It expects to be served at the root of its host.
func New(config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.Packs = cmp.Or(config.Packs, &download.Packs{Store: config.Store})
	mux := http.NewServeMux()
	c := &console{Config: config, routes: mux}

	mux.HandleFunc("GET /static/{file}", serveStatic)
	c.accessRoutes(mux)
	c.dashboardRoutes(mux)
	c.documentRoutes(mux)
	c.retentionRoutes(mux)

	mux.Handle("GET /{$}", c.private(c.queue))
	mux.Handle("GET /next", c.private(c.nextCall))
	mux.Handle("GET /calls", c.private(c.calls))
	mux.Handle("GET /calls/{session}/{id}", c.private(c.call))
	mux.Handle("GET /calls/{session}/{id}/json", c.private(c.downloadCall))
	mux.Handle("POST /calls/{session}/{id}/owner", c.operating(c.ownCall))
	mux.Handle("GET /calls/{session}/{id}/notes", c.private(c.note))
	mux.Handle("GET /people/{user}/signatures", c.private(c.signatures))
	mux.Handle("GET /records", c.private(c.records))
	mux.Handle("GET /records/{key}", c.private(c.recordHistory))
	mux.Handle("GET /sessions", c.private(c.sessions))
	mux.Handle("GET /sessions/{session}", c.private(c.session))
	mux.Handle("POST /sessions/{session}/interrupt", c.operating(c.interrupt))
	mux.Handle("POST /sessions/{session}/messages", c.operating(c.message))
	mux.Handle("GET /exceptions", c.private(c.exceptions))
	mux.Handle("GET /exceptions/together", c.private(c.together))
	mux.Handle("GET /exceptions/{id}", c.private(c.exception))
	mux.Handle("POST /exceptions/{id}/owner", c.operating(c.ownException))
	mux.Handle("GET /stops", c.private(c.stops))
	mux.Handle("POST /stops", c.operating(c.putStop))
	mux.Handle("GET /stops/{entry}", c.private(c.stop))
	mux.Handle("GET /policy", c.private(c.policy))
	mux.Handle("POST /policy", c.operating(c.propose))
	mux.Handle("GET /policy/proposal", c.private(c.proposal))
	mux.Handle("GET /policy/{entry}", c.private(c.change))
	mux.Handle("GET /policy/{entry}/yaml", c.private(c.downloadPolicy))
	mux.Handle("GET /export", c.private(c.exportForm))
	mux.Handle("POST /export", c.private(c.export))
	mux.Handle("GET /frame", c.private(c.frame))
	mux.Handle("GET /agents", c.private(c.agents))
	mux.Handle("GET /agents/{hash}", c.private(c.agent))
	mux.Handle("GET /applications", c.private(c.applications))
	mux.Handle("/", c.public(func(*visit) error { return store.ErrNotFound }))

	crossOrigin := http.NewCrossOriginProtection()
	crossOrigin.SetDenyHandler(c.public(func(*visit) error {
		return problem{http.StatusForbidden, "Form refused", "The form was sent from another site, so nothing was done."}
	}))
	return withHeaders(crossOrigin.Handler(mux))
}

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("Cache-Control", "no-store")
		h.Set("Referrer-Policy", "same-origin") // no-referrer would blank the Origin of our own forms
		h.Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}
