package identity

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
)

var tokenShape = regexp.MustCompile(`^` + string(bearer) + `_[A-Z2-7]{26,}$`)

// IsToken reports whether text has the shape of a bearer token's secret.
func IsToken(text string) bool { return tokenShape.MatchString(strings.TrimSpace(text)) }

// Lapsed is ErrInvalid for a bearer token that once worked. It tells the holder why it no longer does.
type Lapsed string

func (l Lapsed) Error() string { return string(l) }
func (Lapsed) Unwrap() error   { return ErrInvalid }

func lapsed(format string, args ...any) error { return Lapsed(fmt.Sprintf(format, args...)) }

// Bearer returns the account that holds a bearer token. It mostly makes one small read, and never writes.
func (s *Service) Bearer(ctx context.Context, secret string) (*service.Account, error) {
	state, err := s.store.Service(ctx)
	if err != nil {
		return nil, err
	}
	p, err := s.bearerPassAt(ctx, state, secret)
	if err != nil {
		return nil, err
	}
	a, now := state.Accounts[p.User], s.store.Now()
	switch {
	case a == nil:
		return nil, ErrInvalid
	case a.Disabled:
		return nil, lapsed("the token %s is disabled; ask Holdpoint's operator for another", a.User)
	case len(a.Grants) == 0:
		return nil, lapsed("the role of the token %s was revoked; ask Holdpoint's operator for another token", a.User)
	case len(a.Roles(now)) == 0:
		return nil, lapsed("the token %s expired on %s; ask Holdpoint's operator to renew it with holdpoint token replace --until",
			a.User, prose.UTC(a.Expires()))
	case p.expired(now):
		return nil, lapsed("the token %s was replaced on %s, and this secret ended on %s; use the new one",
			a.User, prose.UTC(p.Replaced), prose.UTC(p.Ends))
	}
	return a, nil
}

// maxKnownPasses is well over the number of tokens that are in use at one time.
const maxKnownPasses = 1024

// knownPass is a bearer's pass, as it was read under a state. Whatever ends a pass also changes the state.
type knownPass struct {
	*pass
	state *service.State
}

func (s *Service) bearerPassAt(ctx context.Context, state *service.State, secret string) (*pass, error) {
	id := digest(secret)
	if known, found := s.bearers.Get(id); found && known.state == state {
		return known.pass, nil
	}
	p, err := s.bearerPass(ctx, secret)
	if err == nil {
		s.bearers.Put(id, knownPass{p, state})
	}
	return p, err
}

func (s *Service) bearerPass(ctx context.Context, secret string) (*pass, error) {
	p, err := passNotes.Get(ctx, s.store.Reader, digest(secret))
	if errors.Is(err, store.ErrNotFound) || (err == nil && p.Purpose != bearer) {
		return nil, ErrInvalid
	}
	return p, err
}

// NoteUse records that a bearer token's secret was used. It writes at most once a minute for each.
func (s *Service) NoteUse(secret string) error {
	due := func(p *pass) bool { return p != nil && s.store.Now().Sub(p.LastUse) >= time.Minute }
	p, err := s.bearerPass(context.Background(), secret)
	if err != nil || !due(p) {
		return err
	}
	return s.store.Update(func(tx *store.Tx) error {
		p := passNotes.In(tx, digest(secret)) // again, since it may have been replaced meanwhile
		if due(p) {
			p.LastUse = tx.Now()
			passNotes.Put(tx, digest(secret), *p)
		}
		return nil
	})
}
