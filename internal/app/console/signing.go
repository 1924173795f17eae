package console

import (
	"crypto/rand"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// signingForm is the one form by which every act is signed. The template "signing" shows it.
type signingForm struct {
	authority.Authority
	Act    evidence.Act
	Page   string // where the signer comes back to
	Nonce  string
	Signer *service.Account
	Origin string // where the signer's passkeys work; empty if they have none

	Typed evidence.Statement // empty on a fresh form
	Cause string             // why the last try signed nothing
}

// signing returns the form for what the visitor may sign about one subject. A page may have several.
// r must be the reader from which the page shows that subject.
func (c *console) signing(v *visit, r store.Reader, act evidence.Act, subject evidence.Subject) (signingForm, error) {
	state, err := r.Service(v.Context())
	if err != nil {
		return signingForm{}, err
	}
	signer := authority.Signer{Account: v.account, Reader: r, State: state, Now: c.Store.Now()}
	a, err := signer.For(v.Context(), act, subject)
	if err != nil {
		return signingForm{}, err
	}
	form := signingForm{Authority: a, Act: act, Page: v.URL.RequestURI(), Nonce: rand.Text(), Signer: v.account}
	if len(c.passkeys(v.account)) > 0 {
		form.Origin = c.passkeyOrigin()
	}
	if d, ok := v.Context().Value(draftKey{}).(*draft); ok && d.Act == act {
		form.takeUp(d)
	}
	return form, nil
}

// takeUp fills in the form from a draft that was not signed, if the draft belongs in it.
func (f *signingForm) takeUp(d *draft) {
	switch {
	case len(f.Choices) == 0 && !d.shown:
		f.Cause = string(f.NoSigning)
	case len(f.Choices) == 0 || !d.about(f.Subject):
		return
	case d.Subject.Entry != f.Subject.Entry && d.cause != changed:
		f.Cause = d.cause + " " + changed
	default:
		f.Cause = d.cause
	}
	f.Typed, d.shown = d.Statement, true
}

const changed = "It has changed since you opened it. Read it once more, then sign."

// Denies reports whether the form can deny a call, which is when the agent is told something.
func (f signingForm) Denies() bool {
	return slices.ContainsFunc(f.Choices, func(c authority.Choice) bool { return c.Decision == evidence.Deny })
}

// AsksReference reports whether the form has a field for a record in another system.
func (f signingForm) AsksReference() bool {
	return f.NeedsReference() || authority.Acts[f.Act].AsksReference
}

// NeedsReference reports whether one of the choices cannot do without that field.
func (f signingForm) NeedsReference() bool {
	return slices.ContainsFunc(f.Choices, func(c authority.Choice) bool { return c.NeedsReference })
}

// NeedsRetest reports whether one of the choices must cite a retest.
func (f signingForm) NeedsRetest() bool {
	return slices.ContainsFunc(f.Choices, func(c authority.Choice) bool { return c.NeedsRetest })
}

// Label is a decision as the form offers it.
func (signingForm) Label(decision string) badge { return decisions[decision] }

// Limits holds the longest texts.
func (signingForm) Limits() map[string]int {
	return map[string]int{"reason": gate.MaxReason, "message": gate.MaxMessage, "reference": gate.MaxReference}
}
