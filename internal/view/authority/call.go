package authority

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// ForCall says what the holder of account may sign about c.
func ForCall(account *service.Account, state *service.State, s *call.Session, c *call.Call, now time.Time) Authority {
	switch {
	case c.Decision != nil:
		return refuse(decidedBy(c))
	case c.Imported:
		return refuse("This call was imported, so it cannot be answered from here.")
	case !c.Asked() && c.Claim == nil && c.Custom() && c.Open():
		return refuse("A custom call that did not ask is decided only once a worker has claimed it.")
	case !c.Asked() && c.Claim == nil:
		return refuse("The platform did not ask about this call.")
	case len(c.Confirmations) > 0 && !c.Decidable():
		return refuse("Someone outside Holdpoint has already answered this call.")
	case !c.Open():
		return refuse("The platform no longer waits for this call.")
	case c.Verdict == nil:
		return refuse("Holdpoint is still reading this session's history.")
	case c.Verdict.Ungoverned():
		return refuse("The session is in none of the policy's workflows, so Holdpoint does not answer it.")
	case state.Observing:
		return refuse("Holdpoint is only observing, and sends no answers.")
	case c.Expired(now):
		return refuse("The review has expired.")
	case Barred(account, now) != "":
		return refuse(Barred(account, now))
	}
	is := func(user string) bool { return account.SamePerson(state.Accounts[user]) }
	signed := slices.ContainsFunc(c.Signatures, func(s evidence.Signature) bool { return is(s.User) })
	a := Authority{
		Subject: evidence.Subject{Session: s.ID, Call: c.ID, Tool: c.Tool.String(), InputDigest: c.InputDigest, Policy: c.Verdict.Policy, Entry: c.Verdict.Seq, RecordVersion: c.SeenVersion()},
		Choices: []Choice{{Decision: evidence.Allow, Meaning: "Approval of this call"}, {Decision: evidence.Deny, Meaning: "Denial of this call"}},
		Roles: slices.DeleteFunc(account.ApproverRoles(s.Workflow, now), func(role string) bool {
			_, needed := c.Place(role, now)
			return !needed
		}),
	}
	// One denial ends a call, so whoever holds a role in its reviews can deny it to the last.
	if a.Spare = signed || len(a.Roles) == 0; a.Spare {
		a.Roles = slices.DeleteFunc(account.ApproverRoles(s.Workflow, now), func(role string) bool { return !c.Concerns(role, now) })
	}
	switch {
	case len(a.Roles) == 0:
		return refuse(Refusal("This call needs " + DescribeApprovers(c.Needed()) + ", and you hold no such role for it."))
	case signed:
		a.NoApprove = "You have already signed, and the call needs another person. You can still deny it."
	case a.Spare:
		a.NoApprove = Refusal("Your role has approved, and the call now needs " + DescribeApprovers(c.Needed()) + ". You can still deny it.")
	case c.Verdict.MayHaveRun:
		a.NoApprove = "This call may already have run, so it can only be denied. The agent can ask anew."
	case c.Verdict.Then != verdict.Review:
		a.NoApprove = "The policy forbids this call, so it can only be denied."
	case state.Started(account, s.StartedBy):
		a.NoApprove = "You started this session, so someone else must approve its calls."
	case HasMessaged(account, state, s):
		a.NoApprove = "You have sent this session a message, so someone else must approve its calls."
	case c.Unverified() != "":
		a.NoApprove = Refusal(c.Unverified() + " While that is so, the call can only be denied.")
	}
	if a.NoApprove != "" {
		a.Choices = a.Choices[1:]
	}
	return a
}

// decidedBy tells the person who came second what came first.
func decidedBy(c *call.Call) Refusal {
	by := "by " + string(c.Decision.By)
	if n := len(c.Signatures); c.Decision.By == call.ByHuman && n > 0 {
		by = "by " + c.Signatures[n-1].Name
	}
	return Refusal(fmt.Sprintf("This call has already been decided, %s: %s.", by, c.Decision.Result))
}

// DescribeApprovers puts needed approvals in words.
func DescribeApprovers(needed []verdict.Approver) string {
	var parts []string
	for _, a := range needed {
		parts = append(parts, fmt.Sprintf("%d × %s", a.Count, a.Role))
	}
	return strings.Join(parts, " and ")
}

// HasMessaged reports whether the holder of account has sent the session a message.
func HasMessaged(account *service.Account, state *service.State, s *call.Session) bool {
	return state.Own(account, s.Messengers)
}

// ForNote says which note the holder of account may sign on c. A note changes nothing about the call.
func ForNote(account *service.Account, c *call.Call, now time.Time) Authority {
	a := Authority{Subject: evidence.Subject{Session: c.Session, Call: c.ID, Tool: c.Tool.String(), InputDigest: c.InputDigest, Entry: c.NoteEntry()}}
	switch {
	case a.Subject.Entry == 0:
		return refuse("A note is for a call that has an output, or for a reserved action that was refused.")
	case Barred(account, now) != "":
		return refuse(Barred(account, now))
	case len(c.Outputs()) > 0:
		a.Choices = []Choice{
			{Decision: evidence.NoIssues, Meaning: "Review of this call's output, which found no issues"},
			{Decision: evidence.Issues, Meaning: "Review of this call's output, which found issues"},
		}
	default:
		a.Choices = []Choice{{Decision: evidence.Receipt, Meaning: "Confirmation that a person did this in the system that holds the record", NeedsReference: true}}
	}
	if a.Roles = account.ApproverRoles(c.Workflow, now); len(a.Roles) == 0 {
		return refuse("A note needs an approver's role in this session's workflow.")
	}
	return a
}
