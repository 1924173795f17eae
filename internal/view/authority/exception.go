package authority

import (
	"context"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

func (p Signer) disposeOfException(ctx context.Context, subject evidence.Subject) (Authority, error) {
	x, err := p.Reader.Exception(ctx, subject.Exception)
	if err != nil {
		return Authority{}, err
	}
	s, err := p.Reader.Session(ctx, x.Session)
	if err != nil {
		return Authority{}, err
	}
	return p.ForException(s, x), nil
}

// ForException is For for disposing of an exception that has been read already, with its session. It needs no Reader.
func (p Signer) ForException(s *call.Session, x *call.Exception) Authority {
	switch {
	case p.beyondReach(s.Workflow) != "":
		return refuse(ErrBeyondReach)
	case !x.Open():
		return refuse("This exception has a disposition.")
	case p.barred() != "":
		return refuse(p.barred())
	}
	a := Authority{
		Subject: evidence.Subject{Session: x.Session, Exception: x.ID, Entry: x.Latest.Seq},
		Roles:   p.approverRoles(s.Workflow),
		Choices: []Choice{
			{Decision: evidence.Accept, Meaning: "Disposition of this exception as acceptable"},
			{Decision: evidence.Correct, Meaning: "Disposition of this exception as corrected, or taken up in another record"},
		},
	}
	switch {
	case len(a.Roles) == 0:
		return refuse("A disposition needs an approver's role that the policy names, in this session's workflow.")
	case (x.Cause == call.CauseDrift || x.Cause == call.CauseDetour) && p.State.HasStarted(p.Account, s):
		return refuse("You started this session, so someone else must settle its drift.")
	case x.Cause == call.CauseDrift:
		const meaning = "Acceptance of this configuration for this session, so that rules allow its calls again"
		a.Choices[0] = Choice{Decision: evidence.Accept, Meaning: meaning, NeedsRetest: true}
	}
	return a
}
