package console

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/identity"
)

// sign takes a signing form. The gate alone says what can be signed, whatever the page showed.
func (c *console) sign(v *visit) error {
	d := readDraft(v.PostForm)
	statement, err := c.Gate.Prepare(v.account.User, d.Statement)
	if err == nil && !strings.EqualFold(strings.TrimSpace(v.PostForm.Get("user")), v.account.User) {
		err = identity.ErrWrong
	}
	if err == nil {
		err = c.Identity.Authenticate(v.Context(), v.account.User, v.PostForm.Get("password"))
	}
	if err == nil {
		err = c.Gate.Sign(statement, evidence.Proof{Method: evidence.Password})
	}
	var refusal gate.Refusal
	switch {
	case err == nil || errors.Is(err, gate.ErrSigned):
		return v.redirect(d.Page)
	case errors.Is(err, identity.ErrWrong):
		return c.unsigned(v, http.StatusForbidden, d, "The user name or the password is wrong.")
	case errors.Is(err, identity.ErrLocked):
		return c.unsigned(v, http.StatusForbidden, d, fmt.Sprintf("After %d failed attempts your account is locked for %s.", identity.MaxFailures, span(identity.LockTime)))
	case errors.As(err, &refusal):
		return c.unsigned(v, http.StatusConflict, d, string(refusal))
	}
	return err
}
