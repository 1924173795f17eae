package gate

import (
	"context"
	"math"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

// txLog is a policies.Log that sees a transaction's own entries.
type txLog struct{ tx *store.Tx }

// Entry leaves a failure to the transaction, which it ends.
func (l txLog) Entry(_ context.Context, seq int64) (evidence.Entry, error) {
	return l.tx.Entry(seq), nil
}

func policyInForce(tx *store.Tx) (*policy.Policy, error) {
	return policies.InForce(context.Background(), txLog{tx}, tx.Service())
}

func (o op) policyAt(entry int64) (*policy.Policy, error) {
	if entry == o.Service().PolicyEntry {
		return o.policy, nil
	}
	return policies.At(context.Background(), txLog{o.Tx}, entry)
}

// pastPolicy is a policy, and the time for which it was in force.
type pastPolicy struct {
	policy      *policy.Policy
	from, until time.Time
}

// policyAtTime returns the policy that was in force at t. That is taken to be the
// present one if Holdpoint was not live then, or if this build cannot read the other.
func (o op) policyAtTime(t time.Time) *policy.Policy {
	state := o.Service()
	if !t.Before(state.PolicySince) || !state.LiveAt(t) {
		return o.policy
	}
	if r := o.gate.pastPolicy.Load(); r != nil && !t.Before(r.from) && t.Before(r.until) {
		return r.policy
	}
	r, err := o.pastPolicyAt(t)
	if err != nil {
		return o.policy
	}
	o.gate.pastPolicy.Store(r)
	return r.policy
}

func (o op) pastPolicyAt(t time.Time) (*pastPolicy, error) {
	latestFirst, err := o.Reader().ServiceEntries(context.Background(), service.KindPolicy, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	r := &pastPolicy{policy: policy.None()}
	for _, e := range latestFirst {
		if e.Time.After(t) {
			r.until = e.Time
			continue
		}
		r.from = e.Time
		r.policy, err = o.policyAt(e.Seq)
		break
	}
	return r, err
}
