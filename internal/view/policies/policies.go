// Package policies compiles the policies that the log holds, each once.
package policies

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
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
	if p := compiled.get(key{state.PolicyEntry, state.Policy}); p != nil {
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
	if p := compiled.get(key{entry, e.Key}); p != nil {
		return p, nil
	}
	p := none
	if len(e.Body) > 0 {
		p, err = policy.Parse(cmp.Or(fold.Read[service.Policy](e.Data).File, "policy"), e.Body)
	}
	if err != nil {
		return nil, fmt.Errorf("the policy in entry %d: %w", entry, err)
	}
	compiled.put(key{entry, p.Version()}, p)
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

var compiled cache

type cache struct {
	mu       sync.Mutex
	policies map[key]*policy.Policy
}

func (c *cache) get(k key) *policy.Policy {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.policies[k]
}

func (c *cache) put(k key, p *policy.Policy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.policies == nil || len(c.policies) >= maxCompiled {
		c.policies = map[key]*policy.Policy{}
	}
	c.policies[k] = p
}
