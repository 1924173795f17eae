package identity

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// After MaxFailures failed sign-ins and signings in a row, an account is locked for LockTime.
const (
	MaxFailures = 5
	LockTime    = 15 * time.Minute
)

// ErrLocked is returned for an account that takes no password and signs nothing for now.
var ErrLocked = refuse("the account is locked for %.0f minutes after %d failed attempts, unless an administrator unlocks it",
	LockTime.Minutes(), MaxFailures)

func (k *keyring) locked() bool { return k.tx.Now().Before(k.LockedUntil) }

// try runs one attempt at proving to be user, and counts it if it fails. The lock is looked at in
// the transaction that counts, so guesses made at once get no more tries than guesses made in turn.
func (s *Service) try(user string, failure service.AccessAct, prove func(*keyring) error) error {
	var refusal error
	err := s.edit(user, func(k *keyring) error {
		if k.locked() {
			k.Refused++
			refusal = ErrLocked
			return nil
		}
		refusal = prove(k)
		if refusal == nil {
			k.Failures = 0
			return nil
		}
		k.record(service.Access{Act: failure, Cause: refusal.Error()})
		if failure == service.SigningFailed {
			k.Sitting = nil // someone else may be at the desk
		}
		k.Failures++
		if k.Failures >= MaxFailures {
			k.Failures, k.LockedUntil, refusal = 0, k.tx.Now().Add(LockTime), ErrLocked
			k.log(service.Locked)
		}
		return nil
	})
	return cmp.Or(err, refusal)
}

// Locks returns, by user name, until when each locked account is locked.
func (s *Service) Locks(ctx context.Context) (map[string]time.Time, error) {
	all, err := credentialNotes.All(ctx, s.store.Reader)
	locks := map[string]time.Time{}
	for user, stored := range all {
		if s.store.Now().Before(stored.LockedUntil) {
			locks[user] = stored.LockedUntil
		}
	}
	return locks, err
}

// LockedUntil returns until when a signed-in user is locked. It is zero if they are not.
func (s *Service) LockedUntil(ctx context.Context, r store.Reader, user string) (until time.Time, err error) {
	stored, err := credentialNotes.Get(ctx, r, user)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return until, nil
	case err == nil && s.store.Now().Before(stored.LockedUntil):
		return stored.LockedUntil, nil
	}
	return until, err
}

// BrowserMark returns what a browser keeps once it has had a sign-in. It opens nothing, and
// is empty for someone with no password.
func (s *Service) BrowserMark(ctx context.Context, signIn string) (string, error) {
	account, err := s.Peek(ctx, signIn)
	if err != nil {
		return "", err
	}
	stored, err := credentialNotes.Get(ctx, s.store.Reader, account.User)
	if err != nil {
		return "", err
	}
	return stored.mark(), nil
}

func (c *credentials) mark() string {
	if c.Password == nil {
		return ""
	}
	return digest("holdpoint/browser/v1 " + c.Password.Salt)
}

// LockShownTo returns until when a user is locked, to a browser that has their mark. For any other it is
// zero, whatever the name and the password: a stranger learns neither which names exist nor whether a guess was right.
func (s *Service) LockShownTo(ctx context.Context, mark, user string) (until time.Time, err error) {
	if !validUser.MatchString(UserName(user)) {
		return until, nil
	}
	stored, err := credentialNotes.Get(ctx, s.store.Reader, UserName(user))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return until, nil
	case err == nil && mark != "" && mark == stored.mark() && s.store.Now().Before(stored.LockedUntil):
		return stored.LockedUntil, nil
	}
	return until, err
}
