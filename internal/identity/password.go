package identity

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// The length of a password, in characters.
const (
	MinPassword = 12
	MaxPassword = 256
)

// After MaxFailures failed sign-ins and signings in a row, an account takes no password for LockTime.
const (
	MaxFailures = 5
	LockTime    = 15 * time.Minute
)

// The ways in which a password is turned down.
var (
	ErrLength = fmt.Errorf("a password needs %d to %d characters", MinPassword, MaxPassword)
	ErrWrong  = errors.New("the user name or the password is wrong")
	ErrLocked = errors.New("the account is locked after too many failed attempts")
)

// Accept sets the password of the account that a one-time link is for, and uses the link up.
func (s *Service) Accept(ctx context.Context, token, password string) error {
	account, err := s.Invited(ctx, token)
	if err != nil {
		return err
	}
	if n := utf8.RuneCountInString(password); n < MinPassword || n > MaxPassword {
		return ErrLength
	}
	h := newHash()
	if h.Key, err = s.derive(ctx, h, password); err != nil {
		return err
	}
	return s.edit(account.User, func(k *keyring) error {
		if !k.holds(digest(token)) {
			return ErrInvalid
		}
		k.void()
		k.Password = h
		k.log(service.PasswordSet)
		enrolled := *k.account()
		enrolled.Enrolled = true
		k.save(enrolled)
		return nil
	})
}

// SignIn checks a password, and returns the secret of a new sign-in. It returns ErrWrong, after
// the same work, for a wrong password, a locked account and a name that is nobody's.
func (s *Service) SignIn(ctx context.Context, user, password string) (secret string, err error) {
	err = s.attempt(ctx, userName(user), password, service.SignInFailed, func(k *keyring) {
		secret = k.issue(signIn)
		k.log(service.SignedIn)
	})
	if errors.Is(err, ErrLocked) {
		return "", ErrWrong
	}
	return secret, err
}

// Authenticate checks the password of a signed-in user again, for one signing. It returns
// ErrWrong or ErrLocked if they may not sign.
func (s *Service) Authenticate(ctx context.Context, user, password string) error {
	return s.attempt(ctx, user, password, service.SigningFailed, func(*keyring) {})
}

// attempt checks a password and records the outcome. The lock is looked at in the transaction
// that counts the failure, so guesses made at once get no more tries than guesses made in turn.
func (s *Service) attempt(ctx context.Context, user, password string, failure service.Act, succeed func(*keyring)) error {
	held, err := credentialNotes.Get(ctx, s.store.Reader, user)
	if errors.Is(err, store.ErrNotFound) {
		// All unknown names share one keyring. That bounds what strangers can add to the log,
		// and keeps out of it a password that was typed as the name.
		user, held = "", &credentials{}
	} else if err != nil {
		return err
	}
	tried := newHash()
	if held.Password != nil {
		*tried = *held.Password
	}
	if tried.Key, err = s.derive(ctx, tried, password); err != nil {
		return err
	}

	var refusal error
	err = s.edit(user, func(k *keyring) error {
		switch now := k.tx.Now(); {
		case now.Before(k.LockedUntil):
			k.Refused++
			refusal = ErrLocked
		case tried.matches(k.Password):
			k.Failures, refusal = 0, nil
			succeed(k)
		default:
			k.log(failure)
			if k.Failures, refusal = k.Failures+1, ErrWrong; k.Failures >= MaxFailures {
				k.Failures, k.LockedUntil, refusal = 0, now.Add(LockTime), ErrLocked
				k.log(service.Locked)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return refusal
}
