package console

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/policies"
	"github.com/holdpoint/holdpoint/internal/view/replay"
)

type proposalPage struct {
	*service.Proposal
	Lapsed      bool   // its adopter can no longer sign
	Approver    string // the role that the second signature needs
	Narrows     string // empty unless sessions leave governance
	EndsControl string // empty unless change control ends
	Warnings    []string
	Diff        []diffLine
	Replay      replayed
	Signing     signingForm
}

func (c *console) proposal(v *visit) error {
	ctx := v.Context()
	var state *service.State
	var inForce, proposed *policy.Policy
	var form signingForm
	err := c.Store.View(ctx, func(r store.Reader) (err error) {
		state, err = r.Service(ctx)
		if err != nil || state.Proposal == nil {
			return err
		}
		inForce, err = policies.Present(ctx, r)
		if err != nil {
			return err
		}
		proposed, err = policies.At(ctx, r, state.Proposal.Entry)
		if err != nil {
			return err
		}
		form, err = c.signing(v, r, evidence.ActPolicy, evidence.Subject{})
		return err
	})
	if err != nil {
		return err
	}
	if state.Proposal == nil { // which is where the last signer comes back to
		return v.redirect("/policy")
	}
	page := proposalPage{
		Proposal:    state.Proposal,
		Lapsed:      state.Proposal.Adopted != nil && state.Adoption(c.Store.Now()) == nil,
		Approver:    inForce.ChangeApprover(),
		Warnings:    authority.PolicyWarnings(proposed, state, c.Store.Now()),
		EndsControl: proposed.ControlWarning(inForce),
		Narrows:     proposed.NarrowingWarning(inForce),
		Diff:        nearChanges(diff(string(inForce.Source()), string(proposed.Source()))),
		Signing:     form,
	}
	page.Replay, err = c.replays.of(ctx, c.Store, state.Proposal.Entry, inForce, proposed)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "proposal", page)
}

// shownChanges is how many changes of each sort the page lists.
const shownChanges = 25

// replayed is a replay, and when it was made.
type replayed struct {
	replay.Summary
	Time time.Time
}

// Changes returns the first few of each sort, the newly allowed ones first.
func (r replayed) Changes() []replay.Change {
	return slices.Concat(r.Allowed[:min(len(r.Allowed), shownChanges)], r.Others[:min(len(r.Others), shownChanges)])
}

// lastReplay keeps the replay of the present proposal, so that both signers see the same one.
type lastReplay struct {
	mu       sync.Mutex
	proposal int64
	replayed replayed
}

func (l *lastReplay) of(ctx context.Context, s *store.Store, proposal int64, inForce, proposed *policy.Policy) (replayed, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !store.ReachOf(ctx).Everything { // it is of this visitor's calls alone, so it is not kept
		summary, err := replay.Summarize(ctx, s.Reader, inForce, proposed)
		return replayed{summary, s.Now()}, err
	}
	if l.proposal == proposal {
		return l.replayed, nil
	}
	// It is kept for others, so it must not be cut short when this visitor leaves.
	summary, err := replay.Summarize(context.WithoutCancel(ctx), s.Reader, inForce, proposed)
	if err != nil {
		return replayed{}, err
	}
	l.proposal, l.replayed = proposal, replayed{summary, s.Now()}
	return l.replayed, nil
}
