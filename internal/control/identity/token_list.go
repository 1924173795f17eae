package identity

import (
	"context"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Token is a program's account, and what is known of its secrets.
type Token struct {
	*service.Account
	Newest  Secret
	LastUse time.Time // of any of its secrets, to the minute; zero if never
	Old     []Secret  // those that were replaced and still work, oldest first
}

// Secret is what is known of one secret.
type Secret struct {
	Issued  time.Time
	Ends    time.Time // of its overlap, once it is replaced
	LastUse time.Time // zero if never
}

// Tokens returns every token, whatever its role and even if it is disabled, by name.
func (s *Service) Tokens(ctx context.Context) (tokens []Token, err error) {
	state, err := s.store.Service(ctx)
	if err != nil {
		return nil, err
	}
	passes, err := passNotes.All(ctx, s.store.Reader)
	if err != nil {
		return nil, err
	}
	byUser := map[string][]pass{}
	for _, p := range passes {
		byUser[p.User] = append(byUser[p.User], p)
	}
	for _, a := range Sorted(state) {
		if a.Token {
			tokens = append(tokens, tokenOf(a, byUser[a.User], s.store.Now()))
		}
	}
	return tokens, nil
}

func tokenOf(a *service.Account, passes []pass, now time.Time) Token {
	t, works := Token{Account: a}, len(a.Roles(now)) > 0
	slices.SortFunc(passes, func(p, q pass) int { return p.Issued.Compare(q.Issued) })
	for _, p := range passes {
		secret := Secret{p.Issued, p.Ends, p.LastUse}
		if p.Replaced.IsZero() {
			t.Newest = secret
		}
		if p.LastUse.After(t.LastUse) {
			t.LastUse = p.LastUse
		}
		if works && !p.Replaced.IsZero() && !p.expired(now) {
			t.Old = append(t.Old, secret)
		}
	}
	return t
}
