package gate

import (
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// NoteAuthority says which note the holder of account may sign on c. A note changes nothing about the call.
func NoteAuthority(account *service.Account, c *call.Call, now time.Time) Authority {
	a := Authority{Subject: evidence.Subject{Session: c.Session, Call: c.ID, Tool: c.Tool.String(), InputDigest: c.InputDigest, Entry: c.NoteEntry()}}
	switch {
	case a.Subject.Entry == 0:
		return refuse("A note is for a call that has an output, or for a reserved action that was refused.")
	case barred(account, now) != "":
		return refuse(barred(account, now))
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

func (o op) noteAct(account *service.Account, subject evidence.Subject) (act, error) {
	_, c, err := o.subjectCall(subject)
	if err != nil {
		return act{}, err
	}
	return act{Authority: NoteAuthority(account, c, o.Now()), session: c.Session, key: c.ID}, nil
}
