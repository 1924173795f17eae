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
	"errors"
	"io"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"sync/atomic"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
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
	URL      string             // where people reach the console
	Logger   *slog.Logger       // nil means slog.Default()
	Banner   string             // a notice for the top of every page; may be empty

	// Instruct sends a session a user's message, or an interrupt if the message is empty.
	Instruct func(ctx context.Context, user, session, message string) error
}

type console struct {
	Config
	routes  *http.ServeMux
	replays lastReplay
	exports atomic.Int32 // in progress
}

// New returns the console. It expects to be served at the root of its host.
func New(config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	mux := http.NewServeMux()
	c := &console{Config: config, routes: mux}

	mux.HandleFunc("GET /static/{file}", serveStatic)
	c.accessRoutes(mux)
	c.dashboardRoutes(mux)
	c.signoffRoutes(mux)
	c.retentionRoutes(mux)

	mux.Handle("GET /{$}", c.private(c.queue))
	mux.Handle("GET /calls", c.private(c.calls))
	mux.Handle("GET /calls/{session}/{id}", c.private(c.call))
	mux.Handle("GET /calls/{session}/{id}/json", c.private(c.download))
	mux.Handle("POST /calls/{session}/{id}/owner", c.working(c.ownCall))
	mux.Handle("GET /calls/{session}/{id}/notes", c.private(c.note))
	mux.Handle("GET /records", c.private(c.records))
	mux.Handle("GET /records/{key}", c.private(c.recordHistory))
	mux.Handle("GET /sessions", c.private(c.sessions))
	mux.Handle("GET /sessions/{session}", c.private(c.session))
	mux.Handle("POST /sessions/{session}/interrupt", c.working(c.interrupt))
	mux.Handle("GET /exceptions", c.private(c.exceptions))
	mux.Handle("GET /exceptions/{id}", c.private(c.exception))
	mux.Handle("POST /exceptions/{id}/owner", c.working(c.ownException))
	mux.Handle("GET /stops", c.private(c.stops))
	mux.Handle("POST /stops", c.working(c.putStop))
	mux.Handle("GET /stops/{entry}", c.private(c.stop))
	mux.Handle("GET /policy", c.private(c.policy))
	mux.Handle("POST /policy", c.working(c.propose))
	mux.Handle("GET /policy/proposal", c.private(c.proposal))
	mux.Handle("GET /policy/{entry}", c.private(c.change))
	mux.Handle("GET /export", c.private(c.exportForm))
	mux.Handle("POST /export", c.private(c.export))
	mux.Handle("GET /frame", c.private(c.frame))
	mux.Handle("GET /agents", c.private(c.agents))
	mux.Handle("GET /agents/{hash}", c.private(c.agent))
	mux.Handle("/", c.public(func(*visit) error { return store.ErrNotFound }))

	crossOrigin := http.NewCrossOriginProtection()
	crossOrigin.SetDenyHandler(c.public(func(*visit) error {
		return problem{http.StatusForbidden, "Form refused", "The form was sent from another site, so nothing was done."}
	}))
	return withHeaders(crossOrigin.Handler(mux))
}

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'")
		h.Set("Cache-Control", "no-store")
		h.Set("Referrer-Policy", "same-origin") // no-referrer would blank the Origin of our own forms
		h.Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

// visit is one request to a page.
type visit struct {
	*http.Request
	w       http.ResponseWriter
	account *service.Account // nil on a public page
	upload  io.ReadCloser    // the body, without the limit of a form
	secure  bool             // people reach the console by https
	decides bool             // the page is of a call that the visitor can sign now, and shows its input whole
}

func (v *visit) redirect(path string) error {
	http.Redirect(v.w, v.Request, path, http.StatusSeeOther)
	return nil
}

// problem is an error with a page of its own.
type problem struct {
	Status      int
	Title, Text string
}

func (p problem) Error() string { return p.Text }

// maxForm holds the longest reason, message and password in their longest encoding.
const maxForm = 128 << 10

// public serves a page to anyone.
func (c *console) public(serve func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, w: w, upload: r.Body, secure: strings.HasPrefix(c.URL, "https:")}
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		var tooLarge *http.MaxBytesError
		switch err := r.ParseForm(); {
		case errors.As(err, &tooLarge):
			c.fail(v, problem{http.StatusRequestEntityTooLarge, "Form too large", "Nothing was done. Go back and shorten what you typed."})
		case err != nil:
			c.fail(v, problem{http.StatusBadRequest, "Request not understood", "The address or the form is malformed, so nothing was done."})
		default:
			if err := serve(v); err != nil {
				c.fail(v, err)
			}
		}
	})
}

// private serves a page to people who are signed in, and sends others to sign in first.
func (c *console) private(serve func(*visit) error) http.Handler {
	return c.public(func(v *visit) (err error) {
		signedIn := c.Identity.SignedIn
		if v.refreshing() {
			signedIn = c.Identity.Peek
		}
		switch v.account, err = signedIn(v.Context(), v.secret()); {
		case errors.Is(err, identity.ErrInvalid) && v.refreshing():
			return problem{http.StatusUnauthorized, "Not signed in", "Your sign-in has ended."}
		case errors.Is(err, identity.ErrInvalid):
			return v.redirect(signInPath(v))
		case err != nil:
			return err
		}
		return serve(v)
	})
}

// working is private for the forms of people who take part in the work. The gate checks again.
func (c *console) working(serve func(*visit) error) http.Handler {
	return c.private(func(v *visit) error {
		if !authority.CanOperate(v.account, c.Store.Now()) {
			return problem{http.StatusForbidden, "Not allowed", "Your account only reads, so nothing was done."}
		}
		return serve(v)
	})
}

func (c *console) fail(v *visit, err error) {
	var p problem
	var refusal authority.Refusal
	switch {
	case errors.As(err, &p):
	case errors.As(err, &refusal):
		p = problem{http.StatusConflict, "That did not succeed", string(refusal)}
	case errors.Is(err, store.ErrNotFound):
		p = problem{http.StatusNotFound, "Not found", "There is nothing at this address."}
	default:
		if !errors.Is(err, context.Canceled) {
			c.Logger.Error("a console page failed", "page", v.Pattern, "error", err) // the path could hold an invite's token
		}
		v.account = nil // the navigation needs the store, which may be what failed
		p = problem{http.StatusInternalServerError, "Something went wrong",
			"The server's log has the cause. If you were signing, open the call again to see whether your signature was recorded."}
	}
	if err := c.render(v, p.Status, "problem", p); err != nil {
		http.Error(v.w, p.Text, p.Status)
	}
}
