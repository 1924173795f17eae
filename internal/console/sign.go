package console

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/gate"
	"github.com/holdpoint/holdpoint/internal/identity"
)

// signingForm is what a person typed, and why it was turned down. It is empty on a fresh page.
type signingForm struct {
	evidence.Statement
	Refusal       gate.Refusal
	PasswordError string
}

// MaxReason is for the template.
func (signingForm) MaxReason() int { return gate.MaxReason }

// MaxMessage is for the template.
func (signingForm) MaxMessage() int { return gate.MaxMessage }

// sign takes a signing form. The gate alone says whether the call can be decided, whatever the
// page showed.
func (c *console) sign(v *visit) error {
	typed := func(name string) string { return strings.ReplaceAll(v.PostForm.Get(name), "\r\n", "\n") }
	verdict, _ := strconv.ParseInt(typed("verdict"), 10, 64) // 0 matches no verdict
	form := signingForm{Statement: evidence.Statement{
		Act:      evidence.ActDecide,
		Subject:  evidence.Subject{Session: v.PathValue("session"), Call: v.PathValue("id"), InputDigest: typed("input_digest"), Entry: verdict},
		Decision: typed("result"), Role: typed("role"), Reason: typed("reason"), Message: typed("message"),
	}}
	var statement []byte
	err := c.Identity.Authenticate(v.Context(), v.account.User, v.PostForm.Get("password"))
	if err == nil {
		statement, err = c.Gate.Prepare(v.account.User, form.Statement)
	}
	if err == nil {
		err = c.Gate.Sign(statement, evidence.Proof{Method: evidence.Password})
	}
	status := http.StatusForbidden
	switch {
	case err == nil:
		return v.redirect(callPath(form.Subject.Session, form.Subject.Call))
	case errors.Is(err, identity.ErrWrong):
		form.PasswordError = "The password is wrong, so nothing was signed."
	case errors.Is(err, identity.ErrLocked):
		form.PasswordError = fmt.Sprintf("Nothing was signed. After %d failed attempts your account is locked for %s.", identity.MaxFailures, span(identity.LockTime))
	case errors.As(err, &form.Refusal):
		status = http.StatusConflict
	default:
		return err
	}

	page, err := c.callPage(v)
	if err != nil {
		return err
	}
	// The page opens at the password, where a new verdict above would go unread.
	if form.PasswordError != "" && page.Authority.NoSigning != "" {
		form.Refusal = page.Authority.NoSigning
	} else if form.PasswordError != "" && form.Subject.Entry != page.Verdict.Seq {
		form.Refusal = "It has changed since you opened it. Read it once more, then sign."
	}
	page.Form = form
	return c.render(v, status, "call", page)
}
