package identity

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// A passkey link stands in for the new login that adding a passkey needs, where the provider cannot
// show one. It works only in its holder's own sign-in. So neither the administrator who sees the
// link, nor someone at the holder's open browser, can add a passkey alone.
const passkeyLink purpose = "passkey"

// AllowPasskey returns the token of a link with which a provider's user adds one passkey. It voids their earlier link.
func (s *Service) AllowPasskey(user string) (token string, err error) {
	err = s.administer(user, func(k *keyring, a service.Account) error {
		switch {
		case !a.External():
			return refuse("the account %s does not sign in at the identity provider, and needs no link to add a passkey", a.User)
		case !a.Signs(k.tx.Now()):
			return refuse("the account %s cannot sign, so it has no use for a passkey", a.User)
		}
		k.endPasskeyLinks()
		k.record(service.Access{Act: service.PasskeyLink, By: s.by, Reason: s.reason})
		token = k.issue(passkeyLink)
		return nil
	})
	return token, err
}

// PasskeyAllowed returns the account that a passkey link is for, or ErrInvalid. Adding a passkey uses the link up.
func (s *Service) PasskeyAllowed(ctx context.Context, token string) (*service.Account, error) {
	_, account, err := s.lookUp(ctx, passkeyLink, token)
	return account, err
}

func (k *keyring) endPasskeyLinks() {
	for _, id := range slices.Clone(k.Passes) {
		if p := passNotes.In(k.tx, id); p != nil && p.Purpose == passkeyLink {
			k.revoke(id)
		}
	}
}
