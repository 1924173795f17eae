package gate

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// Load takes the policy that the host has. Under change control it becomes a proposal. Otherwise
// it comes into force, unsigned, and the waiting calls are judged again. Only a file replaces a
// policy: policy.None() leaves the one in force.
func (g *Gate) Load(p *policy.Policy, file string) error {
	g.finish(judgeAgain)
	defer g.hurry(judgeAgain)
	return g.store.Update(func(tx *store.Tx) error { return g.load(tx, p, file) })
}

func (g *Gate) load(tx *store.Tx, p *policy.Policy, file string) error {
	inForce, err := policyInForce(tx)
	if err != nil {
		return err
	}
	o, state, change := op{tx, g, inForce}, tx.Service(), service.Policy{Version: p.Version(), File: file}
	// An unchanged file changes nothing, even if an upload has overtaken it.
	changed := p.Version() != state.HostPolicy && (!p.IsNone() || state.Policy == "")
	if changed && !state.Controlled {
		return o.activate(p, change)
	}
	// A file that goes back to the policy in force withdraws the host's proposal, and not a person's.
	leavesUpload := p.Version() == state.Policy && state.Proposal != nil && state.Proposal.By != ""
	if changed && !leavesUpload {
		o.propose(p, change)
	}
	o.begin(judgeAgain)
	return nil
}

// Propose takes a policy that a person has uploaded. It takes effect only by two signatures.
func (g *Gate) Propose(user string, p *policy.Policy, file string) error {
	return g.update(func(o op) error {
		switch state := o.Service(); {
		case !authority.CanOperate(state.Accounts[user], o.Now()):
			return onlyReads
		case !state.Accounts[user].Signs(o.Now()):
			return authority.Barred(state.Accounts[user], o.Now())
		case !state.Controlled:
			return authority.Refusal("The policy is not under change control, so the file on the host governs. Change that file.")
		case p.Version() == state.Policy:
			return authority.Refusal("That is the policy in force.")
		case state.Proposal == nil || state.Proposal.Version != p.Version():
			o.propose(p, service.Policy{Version: p.Version(), File: file, By: user})
		}
		return nil
	})
}

func (o op) propose(p *policy.Policy, change service.Policy) {
	o.Append(store.Record{Kind: service.KindProposal, Key: p.Version(), Data: change, Body: p.Source()})
}

func (o op) activate(p *policy.Policy, change service.Policy) error {
	change.Terms = service.Terms{Roles: p.Roles(), Workflows: p.WorkflowsFor(""), ChangeApprover: p.ChangeApprover()}
	if o.Service().Policy != p.Version() {
		if err := o.finish(judgeAgain); err != nil {
			return err
		}
		o.Append(store.Record{Kind: service.KindPolicy, Key: p.Version(), Data: change, Body: p.Source()})
	}
	op{o.Tx, o.gate, p}.begin(judgeAgain)
	return nil
}

// carryOutProposal puts the proposal in force if s approves it.
func (o op) carryOutProposal(s evidence.Statement) error {
	if s.Decision != evidence.Approve {
		return nil
	}
	proposed, err := o.policyAt(s.Subject.Entry)
	if err != nil {
		return err
	}
	change := fold.Read[service.Policy](o.Entry(s.Subject.Entry).Data)
	change.Proposal = s.Subject.Entry
	return o.activate(proposed, change)
}
