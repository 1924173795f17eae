package authority

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Act is what Holdpoint knows about one kind of thing that a person can sign, besides how its
// signature is folded.
type Act struct {
	authority finder

	Sign          service.Sign // under which a review lists its signatures; reviews take those in a session with their calls
	AsksReference bool         // its form has a field for a record in another system, even where no choice needs one
}

// A finder works out what a person may sign about a subject.
type finder func(Signer, context.Context, evidence.Subject) (Authority, error)

const asksReference, noReference = true, false

// Acts has a row for each act. The rows name no fields, so that one which lacks a column does not compile.
var Acts = map[evidence.Act]Act{
	evidence.ActDecide:  {Signer.decideCall, service.NoSign, noReference},
	evidence.ActNote:    {Signer.noteCall, service.NoSign, asksReference},
	evidence.ActDispose: {Signer.disposeOfException, service.NoSign, asksReference},

	evidence.ActRelease:     {Signer.releaseStop, service.SignStop, noReference},
	evidence.ActReleaseHold: {Signer.releaseHold, service.SignRetention, noReference},
	evidence.ActPolicy:      {Signer.changePolicy, service.SignPolicyChange, noReference},
	evidence.ActConfirm:     {Signer.confirmHolder, service.SignRoleChange, noReference},

	evidence.ActAudit:     {onDocument(evidence.KindAudit, Signer.signReview), service.NoSign, asksReference},
	evidence.ActPlan:      {onDocument(evidence.KindPlan, Signer.approvePlan), service.SignPilot, asksReference},
	evidence.ActPilot:     {onDocument(evidence.KindResult, Signer.decidePilot), service.SignPilot, asksReference},
	evidence.ActRetention: {onDocument(evidence.KindRetention, Signer.setRetention), service.SignRetention, asksReference},
	evidence.ActErase:     {onDocument(evidence.KindErasure, Signer.eraseSessions), service.SignRetention, asksReference},

	evidence.ActAccess:      {onDocument(evidence.KindAccessReview, Signer.reviewAccess), service.SignRoleChange, asksReference},
	evidence.ActCriticality: {onDocument(evidence.KindCriticality, Signer.stateCriticality), service.SignSetting, asksReference},
}

// Signer is the holder of an account, and the store as it is at one moment.
type Signer struct {
	Account *service.Account // nil for nobody
	Reader  store.Reader
	State   *service.State
	Now     time.Time
}

// ErrNoSuchAct is returned for an act that is not among Acts.
const ErrNoSuchAct Refusal = "There is no such thing to sign."

// For says what the person may sign about a subject, of which it reads only what names it. It
// returns store.ErrNotFound if there is no such subject.
func (p Signer) For(ctx context.Context, act evidence.Act, subject evidence.Subject) (Authority, error) {
	row, known := Acts[act]
	if !known {
		return Authority{}, ErrNoSuchAct
	}
	return row.authority(p, ctx, subject)
}

func (p Signer) barred() Refusal { return Barred(p.Account, p.Now) }

// beyondReach refuses someone who holds roles, but none in any of the given workflows. It is empty for anyone else.
func (p Signer) beyondReach(workflows string) Refusal {
	hasRole := p.Account != nil && len(p.Account.Roles(p.Now)) > 0
	if hasRole && !p.Account.Reach(p.Now).Has(workflows) {
		return ErrBeyondReach
	}
	return ""
}

// is reports whether the person is one of users, under this account or another.
func (p Signer) is(users ...string) bool { return p.State.IsOneOf(p.Account, users) }

// approverRoles lists the person's roles in a workflow that the policy gives a say.
func (p Signer) approverRoles(workflow string) []string {
	return p.State.ApproverRoles(p.Account, workflow, p.Now)
}
