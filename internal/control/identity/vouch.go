package identity

import (
	"context"
	"net/url"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// VouchLife is how long the identity provider's word on a person lets them sign with a passkey, or
// change accounts. Nothing tells us when they leave a group, so after that we ask again.
const VouchLife = 5 * time.Minute

// ErrUnvouched is returned for what can be tried again after a login that Vouch has finished.
const ErrUnvouched Refusal = "the identity provider has to confirm your roles first"

const errSomeoneElse Refusal = "someone else logged in at the identity provider"

// vouchedFor reports whether what the log says of a user's roles is recent enough to act on.
func vouchedFor(tx *store.Tx, user string) bool {
	if a := tx.Service().Accounts[user]; a == nil || !a.External() {
		return true
	}
	stored := credentialNotes.In(tx, user)
	return stored != nil && tx.Now().Sub(stored.Vouched).Abs() < VouchLife
}

// Vouch finishes a login that has a Resume, and brings its User's roles up to date. It goes through
// the browser as a sign-in does, so it needs no refresh token and no auth_time.
func (p *Provider) Vouch(ctx context.Context, l *Login, answer url.Values) error {
	who, err := p.finish(ctx, l, answer)
	if err != nil {
		return err
	}
	state, err := p.people.store.Service(ctx)
	if err != nil {
		return err
	}
	if !who.owns(state.Accounts[l.User]) {
		return errSomeoneElse
	}
	return p.people.admit(who, func(k *keyring) { k.log(service.Vouched) })
}

// LastVouched returns, by user name, when the identity provider last spoke of each person.
func (s *Service) LastVouched(ctx context.Context) (map[string]time.Time, error) {
	all, err := credentialNotes.All(ctx, s.store.Reader)
	times := map[string]time.Time{}
	for user, stored := range all {
		times[user] = stored.Vouched
	}
	return times, err
}
