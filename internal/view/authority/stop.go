package authority

import (
	"cmp"
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func (p Signer) releaseStop(_ context.Context, subject evidence.Subject) (Authority, error) {
	i := slices.IndexFunc(p.State.Stops, func(s service.Stop) bool { return s.Entry == subject.Entry })
	switch {
	case i < 0:
		return refuse("That stop is not in force."), nil
	case p.barred() != "":
		return refuse(p.barred()), nil
	}
	stop := p.State.Stops[i]
	roles := p.approverRoles(cmp.Or(stop.Workflow, stop.SessionWorkflow))
	if len(roles) == 0 {
		return refuse("A release needs an approver's role that the policy names, and that reaches as far as the stop does."), nil
	}
	return Authority{
		Subject: evidence.Subject{Session: stop.Session, Entry: stop.Entry}, Roles: roles,
		Choices: []Choice{{Decision: evidence.Release, Meaning: "Release of the emergency stop on " + stop.Scope()}},
	}, nil
}
