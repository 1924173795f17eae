// Package authority says who may sign what, and what may be erased. It only reads: pages ask it
// which forms to show, and the gate asks it again in the transaction that takes a signature.
package authority

import (
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// Refusal says why a person may not do what they asked, in words meant for them.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Authority is what one person may sign about one subject at one moment. Pages show their forms
// by it, and the gate works it out again inside the transaction that takes the signature.
type Authority struct {
	Subject   evidence.Subject
	Roles     []string // in which the person can sign
	Choices   []Choice // empty if the person can sign nothing
	NoSigning Refusal  // why Choices is empty
	NotNeeded bool     // the call does not wait for this person, who can still deny it
	NoApprove Refusal  // why Choices lacks the favourable decision; may be empty
}

// Choice is a decision that a person can sign.
type Choice struct {
	Decision       string
	Meaning        string
	NeedsReference bool
	NeedsRetest    bool
}

// Wanted reports whether the subject waits for what this person can sign.
func (a Authority) Wanted() bool { return a.NoSigning == "" && !a.NotNeeded }

// Approvable reports whether the subject waits for the favourable decision, and this person can give it.
func (a Authority) Approvable() bool { return a.Wanted() && a.NoApprove == "" }

func refuse(r Refusal) Authority { return Authority{NoSigning: r, NoApprove: r} }

// forbidApproval takes away the favourable decision, which is the first of the choices.
func (a *Authority) forbidApproval(why Refusal) {
	a.NoApprove = why
	a.Choices = a.Choices[1:]
}

// Barred says why an account can neither sign nor freeze anything. It is empty if it can.
func Barred(a *service.Account, now time.Time) Refusal {
	switch {
	case a == nil || a.Token:
		return "Only a person can sign."
	case a.Suspended:
		return "Your account is suspended."
	case a.Unconfirmed():
		return "You cannot sign until a second person confirms that you hold this account."
	case a.Has(service.Auditor, now):
		return "An auditor only reads."
	case !a.Signs(now):
		return "You hold no role in which to sign."
	}
	return ""
}

// CanOperate reports whether an account takes part in the work, and so can own things, stop agents
// and propose policies. Auditors and programs do not.
func CanOperate(a *service.Account, now time.Time) bool {
	return a != nil && !a.Token && len(a.Roles(now)) > 0 && !a.Has(service.Auditor, now)
}

// CanOwn reports whether an account can look after an exception in a session with the given workflows.
func CanOwn(a *service.Account, workflows string, now time.Time) bool {
	return CanOperate(a, now) && a.Reach(now).Has(workflows)
}

// ErrBeyondReach refuses a person whose roles are all in other workflows. It tells them nothing of the subject.
const ErrBeyondReach Refusal = "Your roles are limited to certain workflows, and this goes beyond them."

// roleScope names the place in which a role must be held.
func roleScope(workflow string) string {
	if workflow == "" {
		return "for every workflow"
	}
	return "in the workflow " + workflow
}
