package console

import (
	"encoding/base64"
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// signer serves a signing form to someone who is signed in. Anyone else is asked to sign in, and
// then finds the form as they left it.
func (c *console) signer(serve func(*visit, *draft) error) http.Handler {
	return c.public(func(v *visit) error { return c.withSigner(v, readDraft(v.PostForm), serve) })
}

func (c *console) withSigner(v *visit, d *draft, serve func(*visit, *draft) error) (err error) {
	err = c.identify(v, c.Identity.SignedIn)
	switch {
	case errors.Is(err, identity.ErrInvalid):
		ended := notice{warn, "Nothing was signed.", "Your sign-in had ended. Sign in, and you will find what you typed."}
		return c.showSignIn(v, http.StatusForbidden, d.afterSignIn(), ended)
	case err != nil:
		return err
	}
	return c.explainUnsigned(v, d, serve(v, d))
}

// explainUnsigned turns the reason why d was not signed into a page.
func (c *console) explainUnsigned(v *visit, d *draft, err error) error {
	var refusal authority.Refusal
	cause, refused := c.identityRefusal(err)
	switch {
	case errors.Is(err, gate.ErrSigned):
		return v.redirect(d.Page)
	case refused:
		return c.showUnsigned(v, http.StatusForbidden, d, cause)
	case errors.As(err, &refusal):
		return c.showUnsigned(v, http.StatusConflict, d, string(refusal))
	}
	return err
}

// sign takes a signing form. The gate alone says what can be signed, whatever the page showed.
func (c *console) sign(v *visit, d *draft) error {
	if v.PostForm.Has("assertion") {
		return c.signWithPasskey(v, d)
	}
	statement, err := c.Gate.Prepare(v.account.User, d.Statement)
	if err != nil {
		return err
	}
	if v.account.External() {
		return c.toProvider(v, identity.Login{User: v.account.User, Statement: statement, Form: d.form})
	}
	if err := c.authenticate(v); err != nil {
		return err
	}
	return c.recordSignature(v, d, statement, evidence.Proof{Method: evidence.Password})
}

// authenticate checks the user name and the password that a signed-in person has typed.
func (c *console) authenticate(v *visit) error {
	return c.Identity.Authenticate(v.Context(), v.account.User, v.PostForm.Get("user"), v.PostForm.Get("password"))
}

func (c *console) recordSignature(v *visit, d *draft, statement []byte, proof evidence.Proof) error {
	if err := c.Gate.Sign(statement, proof); err != nil {
		return err
	}
	return v.redirect(d.Page)
}

// challenge gives the page's script the statement that a form stands for. A passkey signs its digest.
func (c *console) challenge(v *visit, d *draft) error {
	statement, err := c.Gate.Prepare(v.account.User, d.Statement)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	return json.MarshalWrite(v.w, map[string]any{"statement": statement, "keys": c.passkeys(v.account)})
}

func (c *console) signWithPasskey(v *visit, d *draft) error {
	var assertion evidence.Assertion
	statement, err := base64.StdEncoding.DecodeString(v.PostForm.Get("statement"))
	if err != nil || json.Unmarshal([]byte(v.PostForm.Get("assertion")), &assertion) != nil {
		return identity.ErrPasskey
	}
	err = c.Identity.AuthenticatePasskey(v.account.User, statement, &assertion)
	if errors.Is(err, identity.ErrUnvouched) {
		return c.askProvider(v)
	}
	if err != nil {
		return err
	}
	return c.recordSignature(v, d, statement, evidence.Proof{Method: evidence.Passkey, Assertion: &assertion})
}
