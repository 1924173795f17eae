package authority

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Beforehand reports whether a signature at a time and a position of the log comes before a plan's
// window. The clock is not taken at its word: no call of the window may stand before that position.
func Beforehand(ctx context.Context, r store.Reader, plan *store.Document, at time.Time, position int64) (bool, error) {
	if !at.Before(plan.Period.From) {
		return false, nil
	}
	earlier, err := r.AnyCallBefore(ctx, plan.Scope, position)
	return !earlier, err
}

func (p Signer) approvePlan(ctx context.Context, plan *store.Document) (Authority, error) {
	qa := plan.RoleOf(service.SeatQA)
	switch {
	case len(plan.Signatures) > 0:
		return refuse("This plan has been signed."), nil
	case p.barred() != "":
		return refuse(p.barred()), nil
	case !slices.Contains(p.approverRoles(plan.Workflow), qa):
		needed := qa + " " + roleScope(plan.Workflow)
		return refuse(Refusal("The plan needs the role " + needed + ", and a policy that names that role.")), nil
	}
	meaning := "Approval of this pilot plan, before its window opens"
	beforehand, err := Beforehand(ctx, p.Reader, plan, p.Now, math.MaxInt64)
	if !beforehand {
		meaning = "Approval of this pilot plan, after its window opened"
	}
	choices := []Choice{
		{Decision: evidence.Approve, Meaning: meaning},
		{Decision: evidence.Reject, Meaning: "Rejection of this pilot plan"},
	}
	a := Authority{Roles: []string{qa}, Choices: choices}
	if p.is(plan.By) {
		a.forbidApproval("You wrote this plan, so someone else must approve it.")
	}
	return a, err
}

// PilotDecision returns evidence.NoGo if anyone has signed that, evidence.Go once every seat has
// signed go on the same result, and otherwise nothing.
func PilotDecision(results ...*store.Document) string {
	for _, result := range results {
		switch {
		case decided(result, evidence.NoGo):
			return evidence.NoGo
		case len(result.Signatures) > 0 && len(result.Signatures) == len(result.Seats):
			return evidence.Go
		}
	}
	return ""
}

// NoResult says why a plan can take no further result. It is empty if it can.
func NoResult(plan *store.Document, results store.Documents) Refusal {
	switch {
	case !decided(plan, evidence.Approve):
		return "Only an approved plan can have a result."
	case PilotDecision(results...) != "":
		return "This pilot has been decided, so its figures stand. Another try needs a new plan."
	}
	return ""
}

// decidePilot gives a say to the roles that the plan names, whether or not the policy does: the
// plan was approved in a role that it does name, and the decision allows no call.
func (p Signer) decidePilot(ctx context.Context, d *store.Document) (Authority, error) {
	since, err := p.Reader.Documents(ctx, d.Entry+1, evidence.KindResult)
	if err != nil {
		return Authority{}, err
	}
	var vacant []string
	for _, seat := range d.Seats {
		if !slices.ContainsFunc(d.Signatures, func(s evidence.Signature) bool { return s.Role == seat.Role }) {
			vacant = append(vacant, seat.Role)
		}
	}
	switch {
	case len(since.Following(d.Follows)) > 0:
		return refuse("Later figures have replaced these."), nil
	case len(vacant) == 0:
		return refuse("All three have signed."), nil
	case p.barred() != "":
		return refuse(p.barred()), nil
	case slices.ContainsFunc(d.Signatures, func(s evidence.Signature) bool { return p.is(s.User) }):
		return refuse("You have signed, and the decision needs three different people."), nil
	}
	taken := func(role string) bool { return !slices.Contains(vacant, role) }
	a := Authority{Roles: slices.DeleteFunc(p.Account.ApproverRoles(d.Workflow, p.Now), taken)}
	if len(a.Roles) == 0 {
		needed := strings.Join(vacant, " and ") + " " + roleScope(d.Workflow)
		return refuse(Refusal("The decision still needs " + needed + ", and you hold no such role.")), nil
	}
	meaning := "Go for the intended use, on this pilot's figures"
	if len(d.Departures) > 0 {
		meaning += " and despite its departures from the plan"
	}
	a.Choices = []Choice{
		{Decision: evidence.Go, Meaning: meaning},
		{Decision: evidence.NoGo, Meaning: "No-go for the intended use, on this pilot's figures"},
	}
	for _, earlier := range d.Signatures {
		signer := p.State.Accounts[earlier.User]
		canStillSign := signer.Signs(p.Now) && slices.Contains(signer.ApproverRoles(d.Workflow, p.Now), earlier.Role)
		if !canStillSign && PilotDecision(d) == "" {
			a.forbidApproval(Refusal(earlier.Name + " can no longer sign as " + earlier.Role + ". For a go, freeze the figures again."))
			break
		}
	}
	return a, nil
}
