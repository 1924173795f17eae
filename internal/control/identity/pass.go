package identity

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// How long a secret is good for. A bearer token lasts as long as its account has a role, or until it is replaced.
const (
	InviteLife = 72 * time.Hour
	SignInLife = 12 * time.Hour
	SignInIdle = 30 * time.Minute
	StepLife   = 5 * time.Minute // of a sign-in that waits for its passkey, and of a code for a terminal
)

// ErrInvalid is returned for a secret that was never issued for this use, has expired or was
// voided, and for a sign-in or a token whose account holds no role.
var ErrInvalid = errors.New("the link, sign-in or token is not valid")

// purpose is the one use that a secret has. The secret begins with it.
type purpose string

const (
	invite purpose = "invite"
	signIn purpose = "signin"
	bearer purpose = "holdpoint"

	halfway purpose = "halfway" // a sign-in that has had the password, and waits for a passkey
	code    purpose = "code"    // stands for a sign-in's passkey, once, where there is no browser
)

// pass is what a secret stands for.
type pass struct {
	Purpose purpose   `json:"purpose"`
	User    string    `json:"user"`
	Issued  time.Time `json:"issued"`
	Used    time.Time `json:"used"` // of a sign-in, to the minute

	Passkey []byte `json:"passkey,omitzero"` // the second factor behind a sign-in or a code

	// These are a bearer token's.
	LastUse  time.Time `json:"last_use,omitzero"` // to the minute
	Replaced time.Time `json:"replaced,omitzero"`
	Ends     time.Time `json:"ends,omitzero"`  // of the overlap, once it is replaced
	Ended    bool      `json:"ended,omitzero"` // for good, even by a clock that is behind
}

func (p *pass) expired(now time.Time) bool {
	switch p.Purpose {
	case invite, passkeyLink:
		return now.Sub(p.Issued) >= InviteLife
	case signIn:
		return now.Sub(p.Issued) >= SignInLife || now.Sub(p.Used) >= SignInIdle
	case halfway, code:
		return now.Sub(p.Issued) >= StepLife
	default:
		return p.Ended || (!p.Ends.IsZero() && !now.Before(p.Ends))
	}
}

func (s *Service) lookUp(ctx context.Context, use purpose, secret string) (*pass, *service.Account, error) {
	p, err := passNotes.Get(ctx, s.store.Reader, digest(secret))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, nil, ErrInvalid
	case err != nil:
		return nil, nil, err
	case p.Purpose == signIn && p.expired(s.store.Now()):
		return nil, nil, cmp.Or(s.end(p.User, secret, service.TimedOut), ErrInvalid)
	case p.Purpose != use || p.expired(s.store.Now()):
		return nil, nil, ErrInvalid
	}
	state, err := s.store.Service(ctx)
	if err != nil {
		return nil, nil, err
	}
	a := state.Accounts[p.User]
	if a == nil || a.Disabled {
		return nil, nil, ErrInvalid
	}
	if use != invite && len(a.Roles(s.store.Now())) == 0 {
		return nil, nil, ErrInvalid
	}
	if use == signIn && !p.hasEveryFactor(state, a) {
		return nil, nil, ErrInvalid
	}
	return p, a, nil
}

// Invited returns the account that a one-time link is for, without using the link up.
func (s *Service) Invited(ctx context.Context, token string) (*service.Account, error) {
	_, account, err := s.lookUp(ctx, invite, token)
	return account, err
}

// Peek returns the account behind a sign-in, and leaves the sign-in to idle out. It is for pages
// that refresh themselves.
func (s *Service) Peek(ctx context.Context, secret string) (*service.Account, error) {
	_, account, err := s.lookUp(ctx, signIn, secret)
	return account, err
}

// SignedIn returns the account behind a sign-in, and keeps the sign-in from idling out.
func (s *Service) SignedIn(ctx context.Context, secret string) (*service.Account, error) {
	p, account, err := s.lookUp(ctx, signIn, secret)
	if err != nil || s.store.Now().Sub(p.Used) < time.Minute {
		return account, err
	}
	err = s.edit(p.User, func(k *keyring) error {
		if !k.holds(digest(secret)) { // it was voided after we read it, and must not come back
			return ErrInvalid
		}
		p.Used = k.tx.Now()
		passNotes.Put(k.tx, digest(secret), *p)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return account, nil
}

// SignOut ends a sign-in. One that has already ended is no error.
func (s *Service) SignOut(ctx context.Context, secret string) error {
	p, _, err := s.lookUp(ctx, signIn, secret)
	if errors.Is(err, ErrInvalid) {
		return nil
	} else if err != nil {
		return err
	}
	return s.end(p.User, secret, service.SignedOut)
}

func (s *Service) end(user, secret string, how service.AccessAct) error {
	return s.edit(user, func(k *keyring) error {
		if k.holds(digest(secret)) {
			k.revoke(digest(secret))
			k.log(how)
		}
		return nil
	})
}
