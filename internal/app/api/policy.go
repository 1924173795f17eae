package api

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/danielgtaylor/huma/v2"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/policies"
	"github.com/holdpoint/holdpoint/internal/view/replay"
)

func listPolicyChanges(ctx context.Context, r store.Reader, in *Paging) (List[dossier.Change], error) {
	all, err := dossier.Changes(ctx, r)
	return pagedByEntry(in, all, func(c dossier.Change) int64 { return c.Seq }), err
}

// PolicyChange is a change with its file. It is exported for the same reason as Paging.
type PolicyChange struct {
	dossier.Change
	Source string `json:"source"`
}

type policyChangeRequest struct {
	Entry int64 `path:"entry"`
}

func getPolicyChange(ctx context.Context, r store.Reader, in *policyChangeRequest) (PolicyChange, error) {
	all, err := dossier.Changes(ctx, r)
	i := slices.IndexFunc(all, func(c dossier.Change) bool { return c.Seq == in.Entry })
	if i < 0 {
		return PolicyChange{}, cmp.Or(err, store.ErrNotFound)
	}
	entry, err := r.Entry(ctx, in.Entry)
	return PolicyChange{all[i], string(entry.Body)}, err
}

type policyInForce struct {
	PolicyChange
	Summary    string   `json:"summary"`
	Warnings   []string `json:"warnings"`
	Controlled bool     `json:"controlled" doc:"A change needs two signatures."`
}

func (s *server) getPolicy(ctx context.Context, r store.Reader, _ *nothing) (*policyInForce, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	p, err := policies.Present(ctx, r)
	if err != nil {
		return nil, err
	}
	change, err := getPolicyChange(ctx, r, &policyChangeRequest{state.PolicyEntry})
	return &policyInForce{change, p.Summary(), p.Warnings(), state.Controlled}, err
}

// The bounds of a replay: how long it runs, and how many changes of each sort it lists.
const (
	replayTime    = 10 * time.Second
	replayChanges = 100
)

type proposal struct {
	PolicyChange
	Warnings   []string `json:"warnings"`
	Difference string   `json:"difference" doc:"From the policy in force, as a unified diff."`
	Replay     replayed `json:"replay"`
}

// replayed is what a proposal would have done to the calls on record.
type replayed struct {
	replay.Totals
	Partial bool            `json:"partial" doc:"Time ran out before the last call. holdpoint policy replay has no limit."`
	Allowed []replay.Change `json:"newly_allowed_calls" doc:"The first 100."`
	Others  []replay.Change `json:"other_changed_calls" doc:"The first 100."`
}

func replayOf(ctx context.Context, r store.Reader, inForce, proposed *policy.Policy) (out replayed, err error) {
	ctx, cancel := context.WithTimeout(ctx, replayTime)
	defer cancel()
	out.Totals, err = replay.Run(ctx, r, inForce, proposed, func(c replay.Change) error {
		list := &out.Others
		if c.Now.Then == verdict.Allow {
			list = &out.Allowed
		}
		if len(*list) < replayChanges {
			*list = append(*list, c)
		}
		return nil
	})
	if out.Partial = err != nil && ctx.Err() != nil; out.Partial {
		return out, nil
	}
	return out, err
}

// policies returns the policy in force and the proposed one, which is nil if there is none.
func (s *server) policies(ctx context.Context, r store.Reader, state *service.State) (inForce, proposed *policy.Policy, err error) {
	inForce, err = policies.InForce(ctx, r, state)
	if err == nil && state.Proposal != nil {
		proposed, err = policies.At(ctx, r, state.Proposal.Entry)
	}
	return inForce, proposed, err
}

func (s *server) getProposal(ctx context.Context, r store.Reader, _ *nothing) (*proposal, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	if state.Proposal == nil {
		return nil, huma.Error404NotFound("No policy is proposed. Earlier proposals are in " + protocol.Prefix + "/policy/history.")
	}
	inForce, proposed, err := s.policies(ctx, r, state)
	if err != nil {
		return nil, err
	}
	p := &proposal{Warnings: proposed.Warnings(), Difference: udiff.Unified("in force", "proposed", string(inForce.Source()), string(proposed.Source()))}
	if narrowing := proposed.NarrowingWarning(inForce); narrowing != "" {
		p.Warnings = slices.Insert(p.Warnings, 0, narrowing)
	}
	if p.PolicyChange, err = getPolicyChange(ctx, r, &policyChangeRequest{state.Proposal.Entry}); err != nil {
		return nil, err
	}
	p.Replay, err = replayOf(ctx, r, inForce, proposed)
	return p, err
}

type policyFile struct {
	File   string `json:"file" minLength:"1" maxLength:"200" doc:"Its name, for the log."`
	Source string `json:"source"`
}

func (s *server) propose(ctx context.Context, in *struct{ Body policyFile }) (*nothing, error) {
	p, err := policy.Parse(in.Body.File, []byte(in.Body.Source))
	if err != nil {
		return nil, huma.Error422UnprocessableEntity("The policy does not load: " + err.Error())
	}
	return &nothing{}, s.Gate.Propose(callerOf(ctx).User, p, in.Body.File)
}
