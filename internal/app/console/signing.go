package console

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// signingForm is the one form by which every act is signed. The template "signing" shows it.
type signingForm struct {
	authority.Authority
	Act    evidence.Act
	Nonce  string
	Signer *service.Account
	Origin string // where the signer's passkeys work; empty if they have none

	Together  []tickable     // in place of a subject
	InSitting bool           // the password is enough
	Reasons   policy.Reasons // to pick from

	LockedUntil time.Time // zero unless the signer is locked
}

// signing returns the form for what the visitor may sign about one subject. A page may have several.
// r must be the reader from which the page shows that subject.
func (c *console) signing(v *visit, r store.Reader, act evidence.Act, subject evidence.Subject) (signingForm, error) {
	signer, err := c.signerAt(v, r)
	if err != nil {
		return signingForm{}, err
	}
	a, err := signer.For(v.Context(), act, subject)
	if err != nil {
		return signingForm{}, err
	}
	form := signingForm{Authority: a, Act: act, Nonce: rand.Text(), Signer: v.account}
	if len(c.passkeys(v.account)) > 0 {
		form.Origin = c.passkeyOrigin()
	}
	form.LockedUntil, err = c.Identity.LockedUntil(v.Context(), r, v.account.User)
	if err != nil {
		return signingForm{}, err
	}
	desk, err := v.desk(r)
	if err != nil {
		return signingForm{}, err
	}
	form.InSitting, err = c.Identity.InSitting(v.Context(), r, v.account.User, desk)
	return form, err
}

// OffersReasons reports whether a reason can be picked, and so need not be typed.
func (f signingForm) OffersReasons() bool { return len(f.Reasons.Approve)+len(f.Reasons.Deny) > 0 }

// FoldsOwnReason reports whether every decision has a reason to pick, so that the field for one can be folded away.
func (f signingForm) FoldsOwnReason() bool {
	return !slices.ContainsFunc(f.Choices, func(c authority.Choice) bool { return len(f.Reasons.For(c.Decision)) == 0 })
}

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
