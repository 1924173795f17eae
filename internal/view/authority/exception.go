package authority

import (
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// ForException says whether the holder of account may dispose of x.
func ForException(account *service.Account, state *service.State, s *call.Session, x *call.Exception, now time.Time) Authority {
	switch {
	case !x.Open():
		return refuse("This exception has a disposition.")
	case Barred(account, now) != "":
		return refuse(Barred(account, now))
	}
	a := Authority{
		Subject: evidence.Subject{Session: x.Session, Exception: x.ID, Entry: x.Latest.Seq},
		Roles:   state.ApproverRoles(account, s.Workflow, now),
		Choices: []Choice{
			{Decision: evidence.Accept, Meaning: "Disposition of this exception as acceptable"},
			{Decision: evidence.Correct, Meaning: "Disposition of this exception as corrected, or taken up in another record"},
		},
	}
	switch {
	case len(a.Roles) == 0:
		return refuse("A disposition needs an approver's role that the policy names, in this session's workflow.")
	case x.Cause == call.CauseDrift && state.Started(account, s.StartedBy):
		return refuse("You started this session, so someone else must settle its drift.")
	case x.Cause == call.CauseDrift:
		a.Choices[0].Meaning, a.Choices[0].NeedsRetest = "Acceptance of this configuration for this session, so that rules allow its calls again", true
	}
	return a
}
