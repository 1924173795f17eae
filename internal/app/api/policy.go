package api

import (
	"context"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"github.com/danielgtaylor/huma/v2"

	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/policies"
	"github.com/holdpoint/holdpoint/internal/view/replay"
)

func listPolicyChanges(ctx context.Context, r store.Reader, in *Paging) (List[dossier.Change], error) {
	all, err := dossier.Changes(ctx, r)
	return pageOf(in, all, func(c dossier.Change) store.Cursor { return store.Cursor{Seq: c.Seq} }), err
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
	if err != nil {
		return PolicyChange{}, err
	}
	i := slices.IndexFunc(all, func(c dossier.Change) bool { return c.Seq == in.Entry })
	if i < 0 {
		return PolicyChange{}, store.ErrNotFound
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
	p, err := policies.InForce(ctx, r, state)
	if err != nil {
		return nil, err
	}
	change, err := getPolicyChange(ctx, r, &policyChangeRequest{state.PolicyEntry})
	return &policyInForce{change, p.Summary(), authority.PolicyWarnings(p, state, s.Gate.Now()), state.Controlled}, err
}

type proposal struct {
	PolicyChange
	Warnings   []string       `json:"warnings"`
	Difference string         `json:"difference" doc:"From the policy in force, as a unified diff."`
	Replay     replay.Summary `json:"replay"`
}

func (s *server) getProposal(ctx context.Context, r store.Reader, _ *nothing) (*proposal, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	if state.Proposal == nil {
		return nil, huma.Error404NotFound("No policy is proposed. Earlier proposals are in " + protocol.Prefix + "/policy/history.")
	}
	inForce, err := policies.InForce(ctx, r, state)
	if err != nil {
		return nil, err
	}
	proposed, err := policies.At(ctx, r, state.Proposal.Entry)
	if err != nil {
		return nil, err
	}
	difference := udiff.Unified("in force", "proposed", string(inForce.Source()), string(proposed.Source()))
	warnings := append(proposed.ChangeWarnings(inForce), authority.PolicyWarnings(proposed, state, s.Gate.Now())...)
	p := &proposal{Warnings: warnings, Difference: difference}
	p.PolicyChange, err = getPolicyChange(ctx, r, &policyChangeRequest{state.Proposal.Entry})
	if err != nil {
		return nil, err
	}
	p.Replay, err = replay.Summarize(ctx, r, inForce, proposed)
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
