package authority

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// ForPolicy says what the holder of account may sign about the proposal, whose policy is proposed.
func ForPolicy(account *service.Account, state *service.State, inForce, proposed *policy.Policy, now time.Time) Authority {
	proposal := state.Proposal
	switch {
	case proposal == nil:
		return refuse("No policy is proposed.")
	case Barred(account, now) != "":
		return refuse(Barred(account, now))
	}
	reject := Choice{Decision: evidence.Reject, Meaning: "Rejection of this policy"}
	a := Authority{Subject: evidence.Subject{Policy: proposal.Version, Entry: proposal.Entry}, Roles: account.Roles(now), Choices: []Choice{reject}}
	adopted, approver := proposal.Adopted, inForce.ChangeApprover()
	switch {
	case adopted == nil || !state.Accounts[adopted.User].Signs(now):
		a.Choices = []Choice{{
			Decision: evidence.Adopt, Meaning: "Adoption of this policy as my change, for a second person's approval",
			NeedsReference: true, NeedsRetest: !proposed.SameBaselines(inForce),
		}, reject}
	case account.SamePerson(state.Accounts[adopted.User]):
		a.NoApprove = "You adopted this change, so a second person must approve it."
	case !slices.Contains(account.ApproverRoles("", now), approver):
		a.NoApprove = Refusal("Approving a policy needs the role " + approver + ", for every workflow.")
	default:
		a.Roles = []string{approver}
		a.Choices = []Choice{{Decision: evidence.Approve, Meaning: "Approval of this policy, which puts it in force"}, reject}
	}
	return a
}
