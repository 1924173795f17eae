// Package policies compiles the policies that the log holds, each once.
package policies

import (
	"cmp"
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/cache"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Log has the entries. A store.Reader is one.
type Log interface {
	Entry(ctx context.Context, seq int64) (evidence.Entry, error)
}

// InForce returns the policy that state says is in force, which is policy.None() if there is none.
func InForce(ctx context.Context, log Log, state *service.State) (*policy.Policy, error) {
	if state.Policy == "" {
		return none, nil
	}
	if p, found := compiled.Get(key{state.PolicyEntry, state.Policy}); found {
		return p, nil
	}
	return At(ctx, log, state.PolicyEntry)
}

// Present is InForce at the moment that r sees.
func Present(ctx context.Context, r store.Reader) (*policy.Policy, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	return InForce(ctx, r, state)
}

// At returns the policy, or the proposal, in an entry.
func At(ctx context.Context, log Log, entry int64) (*policy.Policy, error) {
	e, err := log.Entry(ctx, entry)
	if err != nil {
		return nil, err
	}
	if p, found := compiled.Get(key{entry, e.Key}); found {
		return p, nil
	}
	p := none
	if len(e.Body) > 0 {
		p, err = policy.ParseLogged(cmp.Or(fold.Read[service.Policy](e.Data).File, "policy"), e.Body)
	}
	if err != nil {
		return nil, fmt.Errorf("the policy in entry %d: %w", entry, err)
	}
	compiled.Put(key{entry, p.Version()}, p)
	return p, nil
}

var none = policy.None()

// key has a digest of the policy's text, so that one cache serves every store in the process.
type key struct {
	entry   int64
	version string
}

// maxCompiled is well over the number of policies that are in use at one time.
const maxCompiled = 32

var compiled = cache.New[key, *policy.Policy](maxCompiled)
