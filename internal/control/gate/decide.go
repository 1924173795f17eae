package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// CallAuthority says what the holder of account may sign about c.
func CallAuthority(account *service.Account, state *service.State, s *call.Session, c *call.Call, now time.Time) Authority {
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
	case barred(account, now) != "":
		return refuse(barred(account, now))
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
		return refuse(Refusal("This call needs " + Describe(c.Needed()) + ", and you hold no such role for it."))
	case signed:
		a.NoApprove = "You have already signed, and the call needs another person. You can still deny it."
	case a.Spare:
		a.NoApprove = Refusal("Your role has approved, and the call now needs " + Describe(c.Needed()) + ". You can still deny it.")
	case c.Verdict.MayHaveRun:
		a.NoApprove = "This call may already have run, so it can only be denied. The agent can ask anew."
	case c.Verdict.Then != verdict.Review:
		a.NoApprove = "The policy forbids this call, so it can only be denied."
	case state.Started(account, s.StartedBy):
		a.NoApprove = "You started this session, so someone else must approve its calls."
	case hasMessaged(account, state, s):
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

// Describe puts needed approvals in words.
func Describe(needed []verdict.Approver) string {
	var parts []string
	for _, a := range needed {
		parts = append(parts, fmt.Sprintf("%d × %s", a.Count, a.Role))
	}
	return strings.Join(parts, " and ")
}

func (o op) subjectCall(subject evidence.Subject) (*call.Ledger, *call.Call, error) {
	if !wire.ValidID(subject.Session) {
		return nil, nil, store.ErrNotFound
	}
	l := o.Ledger(subject.Session)
	c := l.Call(subject.Call)
	if c == nil || c.Class == "" {
		return nil, nil, store.ErrNotFound
	}
	return l, c, nil
}

// callAct is the signing of a call. A denial decides it, and so does the last approval it needs.
func (o op) callAct(account *service.Account, subject evidence.Subject) (act, error) {
	l, c, err := o.subjectCall(subject)
	if err != nil {
		return act{}, err
	}
	if c.Verdict != nil {
		o.judge(l, c) // in case a doubt has arisen
	}
	now := o.Now()
	o.lapseApprovals(l, c)
	return act{
		Authority: CallAuthority(account, o.Service(), &l.Session, c, now), session: l.ID, key: c.ID,
		standIn: func(role string) string {
			if place, _ := c.Place(role, now); place != role {
				return place
			}
			return ""
		},
		then: func(s evidence.Statement) error {
			told := "A reviewer denied this call."
			if c.Verdict.MayHaveRun {
				told = mayHaveRun
			}
			switch {
			case s.Decision == evidence.Deny:
				o.decide(c, call.Decision{Result: wire.Deny, By: call.ByHuman, Why: s.Reason, Message: cmp.Or(s.Message, told)})
			case len(c.Needed()) == 0:
				o.decide(c, call.Decision{Result: wire.Allow, By: call.ByHuman, Why: s.Reason})
			}
			return nil
		},
	}, nil
}
