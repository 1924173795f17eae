package authority

import (
	"context"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// forRetention is the right to sign anything that brings an erasure nearer.
func (p Signer) forRetention(choices ...Choice) Authority { return p.asChangeApprover("", choices...) }

// asChangeApprover takes the role that approves changes to the policy, where the policy names one.
func (p Signer) asChangeApprover(workflow string, choices ...Choice) Authority {
	if refusal := p.barred(); refusal != "" {
		return refuse(refusal)
	}
	roles, needed := p.approverRoles(workflow), "an approver's role that the policy names"
	if role := p.State.Terms.ChangeApprover; role != "" {
		roles = slices.DeleteFunc(roles, func(r string) bool { return r != role })
		needed = "the role " + role
	}
	if len(roles) == 0 {
		return refuse(Refusal("This needs " + needed + ", " + roleScope(workflow) + "."))
	}
	return Authority{Roles: roles, Choices: choices}
}

// secondPerson is asChangeApprover for a document, which takes one signature, and not its author's.
func (p Signer) secondPerson(d *store.Document, choices ...Choice) Authority {
	switch {
	case len(d.Signatures) > 0:
		return refuse("This has been decided.")
	case p.is(d.By):
		return refuse("You proposed this, so someone else must sign it.")
	}
	return p.asChangeApprover(d.Workflow, choices...)
}

func (p Signer) setRetention(_ context.Context, d *store.Document) (Authority, error) {
	if len(d.Signatures) == 0 && p.State.Retention.Proposed.Entry != d.Entry {
		return refuse("A later proposal has replaced this one."), nil
	}
	what := "the retention period: " + strings.ToLower(d.Title)
	approve := Choice{Decision: evidence.Approve, Meaning: "Approval of " + what}
	reject := Choice{Decision: evidence.Reject, Meaning: "Rejection of " + what}
	return p.secondPerson(d, approve, reject), nil
}

func (p Signer) releaseHold(_ context.Context, subject evidence.Subject) (Authority, error) {
	i := slices.IndexFunc(p.State.Retention.Holds, func(h service.Hold) bool { return h.Entry == subject.Entry })
	if i < 0 {
		return refuse("That hold is not in force."), nil
	}
	a := p.forRetention(Choice{Decision: evidence.Release, Meaning: "Release of the hold on " + p.State.Retention.Holds[i].Scope()})
	if a.NoSigning == "" {
		a.Subject = evidence.Subject{Entry: subject.Entry}
	}
	return a, nil
}
