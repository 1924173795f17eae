package authority

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

func (p Signer) decideCall(ctx context.Context, subject evidence.Subject) (Authority, error) {
	c, err := p.call(ctx, subject)
	if err != nil {
		return Authority{}, err
	}
	s, err := p.Reader.Session(ctx, c.Session)
	if err != nil {
		return Authority{}, err
	}
	return p.ForCall(s, c), nil
}

// call returns the call that a subject names. One whose own event has not arrived does not count.
func (p Signer) call(ctx context.Context, subject evidence.Subject) (*call.Call, error) {
	c, err := p.Reader.Call(ctx, subject.Session, subject.Call)
	if err == nil && c.Class == "" {
		return nil, store.ErrNotFound
	}
	return c, err
}

// undecidable says why nobody can decide c. It is empty if someone can.
func (p Signer) undecidable(c *call.Call) Refusal {
	waitsForUs := c.Asked() || c.Claim != nil
	switch {
	case c.Decision != nil:
		return decidedBy(c)
	case c.Imported:
		return "This call was imported, so it cannot be answered from here."
	case !waitsForUs && c.RunsOnGrant() && c.Open():
		return "A custom call that did not ask is decided only once a worker has claimed it."
	case !waitsForUs:
		return "The platform did not ask about this call."
	case len(c.Confirmations) > 0 && !c.Decidable():
		return "Someone outside Holdpoint has already answered this call."
	case !c.Open():
		return "The platform no longer waits for this call."
	case c.Verdict == nil:
		return "Holdpoint is still reading this session's history."
	case c.Verdict.Ungoverned():
		return "The session is in none of the policy's workflows, so Holdpoint does not answer it."
	case p.State.Observing:
		return "Holdpoint is only observing, and sends no answers."
	case c.Expired(p.Now):
		return "The review has expired."
	}
	return ""
}

// ForCall says what the person may sign on a call that is already loaded, with its session. It needs no Reader.
func (p Signer) ForCall(s *call.Session, c *call.Call) Authority {
	if refusal := cmp.Or(p.beyondReach(s.Workflow), p.undecidable(c), p.barred()); refusal != "" {
		return refuse(refusal)
	}
	signed := slices.ContainsFunc(c.Signatures, func(s evidence.Signature) bool { return p.is(s.User) })
	a := Authority{
		Subject: evidence.Subject{
			Session: s.ID, Call: c.ID, Tool: c.Tool.String(), InputDigest: c.InputDigest,
			Policy: c.Verdict.Policy, Entry: c.Verdict.Seq, RecordVersion: c.SeenVersion(),
		},
		Choices: []Choice{
			{Decision: evidence.Allow, Meaning: "Approval of this call"},
			{Decision: evidence.Deny, Meaning: "Denial of this call"},
		},
		Roles: c.Useful(p.Account.ApproverRoles(s.Workflow, p.Now), p.Now),
	}
	// One denial ends a call, so whoever holds a role in its reviews can deny it to the last.
	a.NotNeeded = signed || len(a.Roles) == 0
	if a.NotNeeded {
		a.Roles = slices.DeleteFunc(p.Account.ApproverRoles(s.Workflow, p.Now), func(role string) bool { return !c.Concerns(role, p.Now) })
	}
	if len(a.Roles) == 0 {
		return refuse(Refusal("This call needs " + verdict.Describe(c.Needed()) + ", and you hold no such role for it."))
	}
	if why := p.whyOnlyDeny(s, c, signed, a.NotNeeded); why != "" {
		a.forbidApproval(why)
	}
	return a
}

// whyOnlyDeny says why a person who can deny c cannot approve it. It is empty if they can.
func (p Signer) whyOnlyDeny(s *call.Session, c *call.Call, signed, notNeeded bool) Refusal {
	switch {
	case signed:
		return "You have already signed, and the call needs another person. You can still deny it."
	case notNeeded:
		return Refusal("Your role has approved, and the call now needs " + verdict.Describe(c.Needed()) + ". You can still deny it.")
	case c.Verdict.MayHaveRun || c.Bypass != nil:
		return "This call may already have run, so it can only be denied. The agent can ask anew."
	case c.Verdict.Then != verdict.Review:
		return "The policy forbids this call, so it can only be denied."
	case p.State.HasStarted(p.Account, s):
		return "You started this session, so someone else must approve its calls."
	case p.State.HasMessaged(p.Account, s):
		return "You have sent this session a message, so someone else must approve its calls."
	case c.WhyUnverified() != "":
		return Refusal(c.WhyUnverified() + " While that is so, the call can only be denied.")
	}
	return ""
}

// decidedBy tells the person who came second what came first.
func decidedBy(c *call.Call) Refusal {
	by := "by " + string(c.Decision.By)
	if n := len(c.Signatures); c.Decision.By == call.ByHuman && n > 0 {
		by = "by " + c.Signatures[n-1].Name
	}
	return Refusal(fmt.Sprintf("This call has already been decided, %s: %s.", by, c.Decision.Result))
}

func (p Signer) noteCall(ctx context.Context, subject evidence.Subject) (Authority, error) {
	c, err := p.call(ctx, subject)
	if err != nil {
		return Authority{}, err
	}
	return p.ForNote(c), nil
}

// ForNote says which note the person may sign on a call that is already loaded. A note changes nothing about the call.
func (p Signer) ForNote(c *call.Call) Authority {
	a := Authority{Subject: evidence.Subject{
		Session: c.Session, Call: c.ID, Tool: c.Tool.String(), InputDigest: c.InputDigest, Entry: c.NoteEntry(),
	}}
	switch {
	case p.beyondReach(c.Workflow) != "":
		return refuse(ErrBeyondReach)
	case a.Subject.Entry == 0:
		return refuse("A note is for a call that has an output, or for a reserved action that was refused.")
	case p.barred() != "":
		return refuse(p.barred())
	case len(c.Outputs()) > 0:
		a.Choices = []Choice{
			{Decision: evidence.NoIssues, Meaning: "Review of this call's output, which found no issues"},
			{Decision: evidence.Issues, Meaning: "Review of this call's output, which found issues"},
		}
	default:
		const meaning = "Confirmation that a person did this in the system that holds the record"
		a.Choices = []Choice{{Decision: evidence.Receipt, Meaning: meaning, NeedsReference: true}}
	}
	a.Roles = p.Account.ApproverRoles(c.Workflow, p.Now)
	if len(a.Roles) == 0 {
		return refuse("A note needs an approver's role in this session's workflow.")
	}
	return a
}
