package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

// history finds the warning signs among the entries about the service. They bear on every workflow
// and record, so only the period narrows them.
type history struct {
	*compiler
	accounts map[string]service.Account
	since    map[string]time.Time // when each account last changed
	stops    map[int64]Item       // those in force, by their entries
	refused  map[string]bool      // by application, action and day
	downtime *report.DowntimeFold
}

func (c *compiler) service(ctx context.Context, r store.Reader) error {
	h := history{c, map[string]service.Account{}, map[string]time.Time{}, map[int64]Item{}, map[string]bool{}, &report.DowntimeFold{}}
	err := r.EachServiceEntry(ctx, 0, service.ReviewedKinds(), h.next)
	for _, a := range h.accounts {
		h.expiredGrants(a, h.Frozen)
	}
	for _, stop := range h.stops {
		h.addLasting(stop, time.Time{})
	}
	for _, span := range h.downtime.Spans() {
		h.addDowntime(span)
	}
	return err
}

// next lists an entry under its kind's sign. A kind with no case here is listed in the words that it has elsewhere.
func (h history) next(e evidence.Entry) error {
	item := Item{Kind: Kind(service.SignOf(e.Kind)), Entry: e.Seq, Time: e.Time}
	switch e.Kind {
	case evidence.KindSignature:
		return h.signature(item, e)
	case service.KindAccount:
		return fold.With(e, func(a service.Account) { h.account(item, a) })
	case service.KindAccess:
		item.Account = e.Key
		return fold.With(e, func(a service.Access) { h.lockout(item, a) })
	case service.KindPolicy:
		return fold.With(e, func(p service.Policy) {
			if p.Proposal == 0 {
				item.About = e.Seq
				h.addInPeriod(item.saying(fmt.Sprintf("The policy %.12s came into force from the host.", p.Version)))
			}
		})
	case service.KindStop:
		item.About = e.Seq
		return fold.With(e, func(s service.Stop) {
			s.Entry = e.Seq
			text := fmt.Sprintf("%s stopped %s, with the reason %q.", h.name(s.By), s.Scope(), s.Reason)
			if !s.HasReason() {
				text = fmt.Sprintf("%s stopped %s, and gave no reason.", h.name(s.By), s.Scope())
			}
			if !h.state.StopConcerns(h.readers(), s) {
				text = h.name(s.By) + " put a stop in force outside this workflow."
			}
			h.stops[e.Seq] = item.saying(text, s.By)
		})
	case service.KindObjection:
		return fold.With(e, func(o service.Objection) { h.objection(item.saying(service.Tell(e).Text), o) })
	case service.KindStart, service.KindOutage:
		return h.downtime.Next(e)
	}
	text, parties := h.words(e)
	h.addInPeriod(item.saying(text, parties...))
	return nil
}

// saying returns the item with its text, and the users whose own act it is.
func (i Item) saying(text string, parties ...string) Item {
	i.Text, i.Parties = text, parties
	return i
}

// words tells an entry that is listed whatever it holds.
func (h history) words(e evidence.Entry) (text string, parties []string) {
	switch e.Kind {
	case service.KindKey:
		return "The log's signing key was rotated.", nil
	case service.KindReindex:
		return "The indexes were rebuilt from the log.", nil
	case service.KindClock:
		c := fold.Read[service.Clock](e.Data)
		if c.SteppedBack == 0 {
			return fmt.Sprintf("The server's clock stood %+d s from the platform's.", c.Skew), nil
		}
		return fmt.Sprintf("The server's clock stepped back by %d s.", c.SteppedBack), nil
	case service.KindHold:
		hold := fold.Read[service.Hold](e.Data)
		if !h.readers().Everything {
			return h.name(hold.By) + " placed a hold.", []string{hold.By}
		}
		return fmt.Sprintf("%s put a hold on %s, with the reason %q.", h.name(hold.By), hold.Scope(), hold.Reason), []string{hold.By}
	case service.KindLogin, service.KindSecondFactor:
		return "The host changed a setting. " + service.Tell(e).Text, nil
	case service.KindWorkspace:
		return "The store was tied to the workspace " + fold.Read[service.Workspace](e.Data).ID + ".", nil
	case service.KindPrices:
		return h.name(service.Host) + ": " + service.Tell(e).Text, []string{service.Host}
	}
	return service.Tell(e).Text, nil
}

func (h history) account(item Item, a service.Account) {
	h.expiredGrants(h.accounts[a.User], item.Time)
	before, known := h.accounts[a.User]
	a.Entry = item.Entry
	h.accounts[a.User], h.since[a.User] = a, item.Time
	if change := accountChange(before, a, known); change != "" {
		item.Account = a.User
		text := fmt.Sprintf("%s %s. Its roles: %s. %s", h.name(a.By), change, service.Describe(a.Grants), a.Why())
		h.addInPeriod(item.saying(strings.TrimSpace(text), a.User, a.By))
	}
}

func (h history) lockout(item Item, a service.Access) {
	switch user := item.Account; {
	case a.Act == service.Locked && user == "":
		h.addInPeriod(item.saying("Sign-ins under names that are nobody's were locked."))
	case a.Act == service.Locked:
		h.addInPeriod(item.saying("The account of "+h.name(user)+" was locked.", user))
	case a.Act == service.Unlocked:
		h.addInPeriod(item.saying(h.name(a.By)+" unlocked the account of "+h.name(user)+". "+a.Why(), user, a.By))
	}
}

// objection lists a refusal, unless the application has had the same on that day.
func (h history) objection(item Item, o service.Objection) {
	if h.isOfAnotherWorkflow(o.Application) {
		item.Text = "The proxy refused a request of " + o.Application + ", which is limited to another workflow."
	}
	key := fmt.Sprintln(o.Application, o.Action, item.Time.In(h.Period.From.Location()).Format(time.DateOnly))
	if !o.Observing && !h.refused[key] && h.Period.Contains(item.Time) {
		h.refused[key] = true
		h.add(item)
	}
}

func (h history) addDowntime(span report.DowntimeSpan) {
	start := Item{Kind: Downtime, Entry: span.Entry, Time: span.Until}
	switch span.Kind { //nolint:exhaustive // a restore is listed as the entry that it is
	case report.NotYetStarted:
		if span.Until.After(h.Period.From) {
			h.add(start.saying("Holdpoint started for the first time. It gated nothing before."))
		}
	case report.NotRunning:
		if h.Meets(span.From, span.Until) {
			length := prose.Duration(span.Until.Sub(span.From))
			h.add(start.saying(fmt.Sprintf("Holdpoint started, %s after its last sign of life.", length)))
		}
	case report.Unreachable:
		text := "The platform could not be reached: " + span.Cause + "."
		h.addLasting(Item{Kind: Downtime, Entry: span.Entry, Time: span.From, Text: text}, span.Until)
	case report.OnlyObserving:
		const text = "Holdpoint began only to observe, and answered nothing."
		h.addLasting(Item{Kind: Observing, Entry: span.Entry, Time: span.From, Text: text}, span.Until)
	}
}

func (h history) signature(item Item, e evidence.Entry) error {
	s, _, err := evidence.ParseSignature(e)
	sign := authority.Acts[s.Act].Sign
	if err != nil || sign == service.NoSign {
		return err
	}
	item.Kind = Kind(sign)
	if item.Kind != Retention && item.Kind != RoleChange { // a review links to neither by its entry
		item.About = s.Subject.Entry
	}
	signer := h.name(s.User)
	switch s.Act {
	case evidence.ActRelease:
		if stop, inForce := h.stops[s.Subject.Entry]; inForce {
			h.addLasting(stop, e.Time)
			delete(h.stops, s.Subject.Entry)
		}
		h.addInPeriod(item.saying(fmt.Sprintf("%s released the stop of entry %d.", signer, s.Subject.Entry), s.User))
	case evidence.ActConfirm:
		item.Account = s.Subject.Account
		text := fmt.Sprintf("%s confirmed who holds the account of %s.", signer, h.name(item.Account))
		h.addInPeriod(item.saying(text, s.User, item.Account))
	case evidence.ActPolicy:
		h.addInPeriod(item.saying(fmt.Sprintf("%s signed %q on the policy %.12s.", signer, s.Decision, s.Subject.Policy), s.User))
	case evidence.ActReleaseHold:
		h.addInPeriod(item.saying(fmt.Sprintf("%s released the hold of entry %d.", signer, s.Subject.Entry), s.User))
	default:
		h.addInPeriod(item.saying(fmt.Sprintf("%s signed entry %d. %s.", signer, s.Subject.Entry, s.Meaning), s.User))
	}
	return nil
}

// addInPeriod lists something that happened at one moment, if that is in the period.
func (h history) addInPeriod(item Item) {
	if h.Period.Contains(item.Time) {
		h.add(item)
	}
}

// addLasting lists something that began at the item's time, if any of it was in the period. A zero end means that it goes on.
func (h history) addLasting(item Item, end time.Time) {
	if !h.Meets(item.Time, end) {
		return
	}
	if end.IsZero() {
		item.Text += " It had not ended."
	} else {
		item.Text += fmt.Sprintf(" It lasted %s.", prose.Duration(end.Sub(item.Time)))
	}
	h.add(item)
}

// expiredGrants lists the grants that reached their end while the account stood as a, which was until a time.
func (h history) expiredGrants(a service.Account, until time.Time) {
	ended := map[time.Time][]service.RoleGrant{}
	for _, g := range a.Grants {
		if !a.Disabled && g.Until.After(h.since[a.User]) && !g.Until.After(until) {
			ended[g.Until.UTC()] = append(ended[g.Until.UTC()], g)
		}
	}
	for at, grants := range ended {
		text := fmt.Sprintf("For %s, this ran out: %s.", h.name(a.User), service.Describe(grants))
		h.addInPeriod(Item{Kind: RoleChange, Entry: a.Entry, Time: at, Text: text, Account: a.User})
	}
}

// accountChange says what was done to an account, if that bears on who can do what.
func accountChange(before, a service.Account, known bool) string {
	sameGrant := func(x, y service.RoleGrant) bool { return x.Same(y) && x.Until.Equal(y.Until) }
	whose := " of " + a.Name + " (" + a.User + ")"
	switch {
	case !known:
		return "added the account" + whose
	case a.Disabled && !before.Disabled:
		return "disabled the account" + whose
	case a.Suspended && !before.Suspended:
		return "suspended the account" + whose
	case before.Suspended && !a.Suspended:
		return "reinstated the account" + whose
	case before.Enrolled && !a.Enrolled:
		return "reset the account" + whose
	case !slices.EqualFunc(before.Grants, a.Grants, sameGrant):
		return "changed the account" + whose + ", whose roles were " + service.Describe(before.Grants)
	case a.JobTitle != before.JobTitle:
		return fmt.Sprintf("changed the job title%s from %q to %q", whose, before.JobTitle, a.JobTitle)
	}
	return ""
}
