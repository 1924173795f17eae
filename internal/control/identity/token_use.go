package identity

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// recheckEvery is how long a request can outlast its token.
const recheckEvery = 5 * time.Second

// InUse keeps track of the requests that programs have under way with their tokens.
type InUse struct {
	identity *Service
	later    func(work func() error)

	mu      sync.Mutex
	uses    map[*use]bool
	recheck *time.Timer          // nil while none is due
	noted   map[string]time.Time // by secret
}

type use struct {
	secret string
	grants []service.RoleGrant
	cancel context.CancelFunc
}

// InUse returns a tracker, which gives later the writes that no request need wait for.
func (s *Service) InUse(later func(work func() error)) *InUse {
	return &InUse{identity: s, later: later, uses: map[*use]bool{}, noted: map[string]time.Time{}}
}

// Begin notes the use of an account's secret. Until end is called, it cancels the request once the
// secret has ended or the account's grants have changed.
func (all *InUse) Begin(secret string, a *service.Account, cancel context.CancelFunc) (end func()) {
	u := &use{secret, a.Grants, cancel}
	all.mu.Lock()
	defer all.mu.Unlock()
	if time.Since(all.noted[secret]) > time.Minute {
		all.noted[secret] = time.Now()
		all.later(func() error { return all.identity.NoteUse(secret) })
	}
	all.uses[u] = true
	if all.recheck == nil {
		all.recheck = time.AfterFunc(recheckEvery, all.recheckTokens)
	}
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.uses, u)
	}
}

// recheckTokens looks at each secret once, however many requests it has under way.
func (all *InUse) recheckTokens() {
	bySecret := map[string][]*use{}
	for u := range all.toRecheck() {
		bySecret[u.secret] = append(bySecret[u.secret], u)
	}
	for secret, uses := range bySecret {
		a, err := all.identity.Bearer(context.Background(), secret)
		for _, u := range uses {
			if errors.Is(err, ErrInvalid) || (err == nil && !slices.EqualFunc(a.Grants, u.grants, service.RoleGrant.Same)) {
				u.cancel()
			}
		}
	}
}

// toRecheck returns the requests under way, and sets the time of the next check if there are any.
func (all *InUse) toRecheck() map[*use]bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.uses) == 0 {
		all.recheck = nil
	} else {
		all.recheck.Reset(recheckEvery)
	}
	return maps.Clone(all.uses)
}
