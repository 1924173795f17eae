package dossier

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// noLimit is the limit for entries that only people's deliberate acts add, and that stay few.
const noLimit = math.MaxInt32

// signaturesOf returns the signatures of an act that concerns no session, by their subject's entry.
func signaturesOf(ctx context.Context, r store.Reader, act evidence.Act) (map[int64][]evidence.Signature, error) {
	entries, err := r.ServiceEntries(ctx, evidence.KindSignature, noLimit)
	all := map[int64][]evidence.Signature{}
	for _, e := range slices.Backward(entries) {
		s, _, err := evidence.ParseSignature(e)
		if err != nil {
			return nil, err
		}
		if s.Act == act {
			all[s.Subject.Entry] = append(all[s.Subject.Entry], s)
		}
	}
	return all, err
}

// Stop is an emergency stop, past or present.
type Stop struct {
	service.Stop
	Release *evidence.Signature `json:"release,omitzero"` // nil while it is in force
}

// Stops returns every emergency stop, latest first.
func Stops(ctx context.Context, r store.Reader) ([]Stop, error) {
	releases, err := signaturesOf(ctx, r, evidence.ActRelease)
	if err != nil {
		return nil, err
	}
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := r.ServiceEntries(ctx, service.KindStop, noLimit)
	var all []Stop
	for _, e := range entries {
		stop := Stop{Stop: fold.Read[service.Stop](e.Data)}
		stop.Entry, stop.Time = e.Seq, e.Time
		if signed := releases[e.Seq]; len(signed) > 0 {
			stop.Release = &signed[0]
		}
		if state.StopConcerns(store.ReachOf(ctx), stop.Stop) {
			all = append(all, stop)
		}
	}
	return all, err
}

// PolicyStatus is what became of a policy.
type PolicyStatus string

// The standings.
const (
	Signed   PolicyStatus = "signed"   // it came into force by two signatures
	Unsigned PolicyStatus = "unsigned" // it came into force from the host's file
	Proposed PolicyStatus = "proposed" // it waits for signatures
	Rejected PolicyStatus = "rejected"
	Replaced PolicyStatus = "replaced" // a proposal that gave way before it was settled
)

// Change is a policy that came into force, or that was proposed and has not.
type Change struct {
	call.Stamp // of the entry whose body is the file
	service.Policy
	Status     PolicyStatus         `json:"standing"`
	Signatures []evidence.Signature `json:"signatures"`
}

// Changes returns the history of the policy, latest first.
func Changes(ctx context.Context, r store.Reader) ([]Change, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	signatures, err := signaturesOf(ctx, r, evidence.ActPolicy)
	if err != nil {
		return nil, err
	}
	var all []Change
	carriedOut := map[int64]bool{}
	for _, kind := range []string{service.KindPolicy, service.KindProposal} {
		entries, err := r.ServiceEntries(ctx, kind, noLimit)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			c := Change{Stamp: call.Stamp{Seq: e.Seq, Time: e.Time}, Policy: fold.Read[service.Policy](e.Data)}
			c.Signatures = signatures[cmp.Or(c.Proposal, e.Seq)]
			switch {
			case carriedOut[e.Seq]:
				continue
			case c.Proposal != 0:
				c.Status = Signed
				carriedOut[c.Proposal] = true
			case kind == service.KindPolicy:
				c.Status = Unsigned
			case state.Proposal != nil && state.Proposal.Entry == e.Seq:
				c.Status = Proposed
			case slices.ContainsFunc(c.Signatures, func(s evidence.Signature) bool { return s.Decision == evidence.Reject }):
				c.Status = Rejected
			default:
				c.Status = Replaced
			}
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b Change) int { return cmp.Compare(b.Seq, a.Seq) })
	return all, nil
}
