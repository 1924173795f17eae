package authority

import (
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// ForAccount says whether a person may confirm who holds another account.
func ForAccount(account *service.Account, state *service.State, holder *service.Account, now time.Time) Authority {
	switch {
	case holder == nil || holder.Disabled || !holder.Unconfirmed():
		return refuse("This account needs no confirmation.")
	case !holder.Enrolled:
		return refuse("Nobody has taken up the invitation yet.")
	case Barred(account, now) != "":
		return refuse(Barred(account, now))
	case account.SamePerson(state.Accounts[holder.InvitedBy]):
		return refuse("You issued the link, so someone else must confirm who used it.")
	}
	return Authority{
		Subject: evidence.Subject{Account: holder.User, Entry: holder.Entry}, Roles: account.Roles(now),
		Choices: []Choice{{Decision: evidence.Confirm, Meaning: "Confirmation that the named person, and nobody else, holds this account"}},
	}
}
