package authority

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// ForStop says whether the holder of account may release the stop in the given entry.
func ForStop(account *service.Account, state *service.State, entry int64, now time.Time) Authority {
	i := slices.IndexFunc(state.Stops, func(s service.Stop) bool { return s.Entry == entry })
	switch {
	case i < 0:
		return refuse("That stop is not in force.")
	case Barred(account, now) != "":
		return refuse(Barred(account, now))
	}
	stop := state.Stops[i]
	roles := state.ApproverRoles(account, cmp.Or(stop.Workflow, stop.SessionWorkflow), now)
	if len(roles) == 0 {
		return refuse("A release needs an approver's role that the policy names, and that reaches as far as the stop does.")
	}
	return Authority{
		Subject: evidence.Subject{Session: stop.Session, Entry: entry}, Roles: roles,
		Choices: []Choice{{Decision: evidence.Release, Meaning: "Release of the emergency stop on " + stop.Scope()}},
	}
}
