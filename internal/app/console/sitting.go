package console

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

// desk is where the visitor signs, under the policy in force.
func (v *visit) desk(r store.Reader) (identity.Desk, error) {
	p, err := policies.Present(v.Context(), r)
	if err != nil {
		return identity.Desk{}, err
	}
	return identity.Desk{SignIn: v.secret(), Browser: v.UserAgent(), Pause: p.Sitting()}, nil
}

// proveByPassword checks a signing form's password. One that comes without a user name counts only in a sitting.
func (c *console) proveByPassword(v *visit) (evidence.Proof, error) {
	if v.PostForm.Has("user") {
		return evidence.Proof{Method: evidence.Password}, c.authenticate(v)
	}
	desk, err := v.desk(c.Store.Reader)
	if err != nil {
		return evidence.Proof{}, err
	}
	return c.Identity.AuthenticateInSitting(v.Context(), v.account.User, desk, v.PostForm.Get("password"))
}

// sit begins or prolongs the visitor's sitting. The signature stands even if that fails.
func (c *console) sit(v *visit, signature evidence.Signature) {
	desk, err := v.desk(c.Store.Reader)
	if err == nil {
		err = c.Identity.Sat(desk, signature)
	}
	if err != nil {
		c.Logger.Error("a sitting was not kept", "error", err)
	}
}
