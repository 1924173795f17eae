package authority

import (
	"cmp"
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

func (p Signer) changePolicy(ctx context.Context, _ evidence.Subject) (Authority, error) {
	proposal := p.State.Proposal
	switch {
	case proposal == nil:
		return refuse("No policy is proposed."), nil
	case p.barred() != "":
		return refuse(p.barred()), nil
	}
	inForce, inForceErr := policies.InForce(ctx, p.Reader, p.State)
	proposed, proposedErr := policies.At(ctx, p.Reader, proposal.Entry)
	if err := cmp.Or(inForceErr, proposedErr); err != nil {
		return Authority{}, err
	}
	reject := Choice{Decision: evidence.Reject, Meaning: "Rejection of this policy"}
	a := Authority{
		Subject: evidence.Subject{Policy: proposal.Version, Entry: proposal.Entry},
		Roles:   p.Account.Roles(p.Now), Choices: []Choice{reject},
	}
	adopted, approver := p.State.Adoption(p.Now), inForce.ChangeApprover()
	switch {
	case adopted == nil:
		a.Choices = []Choice{{
			Decision: evidence.Adopt, Meaning: "Adoption of this policy as my change, for a second person's approval",
			NeedsReference: true, NeedsRetest: !proposed.SameBaselines(inForce),
		}, reject}
	case p.is(adopted.User):
		a.NoApprove = "You adopted this change, so a second person must approve it."
	case !slices.Contains(p.Account.ApproverRoles("", p.Now), approver):
		a.NoApprove = Refusal("Approving a policy needs the role " + approver + ", for every workflow.")
	default:
		a.Roles = []string{approver}
		a.Choices = []Choice{{Decision: evidence.Approve, Meaning: "Approval of this policy, which puts it in force"}, reject}
	}
	return a, nil
}
