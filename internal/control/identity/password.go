package identity

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// The length of a password, in characters.
const (
	MinPassword = 12
	MaxPassword = 256
)

// The ways in which a password is turned down.
var (
	ErrLength error = Refusal(fmt.Sprintf("a password needs %d to %d characters", MinPassword, MaxPassword))
	ErrWrong  error = Refusal("the user name or the password is wrong")
	ErrNoRole error = Refusal("the account holds no role at present")
)

// Accept sets the password of the account that a one-time link is for, and uses the link up.
// The caller has shown its holder service.SignatureWords, which they accept by this.
func (s *Service) Accept(ctx context.Context, token, password string) error {
	account, err := s.Invited(ctx, token)
	if err != nil {
		return err
	}
	h, err := s.newPassword(ctx, password)
	if err != nil {
		return err
	}
	return s.edit(account.User, func(k *keyring) error {
		if !k.holds(digest(token)) {
			return ErrInvalid
		}
		k.void()
		k.Password = h
		k.log(service.PasswordSet)
		a := *k.account()
		a.Enrolled = true
		accepted := a.Accept(k.tx.Now())
		return k.save(a, a.User, "took up the invitation, and "+accepted)
	})
}

// ChangePassword replaces the password of whoever is signed in by signIn, and ends their other sign-ins.
func (s *Service) ChangePassword(ctx context.Context, signIn, current, password string) error {
	account, err := s.Peek(ctx, signIn)
	if err != nil {
		return err
	}
	h, err := s.newPassword(ctx, password)
	if err != nil {
		return err
	}
	return s.attempt(ctx, s.signers, account.User, current, service.SignInFailed, func(k *keyring) {
		k.Password = h
		k.endPasses(digest(signIn))
		k.log(service.PasswordSet)
	})
}

func (s *Service) newPassword(ctx context.Context, password string) (h *hash, err error) {
	if n := utf8.RuneCountInString(password); n < MinPassword || n > MaxPassword {
		return nil, ErrLength
	}
	h = newHash()
	h.Key, err = s.signers.derive(ctx, h, password)
	return h, err
}

// SignIn checks a password, and returns the secret of a new sign-in. It returns ErrWrong, after
// the same work, for a wrong password, a locked account and a name that is nobody's. Its other
// refusals are ErrBusy, ErrNoRole and ErrSuspended. With ErrSecondFactor, the secret is that of
// a sign-in that is halfway, and opens nothing.
func (s *Service) SignIn(ctx context.Context, user, password string) (secret string, err error) {
	state, err := s.store.Service(ctx)
	if err != nil {
		return "", err
	}
	// All names that never had a password share one keyring. That bounds what strangers can add to
	// the log, and keeps out of it a password that was typed as the name.
	user = UserName(user)
	if a := state.Accounts[user]; a == nil || a.Token || a.External() {
		user = ""
	}
	var refusal error
	err = s.attempt(ctx, s.strangers, user, password, service.SignInFailed, func(k *keyring) { secret, refusal = k.afterPassword() })
	if errors.Is(err, ErrLocked) {
		return "", ErrWrong
	} else if err != nil {
		return "", err
	}
	return secret, refusal
}

// afterPassword takes a sign-in as far as its password can.
func (k *keyring) afterPassword() (secret string, refusal error) {
	switch a := k.account(); {
	case a.Suspended:
		return "", ErrSuspended
	case len(a.Roles(k.tx.Now())) == 0:
		return "", ErrNoRole
	case k.tx.Service().SecondFactor:
		k.log(service.Halfway)
		return k.issue(halfway), ErrSecondFactor
	}
	return k.signIn(nil), nil
}

// signIn logs a sign-in by password, and by a passkey too unless that is nil, and returns its secret.
func (k *keyring) signIn(passkey []byte) (secret string) {
	k.record(service.Access{Act: service.SignedIn, Method: evidence.Password, Passkey: store.PasskeyName(passkey)})
	return k.issueWith(signIn, passkey)
}

// Authenticate checks the name and the password that a signed-in user has typed again, for one
// signing. It returns ErrWrong, ErrLocked or ErrBusy if they may not sign.
func (s *Service) Authenticate(ctx context.Context, user, typedName, password string) error {
	if UserName(typedName) != user {
		password = "" // which is nobody's, so that a wrong name fails and counts as a wrong password does
	}
	// This may be at another device, or a terminal. At a desk, the signature that follows begins a new sitting.
	return s.attempt(ctx, s.signers, user, password, service.SigningFailed, func(k *keyring) { k.Sitting = nil })
}

// attempt checks a password and records the outcome.
func (s *Service) attempt(
	ctx context.Context, in lane, user, password string, failure service.AccessAct, succeed func(*keyring),
) error {
	stored, err := credentialNotes.Get(ctx, s.store.Reader, user)
	if errors.Is(err, store.ErrNotFound) {
		user, stored = "", &credentials{}
	} else if err != nil {
		return err
	}
	tried := newHash()
	if stored.Password != nil {
		*tried = *stored.Password
	}
	tried.Key, err = in.derive(ctx, tried, password)
	if err != nil {
		return err
	}
	return s.try(user, failure, func(k *keyring) error {
		if !tried.matches(k.Password) {
			return ErrWrong
		}
		succeed(k)
		return nil
	})
}
