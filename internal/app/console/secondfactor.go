package console

import (
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

type secondFactorPage struct {
	passkeyPage
	Next, Draft string
	First       bool   // the person has no passkey, and adds one
	Obstacle    string // why they can neither use nor add one; empty if they can
}

// askForPasskey shows the second step of a sign-in. The browser keeps its secret, which opens nothing yet.
func (c *console) askForPasskey(v *visit, halfway string) error {
	account, challenge, err := c.Identity.Halfway(v.Context(), halfway)
	if err != nil {
		return err
	}
	page := secondFactorPage{Next: v.PostForm.Get("next"), Draft: v.PostForm.Get("draft"), First: len(account.Passkeys) == 0}
	page.passkeyPage, err = c.passkeyPage(account, challenge)
	if err != nil {
		return err
	}
	switch {
	case page.Origin == "":
		page.Obstacle = "A passkey needs a console with a host name, and this one has only a numeric address. Tell Holdpoint's operator."
	case page.First:
		page.Obstacle, _ = c.identityRefusal(identity.MayEnrol(account))
	case len(c.passkeys(account)) == 0:
		page.Obstacle = "Your passkeys were made for " + account.Passkeys[0].Origin + ", and this console is now at " + page.Origin + "."
	}
	if err := c.Identity.SignOut(v.Context(), v.secret()); err != nil { // whoever had the browser before
		return err
	}
	v.setSecret(halfway)
	return c.render(v, http.StatusOK, "second-factor", page)
}

func (c *console) signInWithPasskey(v *visit) error {
	secret, err := c.secondFactor(v)
	if errors.Is(err, identity.ErrInvalid) {
		err = identity.Refusal("the time for the passkey has passed, so start again")
	}
	return c.finishSignIn(v, v.onward(), secret, err)
}

// secondFactor takes the answer of a passkey, or of a new one, and returns the secret of a whole sign-in.
func (c *console) secondFactor(v *visit) (string, error) {
	var answer identity.NewPasskey
	var assertion evidence.Assertion
	switch {
	case json.Unmarshal([]byte(v.PostForm.Get("answer")), &answer) == nil:
		return c.Identity.FinishWithFirstPasskey(v.Context(), v.secret(), c.passkeyOrigin(), v.PostForm.Get("name"), answer)
	case json.Unmarshal([]byte(v.PostForm.Get("assertion")), &assertion) == nil:
		return c.Identity.FinishWithPasskey(v.Context(), v.secret(), &assertion)
	}
	return "", identity.ErrPasskey
}

type codePage struct{ Code, Life string }

// showCode shows a code with which a terminal signs in. No other page has it.
func (c *console) showCode(v *visit) error {
	code, err := c.Identity.IssueCode(v.Context(), v.secret())
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "code", codePage{code, prose.Span(identity.StepLife)})
}
