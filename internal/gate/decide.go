package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/policy"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/wire"
)

// The longest reason, and the longest message to an agent, in characters.
const (
	MaxReason  = 4000
	MaxMessage = 900
)

// Refusal says why a person may not do what they asked, in words meant for them.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Signing is a person's wish to approve or deny a call.
type Signing struct {
	Session, Call string
	InputDigest   string // of the input that the person was shown
	Verdict       int64  // the entry of the verdict that the person was shown
	Result        string // wire.Allow or wire.Deny
	Role          string // empty for the first in which the person can sign
	Reason        string // stays in the evidence
	Message       string // what a denied agent is told; may be empty
}

// Authority is what one person may do about one call at one moment.
type Authority struct {
	Roles     []string // in which the person can sign
	NoSigning Refusal  // empty if they can at least deny
	NoApprove Refusal  // empty if they can approve too
}

// AuthorityOf works out what the holder of account may do about c. Pages show buttons by it, and
// Decide checks it again inside its transaction.
func AuthorityOf(account *service.Account, state *service.State, s *call.Session, c *call.Call, now time.Time) Authority {
	refuse := func(r Refusal) Authority { return Authority{NoSigning: r, NoApprove: r} }
	switch {
	case c.Decision != nil:
		return refuse("This call has already been decided.")
	case c.Imported:
		return refuse("This call was imported, so it cannot be answered from here.")
	case !c.Asked():
		return refuse("The platform did not ask about this call.")
	case len(c.Confirmations) > 0:
		return refuse("Someone outside Holdpoint has already answered this call.")
	case !c.Open():
		return refuse("The platform no longer waits for this call.")
	case c.Verdict == nil:
		return refuse("Holdpoint is still reading this session's history.")
	case c.Verdict.Ungoverned:
		return refuse("The session is in none of the policy's workflows, so Holdpoint does not answer it.")
	case state.Observing:
		return refuse("Holdpoint is only observing, and sends no answers.")
	case c.Expired(now):
		return refuse("The review has expired.")
	case account == nil || account.Token:
		return refuse("Only a person can sign.")
	case !account.Signs():
		return refuse("Your account cannot sign calls.")
	case slices.ContainsFunc(c.Signatures, func(s call.Signature) bool { return s.User == account.User }):
		return refuse("You have already signed. The call needs another person.")
	}
	var a Authority
	for _, role := range account.Roles {
		if _, ok := c.Place(role, now); ok {
			a.Roles = append(a.Roles, role)
		}
	}
	switch {
	case len(a.Roles) == 0:
		return refuse(Refusal("This call needs " + Describe(c.Needed()) + ", and you hold no such role."))
	case c.Verdict.Then != policy.Review:
		a.NoApprove = "The policy forbids this call, so it can only be denied."
	case strings.EqualFold(s.StartedBy, account.User):
		a.NoApprove = "You started this session, so someone else must approve its calls."
	}
	return a
}

// Describe puts needed approvals in words.
func Describe(needed []policy.Approver) string {
	var parts []string
	for _, a := range needed {
		parts = append(parts, fmt.Sprintf("%d × %s", a.Count, a.Role))
	}
	return strings.Join(parts, " and ")
}

// Decide records the signature of a user whom the caller has just authenticated. A denial decides
// the call, and so does the last approval that it needs. When Decide returns nil, signature and
// decision are durable, and the answer is in the outbox. A Refusal is logged too, unless the
// form was merely incomplete.
func (g *Gate) Decide(user string, s Signing) error {
	s.Reason, s.Message = strings.TrimSpace(s.Reason), strings.TrimSpace(s.Message)
	switch {
	case s.Result != wire.Allow && s.Result != wire.Deny:
		return Refusal("Choose to approve or to deny.")
	case s.Reason == "":
		return Refusal("Give a reason.")
	case utf8.RuneCountInString(s.Reason) > MaxReason:
		return Refusal(fmt.Sprintf("Keep the reason within %d characters.", MaxReason))
	case utf8.RuneCountInString(s.Message) > MaxMessage:
		return Refusal(fmt.Sprintf("Keep the message to the agent within %d characters.", MaxMessage))
	}
	defer g.signal()
	var refusal Refusal
	err := g.update(func(o op) error {
		l := o.Ledger(s.Session)
		c := l.Call(s.Call)
		if c == nil || c.Class == "" {
			return store.ErrNotFound
		}
		if refusal = o.sign(user, l, c, s); refusal != "" {
			o.Append(store.Record{Kind: call.KindRefusal, Session: l.ID, Key: c.ID, Data: call.Refusal{User: user, Result: s.Result, Cause: string(refusal)}})
		}
		return nil
	})
	if err == nil && refusal != "" {
		return refusal
	}
	return err
}

func (o op) sign(user string, l *call.Ledger, c *call.Call, s Signing) Refusal {
	if c.Verdict != nil {
		o.judge(l, c) // in case a doubt has arisen
	}
	for _, earlier := range c.Signatures {
		if signer := o.Service().Accounts[earlier.User]; c.Waiting() && (!signer.Signs() || !signer.Has(earlier.Role)) {
			o.Append(store.Record{Kind: call.KindLapse, Session: l.ID, Key: c.ID, Data: call.Lapse{User: earlier.User}})
		}
	}
	account, now := o.Service().Accounts[user], o.Now()
	authority := AuthorityOf(account, o.Service(), &l.Session, c, now)
	switch {
	case authority.NoSigning != "":
		return authority.NoSigning
	case s.Result == wire.Allow && authority.NoApprove != "":
		return authority.NoApprove
	case s.InputDigest != c.InputDigest || s.Verdict != c.Verdict.Seq:
		return "The call was judged again after you opened it. Read it once more, then sign."
	case s.Role != "" && !slices.Contains(authority.Roles, s.Role):
		return "You cannot sign this call in that role."
	}
	signature := call.Signature{
		User: user, Name: account.Name, Role: cmp.Or(s.Role, authority.Roles[0]),
		Result: s.Result, Reason: s.Reason, InputDigest: c.InputDigest, Policy: c.Verdict.Policy,
	}
	if place, _ := c.Place(signature.Role, now); place != signature.Role {
		signature.For = place
	}
	o.Append(store.Record{Kind: call.KindSignature, Session: l.ID, Key: c.ID, Data: signature})
	switch {
	case s.Result == wire.Deny:
		o.decide(c, call.Decision{Result: wire.Deny, By: call.ByHuman, Why: s.Reason, Message: cmp.Or(s.Message, "A reviewer denied this call.")})
	case len(c.Needed()) == 0:
		o.decide(c, call.Decision{Result: wire.Allow, By: call.ByHuman, Why: s.Reason})
	}
	return ""
}
