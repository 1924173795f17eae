package identity

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// The refusals of a sign-in that has had its password.
const (
	ErrSecondFactor Refusal = "a sign-in here needs a passkey as well as the password"
	ErrCode         Refusal = "the code is wrong, used or too old"
)

// RequireSecondFactor begins or ends the need for a passkey at each local sign-in. That is in the
// log, so it holds for every replica and through every restart. Only the host may change it.
func (s *Service) RequireSecondFactor(required bool) error {
	if s.by != service.Host {
		return Refusal("the second factor can be set only on the host")
	}
	if err := s.checkReason(); err != nil {
		return err
	}
	return s.store.Update(func(tx *store.Tx) error {
		if tx.Service().SecondFactor == required {
			return nil
		}
		tx.Append(store.Record{Kind: service.KindSecondFactor, Data: service.SecondFactor{Required: required, Reason: s.reason}})
		for user := range tx.Service().Accounts {
			if err := editIn(tx, user, (*keyring).endWeakSignIns); err != nil {
				return err
			}
		}
		return nil
	})
}

// endWeakSignIns revokes the sign-ins that lack a factor, so that none comes back when the need for it ends.
func (k *keyring) endWeakSignIns() error {
	for _, id := range slices.Clone(k.Passes) {
		p := passNotes.In(k.tx, id)
		if p != nil && p.Purpose == signIn && !p.hasEveryFactor(k.tx.Service(), k.account()) {
			k.revoke(id)
		}
	}
	return nil
}

// hasEveryFactor reports whether a sign-in rests on all that it must. One ends when its passkey is
// revoked, and one that had none when a passkey comes to be required.
func (p *pass) hasEveryFactor(state *service.State, a *service.Account) bool {
	if p.Passkey != nil {
		return hasPasskey(a, p.Passkey)
	}
	return a.External() || !state.SecondFactor
}

// challengeText stands in for a statement. It is good for one sign-in, and is no JSON, so it signs nothing.
func challengeText(secret string) string { return "holdpoint/sign-in/v1 " + digest(secret) }

// Halfway returns the account behind a sign-in that is halfway, and the challenge for its passkey.
func (s *Service) Halfway(ctx context.Context, secret string) (*service.Account, evidence.Hash, error) {
	_, account, err := s.lookUp(ctx, halfway, secret)
	return account, evidence.StatementDigest([]byte(challengeText(secret))), err
}

// FinishWithPasskey trades a sign-in that is halfway for a whole one, if a passkey of its holder's answers its challenge.
func (s *Service) FinishWithPasskey(ctx context.Context, secret string, assertion *evidence.Assertion) (string, error) {
	return s.finish(ctx, secret, func(k *keyring) ([]byte, error) {
		if assertion.Verify([]byte(challengeText(secret)), k.account().Passkeys) != nil {
			return nil, ErrPasskey
		}
		return assertion.Key, nil
	})
}

// FinishWithFirstPasskey is FinishWithPasskey for someone who has none, and adds one. A passkey for
// another origin counts as one, or a start with another URL would let a password in alone.
func (s *Service) FinishWithFirstPasskey(ctx context.Context, secret, origin, name string, answer NewPasskey) (string, error) {
	return s.finish(ctx, secret, func(k *keyring) ([]byte, error) {
		if len(k.account().Passkeys) > 0 {
			return nil, Refusal("the account has a passkey already, so sign in with that")
		}
		if err := MayEnrol(k.account()); err != nil {
			return nil, err
		}
		return answer.Assertion.Key, k.enrol(challengeText(secret), origin, name, answer)
	})
}

// FinishWithCode is FinishWithPasskey for a terminal or a program, with a code from IssueCode.
func (s *Service) FinishWithCode(ctx context.Context, secret, typed string) (string, error) {
	return s.finish(ctx, secret, func(k *keyring) ([]byte, error) {
		p := passNotes.In(k.tx, digest(typed))
		isTheirs := p != nil && p.Purpose == code && k.holds(digest(typed))
		if !isTheirs || p.expired(k.tx.Now()) || !hasPasskey(k.account(), p.Passkey) {
			return nil, ErrCode
		}
		k.revoke(digest(typed))
		return p.Passkey, nil
	})
}

// finish uses up a sign-in that is halfway, if prove names a passkey. A failure counts towards a lock.
func (s *Service) finish(ctx context.Context, secret string, prove func(*keyring) (passkey []byte, err error)) (whole string, err error) {
	_, account, err := s.lookUp(ctx, halfway, secret)
	if err != nil {
		return "", err
	}
	err = s.try(account.User, service.SignInFailed, func(k *keyring) error {
		if !k.holds(digest(secret)) {
			return ErrInvalid
		}
		passkey, err := prove(k)
		if err == nil {
			k.revoke(digest(secret))
			whole = k.signIn(passkey)
		}
		return err
	})
	return whole, err
}

// IssueCode returns a code that stands, once, for the passkey behind a sign-in.
func (s *Service) IssueCode(ctx context.Context, secret string) (issued string, err error) {
	p, _, err := s.lookUp(ctx, signIn, secret)
	if err != nil {
		return "", err
	}
	if p.Passkey == nil {
		return "", Refusal("your sign-in took no passkey, so a terminal needs no code")
	}
	err = s.edit(p.User, func(k *keyring) error {
		issued = k.issueWith(code, p.Passkey)
		return nil
	})
	return issued, err
}
