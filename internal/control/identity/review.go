package identity

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

const (
	day = 24 * time.Hour

	// idleDays is how long a credential can go unused before a review remarks on it.
	idleDays = 90
)

// CompileReview lists every account and token as it stands, for a user to freeze.
func (s *Service) CompileReview(ctx context.Context, user string) (*service.AccessReview, error) {
	tokens, err := s.Tokens(ctx)
	if err != nil {
		return nil, err
	}
	now := s.store.Now()
	review := &service.AccessReview{Heading: service.Heading{Title: "Access review", By: user, Frozen: now}}
	c := reviewCompiler{now: now, tokens: tokens, since: map[string]time.Time{}, used: map[credentialID]time.Time{}}
	return review, s.store.View(ctx, func(r store.Reader) error { return c.compile(ctx, r, review) })
}

// credentialID names one of a user's passkeys or, with none, their password or their login at the identity provider.
type credentialID struct{ user, passkey string }

type reviewCompiler struct {
	now    time.Time
	tokens []Token
	since  map[string]time.Time // by user: of the password, or of the first login at the identity provider
	used   map[credentialID]time.Time
}

func (c reviewCompiler) compile(ctx context.Context, r store.Reader, review *service.AccessReview) (err error) {
	review.Entries, err = r.Size(ctx)
	if err != nil {
		return err
	}
	state, err := r.Service(ctx)
	if err != nil {
		return err
	}
	inForce, err := policies.InForce(ctx, r, state)
	if err != nil {
		return err
	}
	if err := r.EachServiceEntry(ctx, 0, []string{service.KindAccess}, c.noteAccess); err != nil {
		return err
	}
	signings, err := r.LastSignings(ctx)
	if err != nil {
		return err
	}
	for _, s := range signings {
		c.use(credentialID{s.User, s.Passkey}, s.At)
	}
	review.SecondFactor = state.SecondFactor
	for _, a := range Sorted(state) {
		review.Accounts = append(review.Accounts, c.reviewed(a, inForce))
		if !a.Token && !a.Disabled {
			review.Parties = append(review.Parties, []string{a.User})
		}
	}
	return nil
}

func (c reviewCompiler) use(id credentialID, at time.Time) { c.used[id] = clock.Later(c.used[id], at) }

func (c reviewCompiler) noteAccess(e evidence.Entry) error {
	return fold.With(e, func(a service.Access) {
		isFirstLogin := a.Method == evidence.OIDC && c.since[e.Key].IsZero()
		if a.Act == service.PasswordSet || isFirstLogin {
			c.since[e.Key] = e.Time
		}
		if a.Act == service.SignedIn {
			c.use(credentialID{e.Key, ""}, e.Time)
			c.use(credentialID{e.Key, a.Passkey}, e.Time)
		}
	})
}

func (c reviewCompiler) reviewed(a *service.Account, p *policy.Policy) service.ReviewedAccount {
	found := service.ReviewedAccount{
		User: a.User, Name: a.Name, JobTitle: a.JobTitle, Token: a.Token, Status: a.Status(c.now), Grants: a.InForce(c.now),
	}
	if a.Disabled {
		return found
	}
	for _, g := range found.Grants {
		if unknown := authority.Unknown(p, g); unknown != "" {
			found.Remarks = append(found.Remarks, unknown)
		}
	}
	for _, credential := range c.credentials(a) {
		credential.AgeDays = int(c.now.Sub(credential.Since) / day)
		found.Credentials = append(found.Credentials, credential)
		if idle := int(c.now.Sub(clock.Later(credential.Since, credential.LastUse)) / day); idle >= idleDays {
			found.Remarks = append(found.Remarks, fmt.Sprintf("the %s has not been used for %d days", credential.Words(), idle))
		}
	}
	return found
}

func (c reviewCompiler) credentials(a *service.Account) (all []service.Credential) {
	if i := slices.IndexFunc(c.tokens, func(t Token) bool { return t.User == a.User }); i >= 0 {
		return c.tokens[i].credentials()
	}
	first := service.Credential{Kind: service.ByPassword, Since: c.since[a.User]}
	if a.External() {
		first.Kind, first.Name = service.ByProvider, a.Issuer
	}
	if lastUse := c.used[credentialID{a.User, ""}]; !lastUse.Before(first.Since) { // or else it was of an earlier password
		first.LastUse = lastUse
	}
	if a.Enrolled {
		all = append(all, first)
	}
	for _, key := range a.Passkeys {
		lastUse := c.used[credentialID{a.User, store.PasskeyName(key.ID)}]
		all = append(all, service.Credential{Kind: service.ByPasskey, Name: key.Name, Since: key.Added, LastUse: lastUse})
	}
	return all
}

func (t Token) credentials() []service.Credential {
	all := []service.Credential{{Kind: service.BySecret, Since: t.Newest.Issued, LastUse: t.Newest.LastUse}}
	for _, old := range t.Old {
		all = append(all, service.Credential{Kind: service.ByOldSecret, Since: old.Issued, LastUse: old.LastUse})
	}
	return all
}
