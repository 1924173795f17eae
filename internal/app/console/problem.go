package console

import (
	"context"
	"errors"
	"net/http"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// problem is an error with a page of its own.
type problem struct {
	Status      int
	Title, Text string
}

func (p problem) Error() string { return p.Text }

// changedNothing reports whether a form that ended in p is known to have done none of its act.
func (p problem) changedNothing() bool {
	return p.Status >= http.StatusBadRequest && p.Status != http.StatusInternalServerError && p.Status != http.StatusBadGateway
}

func (c *console) fail(v *visit, err error) {
	p := c.problemOf(v, err)
	if p.Status == http.StatusInternalServerError {
		v.account = nil // the navigation needs the store, which may be what failed
	}
	if errors.Is(err, store.ErrNotFound) && !v.reach().Everything {
		p.Text = "There is nothing at this address in the workflows to which your roles are limited."
	}
	if err := c.render(v, p.Status, "problem", p); err != nil {
		http.Error(v.w, p.Text, p.Status)
	}
}

// problemOf returns what the visitor is told of an error. If that is not the cause, it logs the cause.
func (c *console) problemOf(v *visit, err error) problem {
	if undelivered, ok := errors.AsType[authority.Undelivered](err); ok {
		return problem{http.StatusBadGateway, "The platform did not confirm it", undelivered.Error()}
	}
	if p, ok := asRefusal(err); ok {
		return p
	}
	if cause, ok := c.identityRefusal(err); ok {
		return problem{http.StatusForbidden, "That did not succeed", cause}
	}
	switch {
	case errors.Is(err, store.ErrNotFound) && v.Method == http.MethodPost:
		return problem{http.StatusNotFound, "Not found", "Holdpoint has nothing with that name or id."}
	case errors.Is(err, store.ErrNotFound):
		return problem{http.StatusNotFound, "Not found", "There is nothing at this address."}
	case !errors.Is(err, context.Canceled):
		c.Logger.Error("a console page failed", "page", v.Pattern, "error", err) // the path could hold an invite's token
	}
	return problem{http.StatusInternalServerError, "Something went wrong",
		"The server's log has the cause. If you sent a form, check what came of it before you send it again."}
}

// asRefusal returns the page for an error that is in words for the visitor.
func asRefusal(err error) (p problem, ok bool) {
	if refusal, ok := errors.AsType[problem](err); ok {
		return refusal, true
	}
	if refusal, ok := errors.AsType[authority.Refusal](err); ok {
		return problem{http.StatusConflict, "That did not succeed", string(refusal)}, true
	}
	return problem{}, false
}

// identityRefusal returns one of identity's refusals as a sentence.
func (c *console) identityRefusal(err error) (cause string, ok bool) {
	var refusal identity.Refusal
	if !errors.As(err, &refusal) {
		return "", false
	}
	if errors.Is(err, identity.ErrProvider) {
		c.Logger.Warn("a login failed", "error", err)
	}
	return sentence(string(refusal)), true
}
