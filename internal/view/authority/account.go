package authority

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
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
