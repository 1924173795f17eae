package authority

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/store"
)

func (p Signer) confirmHolder(_ context.Context, subject evidence.Subject) (Authority, error) {
	holder := p.State.Accounts[subject.Account]
	switch {
	case holder == nil || holder.Disabled || !holder.Unconfirmed():
		return refuse("This account needs no confirmation."), nil
	case !holder.Enrolled:
		return refuse("Nobody has taken up the invitation yet."), nil
	case p.barred() != "":
		return refuse(p.barred()), nil
	case p.is(holder.InvitedBy):
		return refuse("You issued the link, so someone else must confirm who used it."), nil
	}
	return Authority{
		Subject: evidence.Subject{Account: holder.User, Entry: holder.Entry}, Roles: p.Account.Roles(p.Now),
		Choices: []Choice{{Decision: evidence.Confirm, Meaning: "Confirmation that the named person, and nobody else, holds this account"}},
	}, nil
}

// reviewAccess is for those whom the policy gives a say in every workflow. An administrator, who
// grants the access, is not among them. A signature covers every account but its signer's own.
func (p Signer) reviewAccess(_ context.Context, d *store.Document) (Authority, error) {
	switch {
	case Conclusion(p.State, d) != "":
		return refuse("This review is closed."), nil
	case p.barred() != "":
		return refuse(p.barred()), nil
	case len(p.approverRoles("")) == 0:
		return refuse(Refusal("An access review needs an approver's role that the policy names, " + roleScope("") + ".")), nil
	case slices.ContainsFunc(d.Signatures, func(s evidence.Signature) bool { return p.is(s.User) }):
		return refuse("What is left is your own account, so someone else must review it."), nil
	}
	what := "Review of these accounts and tokens, apart from my own"
	return Authority{Roles: p.approverRoles(""), Choices: []Choice{
		{Decision: evidence.NoIssues, Meaning: what + ", which found no issues"},
		{Decision: evidence.Issues, Meaning: what + ", which found issues"},
	}}, nil
}
