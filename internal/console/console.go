// Package console serves the pages on which people read calls and sign them. The pages are
// ordinary links and forms, and run no script.
//
// Text from an agent, a tool or a person reaches a page only through the template functions text
// and line, which mark its hidden characters.
package console

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"log/slog"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/identity"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

//go:embed static
var static embed.FS

// Config is what the console needs.
type Config struct {
	Gate     *gate.Gate
	Identity *identity.Service
	Logger   *slog.Logger // nil means slog.Default()
	Banner   string       // a notice for the top of every page; may be empty
}

type console struct {
	Config
	store  *store.Store
	routes *http.ServeMux
}

// New returns the console. It expects to be served at the root of its host.
func New(config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	mux := http.NewServeMux()
	c := &console{Config: config, store: config.Gate.Store(), routes: mux}

	mux.Handle("GET /static/{file}", http.FileServerFS(static))
	mux.Handle("GET /signin", c.public(c.signInForm))
	mux.Handle("POST /signin", c.public(c.signIn))
	mux.Handle("POST /signout", c.public(c.signOut))
	mux.Handle("GET /invite/{token}", c.public(c.inviteForm))
	mux.Handle("POST /invite/{token}", c.public(c.accept))
	mux.Handle("POST /sign", c.private(c.sign))

	mux.Handle("GET /{$}", c.private(c.queue))
	mux.Handle("GET /calls", c.private(c.calls))
	mux.Handle("GET /calls/{session}/{id}", c.private(c.call))
	mux.Handle("GET /calls/{session}/{id}/json", c.private(c.download))
	mux.Handle("GET /exceptions", c.private(c.exceptions))
	mux.Handle("GET /exceptions/{id}", c.private(c.exception))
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
		v := &visit{Request: r, w: w}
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
		switch v.account, err = c.Identity.SignedIn(v.Context(), v.secret()); {
		case errors.Is(err, identity.ErrInvalid):
			return v.redirect(signInPath(v))
		case err != nil:
			return err
		}
		return serve(v)
	})
}

func (c *console) fail(v *visit, err error) {
	var p problem
	switch {
	case errors.As(err, &p):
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
