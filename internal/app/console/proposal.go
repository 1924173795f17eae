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
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/policies"
	"github.com/holdpoint/holdpoint/internal/view/replay"
)

type proposalPage struct {
	*service.Proposal
	Approver string // the role that the second signature needs
	Narrows  string // empty unless sessions leave governance
	Warnings []string
	Diff     []diffLine
	Replay   replayed
	Signing  signingForm
}

func (c *console) proposal(v *visit) error {
	ctx := v.Context()
	var state *service.State
	var inForce, proposed *policy.Policy
	var form signingForm
	err := c.Store.View(ctx, func(r store.Reader) (err error) {
		if state, err = r.Service(ctx); err != nil || state.Proposal == nil {
			return err
		}
		if inForce, err = policies.Present(ctx, r); err != nil {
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
		Proposal: state.Proposal, Approver: inForce.ChangeApprover(), Warnings: proposed.Warnings(), Narrows: proposed.NarrowingWarning(inForce),
		Diff: nearChanges(diff(string(inForce.Source()), string(proposed.Source()))), Signing: form,
	}
	if page.Replay, err = c.replays.of(ctx, c.Store, state.Proposal.Entry, inForce, proposed); err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "proposal", page)
}

// The bounds of a replay: how long it runs, and how many changes of each sort it keeps.
const (
	replayTime    = 10 * time.Second
	replayChanges = 25
)

// replayed is what a proposal would have done to the calls on record.
type replayed struct {
	replay.Totals
	Time    time.Time
	Partial bool            // time ran out before the last call
	Changes []replay.Change // the newly allowed ones first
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
	if l.proposal == proposal {
		return l.replayed, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replayTime)
	defer cancel()
	allowed := map[bool][]replay.Change{}
	totals, err := replay.Run(ctx, s.Reader, inForce, proposed, func(c replay.Change) error {
		if is := c.Now.Then == verdict.Allow; len(allowed[is]) < replayChanges {
			allowed[is] = append(allowed[is], c)
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return replayed{}, err
	}
	l.proposal, l.replayed = proposal, replayed{totals, s.Now(), err != nil, slices.Concat(allowed[true], allowed[false])}
	return l.replayed, nil
}
