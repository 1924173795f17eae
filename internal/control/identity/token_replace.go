package identity

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// ReplaceToken gives a token a new secret, and returns it with the time at which the last one ends.
// Earlier secrets work for the overlap at most. until, unless it is zero, is the token's new end.
func (s *Service) ReplaceToken(name string, overlap time.Duration, until time.Time) (secret string, oldEnds time.Time, err error) {
	if overlap < 0 {
		return "", oldEnds, Refusal("the overlap cannot be negative; 0 ends the old secret at once")
	}
	err = s.administer(name, func(k *keyring, a service.Account) error {
		now := k.tx.Now()
		if err := checkReplaceable(a, now, until); err != nil {
			return err
		}
		oldEnds = now.Add(overlap)
		if len(a.Roles(now)) == 0 { // renewing a token brings no secret back
			oldEnds = a.Expires()
		}
		if !until.IsZero() {
			a.Grants = renewed(a, now, until)
		}
		oldEnds = sooner(oldEnds, a.Expires())
		if err := k.retire(oldEnds); err != nil {
			return err
		}
		secret = k.issue(bearer)
		change := "replaced the token's secret; the old one no longer works"
		if oldEnds.After(now) {
			change = "replaced the token's secret; the old one works until " + prose.UTC(oldEnds)
		}
		return k.save(a, s.by, change)
	})
	return secret, oldEnds, err
}

func checkReplaceable(a service.Account, now, until time.Time) error {
	switch {
	case !a.Token:
		return refuse("the account %s is a person's, and has no token; holdpoint user reset voids a password", a.User)
	case len(a.Grants) == 0:
		return refuse("the token %s has no role, so grant it one first, or add another token", a.User)
	case until.IsZero() && len(a.Roles(now)) == 0:
		return refuse("the token %s expired on %s; give --until to renew it", a.User, prose.UTC(a.Expires()))
	case !until.IsZero() && !now.Before(until):
		return Refusal("the token's new end has already passed")
	}
	return nil
}

// renewed returns the grants that a token holds, or held last, with a new end.
func renewed(a service.Account, now, until time.Time) []service.RoleGrant {
	grants := a.InForce(now)
	if len(grants) == 0 {
		grants = a.InForce(a.Expires().Add(-time.Nanosecond))
	}
	for i := range grants {
		grants[i].Until = until
	}
	return grants
}

// retire has each of a token's secrets end at the given time, unless it ends sooner already.
func (k *keyring) retire(ends time.Time) error {
	for i, id := range k.Passes {
		p := passNotes.In(k.tx, id)
		if p == nil {
			continue
		}
		p.Replaced, p.Ends = sooner(k.tx.Now(), p.Replaced), sooner(ends, p.Ends)
		p.Ended = p.expired(k.tx.Now())
		makesRoom := i == 0 && len(k.Passes) >= maxPasses // the next secret takes its place
		if makesRoom && !p.Ended {
			return refuse("the token %s has %d secrets that still work; --overlap 0 ends them", k.user, maxPasses)
		}
		passNotes.Put(k.tx, id, *p)
	}
	return nil
}

// sooner returns t, or limit if that is set and comes first.
func sooner(t, limit time.Time) time.Time {
	if !limit.IsZero() && limit.Before(t) {
		return limit
	}
	return t
}
