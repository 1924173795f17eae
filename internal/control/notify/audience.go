package notify

import (
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// The recipients that are no account. No user name looks like either.
const (
	room     = "" // whoever reads a channel that addresses nobody
	fallback = health.Fallback
)

// recipients lists who should hear of a subject now. It is empty if, and only if, the subject no
// longer applies. It is asked when a notice is made, and again before each try.
func (v *snapshot) recipients(t topic, s subject) []string {
	switch {
	case !v.applies(t, s):
		return nil
	case !v.personal:
		return []string{room}
	}
	users, enough := v.audience(t, s)
	if !enough || len(users) == 0 {
		users = append(users, fallback)
	}
	return users
}

// applies reports whether what a topic says of a subject is still true.
func (v *snapshot) applies(t topic, s subject) bool {
	proposal := v.state.Proposal
	switch t {
	case topicWaiting, topicReminder, topicEscalated:
		return v.canBeSigned(s)
	case topicHanded:
		return v.canBeSigned(s) && v.call(s.Session, s.Call).Owner == s.User
	case topicExpired:
		return v.call(s.Session, s.Call) != nil
	case topicException:
		return v.isOpenException(s)
	case topicExceptionHanded:
		return v.isOpenException(s) && v.exception(s.Exception).Owner == s.User
	case topicExceptionLate:
		return v.isOpenException(s) && v.isDue(v.exception(s.Exception))
	case topicUnconfirmed:
		a := v.state.Accounts[s.User]
		return a != nil && a.Unconfirmed() && a.Enrolled && !a.Disabled
	case topicProposed:
		return proposal != nil && proposal.Adopted == nil
	case topicAdopted:
		return v.state.Adoption(v.now) != nil
	case topicUnreachable:
		return v.state.Outage != ""
	case topicReachable:
		return v.state.Outage == ""
	}
	return true // a lockout, a stop and a release are news, whatever has followed
}

func (v *snapshot) canBeSigned(s subject) bool {
	c := v.call(s.Session, s.Call)
	return c != nil && c.Waiting() && !c.Expired(v.now) && !v.state.Observing
}

func (v *snapshot) isOpenException(s subject) bool {
	x := v.exception(s.Exception)
	return x != nil && x.Open()
}

func (v *snapshot) isDue(x *call.Exception) bool { return !x.Due.IsZero() && !x.Due.After(v.now) }

// audience lists the users to write to about a subject that applies, and reports whether they are
// enough to do what it needs. Where there is something to sign, it asks who may sign.
func (v *snapshot) audience(t topic, s subject) (users []string, enough bool) {
	admin := func(a *service.Account) bool { return a.Has(service.Admin, v.now) }
	switch t {
	case topicWaiting, topicReminder:
		return v.signers(v.call(s.Session, s.Call))
	case topicEscalated:
		return v.escalation(v.call(s.Session, s.Call))
	case topicExpired:
		c := v.call(s.Session, s.Call)
		roles := v.escalationRoles(c)
		for _, r := range c.Verdict.Reviews {
			roles = append(roles, slices.DeleteFunc(r.Roles(), func(role string) bool { return !c.Awaits(role) })...)
		}
		users = v.users(func(a *service.Account) bool { return v.holdsAny(a, c, roles) })
	case topicHanded, topicExceptionHanded:
		users = v.users(func(a *service.Account) bool { return a.User == s.User })
	case topicException, topicExceptionLate:
		x := v.exception(s.Exception)
		users = v.users(func(a *service.Account) bool {
			return a.User == x.Owner || v.signer(a).ForException(v.session(x.Session), x).NoSigning == ""
		})
	case topicLocked:
		// If the holder's mailbox is in the wrong hands too, someone else must still hear.
		users = v.users(func(a *service.Account) bool { return admin(a) || a.User == s.User })
		return users, slices.ContainsFunc(users, func(user string) bool { return user != s.User })
	case topicUnconfirmed:
		users = v.users(func(a *service.Account) bool {
			return v.authority(a, evidence.ActConfirm, evidence.Subject{Account: s.User}).NoSigning == ""
		})
	case topicStopped, topicReleased:
		e, err := v.Entry(v.ctx, s.Stop)
		v.fail(err)
		stop := data[service.Stop](v, e)
		everything := stop.Session == "" && stop.Workflow == ""
		if stop.Session != "" {
			stop.Workflow = v.session(stop.Session).Workflow
		}
		users = v.users(func(a *service.Account) bool {
			approvesInScope := len(a.ApproverRoles(stop.Workflow, v.now)) > 0
			return admin(a) || approvesInScope || (everything && authority.CanOperate(a, v.now))
		})
	case topicProposed, topicAdopted:
		users = v.users(func(a *service.Account) bool {
			return v.authority(a, evidence.ActPolicy, evidence.Subject{}).NoApprove == ""
		})
	case topicCheckpoint:
		users = v.users(func(a *service.Account) bool { return a.Has(service.Auditor, v.now) })
	default:
		users = v.users(admin)
	}
	return users, true
}

func (v *snapshot) reachable(a *service.Account) bool {
	return a.Mailbox() != "" && !a.Token && len(a.Roles(v.now)) > 0
}

// users lists the people who are wanted and can be written to.
func (v *snapshot) users(wanted func(*service.Account) bool) (users []string) {
	for user, a := range v.state.Accounts {
		if v.reachable(a) && wanted(a) {
			users = append(users, user)
		}
	}
	return users
}

// signers lists who can give c a signature that it needs, and reports whether they make its quorum.
func (v *snapshot) signers(c *call.Call) (users []string, quorum bool) {
	var signable [][]string // for each signer, the needed roles that they could sign for
	forbidden := c.Verdict.Then != verdict.Review
	users = v.users(func(a *service.Account) bool {
		may := v.signer(a).ForCall(v.session(c.Session), c)
		canDecide := may.NoApprove == "" || forbidden
		if !may.Wanted() || !canDecide {
			return false
		}
		for i, role := range may.Roles {
			may.Roles[i], _ = c.SignsFor(role, v.now)
		}
		signable = append(signable, may.Roles)
		return true
	})
	return users, forbidden || len(verdict.Vacant(c.Needed(), signable)) == 0 // one denial ends a forbidden call
}

// escalation adds the holders of c's escalation roles to its signers.
func (v *snapshot) escalation(c *call.Call) (users []string, enough bool) {
	users, enough = v.signers(c)
	roles := v.escalationRoles(c)
	holders := v.users(func(a *service.Account) bool { return v.holdsAny(a, c, roles) })
	users = append(users, holders...)
	slices.Sort(users)
	return slices.Compact(users), enough && (len(roles) == 0 || len(holders) > 0)
}

// escalationRoles lists the roles that c's overdue reviews turn to.
func (v *snapshot) escalationRoles(c *call.Call) (roles []string) {
	for _, r := range c.Verdict.Reviews {
		if r.EscalateTo != "" && !v.now.Before(c.Queued.Add(r.Overdue)) {
			roles = append(roles, r.EscalateTo)
		}
	}
	return roles
}

func (v *snapshot) holdsAny(a *service.Account, c *call.Call, roles []string) bool {
	wanted := func(role string) bool { return slices.Contains(roles, role) }
	return a.Signs(v.now) && slices.ContainsFunc(a.ApproverRoles(c.Workflow, v.now), wanted)
}
