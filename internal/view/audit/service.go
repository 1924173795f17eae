package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// history finds the warning signs among the entries about the service. They bear on every workflow
// and record, so only the period narrows them.
type history struct {
	*compiler
	accounts map[string]service.Account
	since    map[string]time.Time // when each account last changed
	lasting  map[string]Item      // what has begun and not ended: the outage, the observing, each stop
}

func (c *compiler) service(ctx context.Context, r store.Reader) error {
	h := history{c, map[string]service.Account{}, map[string]time.Time{}, map[string]Item{}}
	err := r.EachServiceEntry(ctx, 0, service.ReviewedKinds(), h.next)
	for _, a := range h.accounts {
		h.ranOut(a, h.Frozen)
	}
	for what := range h.lasting {
		h.end(what, time.Time{})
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
				h.at(item.saying(fmt.Sprintf("The policy %.12s came into force from the host.", p.Version)))
			}
		})
	case service.KindStop:
		item.About = e.Seq
		return fold.With(e, func(s service.Stop) {
			h.lasting[fmt.Sprint(e.Seq)] = item.saying(fmt.Sprintf("%s stopped %s, with the reason %q.", h.name(s.By), s.Scope(), s.Reason), s.By)
		})
	case service.KindStart:
		return fold.With(e, func(s service.Start) { h.start(item, s) })
	case service.KindOutage:
		return fold.With(e, func(o service.Outage) {
			h.during("outage", o.Cause != "", item.saying("The platform could not be reached: "+o.Cause+"."))
		})
	}
	text, parties := h.words(e)
	h.at(item.saying(text, parties...))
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
		return fmt.Sprintf("%s put a hold on %s, with the reason %q.", h.name(hold.By), hold.Scope(), hold.Reason), []string{hold.By}
	case service.KindLogin:
		return "The host changed a setting. " + service.Tell(e).Text, nil
	case service.KindWorkspace:
		return "The store was tied to the workspace " + fold.Read[service.Workspace](e.Data).ID + ".", nil
	case service.KindPrices:
		return h.name(service.Host) + ": " + service.Tell(e).Text, []string{service.Host}
	}
	return service.Tell(e).Text, nil
}

func (h history) account(item Item, a service.Account) {
	h.ranOut(h.accounts[a.User], item.Time)
	a.Entry, h.since[a.User] = item.Entry, item.Time
	if change := h.changed(a); change != "" {
		item.Account = a.User
		h.at(item.saying(fmt.Sprintf("%s %s. Its roles: %s.", h.name(a.By), change, service.Describe(a.Grants)), a.User, a.By))
	}
}

func (h history) lockout(item Item, a service.Access) {
	switch user := item.Account; {
	case a.Act == service.Locked && user == "":
		h.at(item.saying("Sign-ins under names that are nobody's were locked."))
	case a.Act == service.Locked:
		h.at(item.saying("The account of "+h.name(user)+" was locked.", user))
	case a.Act == service.Unlocked:
		h.at(item.saying(h.name(a.By)+" unlocked the account of "+h.name(user)+".", user, a.By))
	}
}

func (h history) start(item Item, s service.Start) {
	switch {
	case s.DownSince.IsZero() && item.Time.After(h.Period.From):
		h.add(item.saying("Holdpoint started for the first time. It gated nothing before."))
	case !s.DownSince.IsZero() && h.Meets(s.DownSince, item.Time):
		h.add(item.saying(fmt.Sprintf("Holdpoint started, %s after its last sign of life.", item.Time.Sub(s.DownSince).Round(time.Second))))
	}
	item.Kind = Observing
	h.during("observing", s.Observing, item.saying("Holdpoint began only to observe, and answered nothing."))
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
		h.end(fmt.Sprint(s.Subject.Entry), e.Time)
		h.at(item.saying(fmt.Sprintf("%s released the stop of entry %d.", signer, s.Subject.Entry), s.User))
	case evidence.ActConfirm:
		item.Account = s.Subject.Account
		h.at(item.saying(fmt.Sprintf("%s confirmed who holds the account of %s.", signer, h.name(item.Account)), s.User, item.Account))
	case evidence.ActPolicy:
		h.at(item.saying(fmt.Sprintf("%s signed %q on the policy %.12s.", signer, s.Decision, s.Subject.Policy), s.User))
	default:
		h.at(item.saying(fmt.Sprintf("%s signed entry %d. %s.", signer, s.Subject.Entry, s.Meaning), s.User))
	}
	return nil
}

// at lists something that happened at one moment, if that is in the period.
func (h history) at(item Item) {
	if h.Period.Contains(item.Time) {
		h.add(item)
	}
}

// during begins or ends something that lasts.
func (h history) during(what string, on bool, item Item) {
	if _, begun := h.lasting[what]; on && !begun {
		h.lasting[what] = item
	} else if !on {
		h.end(what, item.Time)
	}
}

// end lists something that lasted, if any of it was in the period. A zero time means that it goes on.
func (h history) end(what string, at time.Time) {
	item, begun := h.lasting[what]
	delete(h.lasting, what)
	if !begun || !h.Meets(item.Time, at) {
		return
	}
	if at.IsZero() {
		item.Text += " It had not ended."
	} else {
		item.Text += fmt.Sprintf(" It lasted %s.", at.Sub(item.Time).Round(time.Second))
	}
	h.add(item)
}

// ranOut lists the grants that reached their end while the account stood as a, which was until a time.
func (h history) ranOut(a service.Account, until time.Time) {
	ended := map[time.Time][]service.RoleGrant{}
	for _, g := range a.Grants {
		if !a.Disabled && g.Until.After(h.since[a.User]) && !g.Until.After(until) {
			ended[g.Until.UTC()] = append(ended[g.Until.UTC()], g)
		}
	}
	for at, grants := range ended {
		text := fmt.Sprintf("For %s, this ran out: %s.", h.name(a.User), service.Describe(grants))
		h.at(Item{Kind: RoleChange, Entry: a.Entry, Time: at, Text: text, Account: a.User})
	}
}

// changed says what was done to an account, if that bears on who can do what.
func (h history) changed(a service.Account) string {
	before, known := h.accounts[a.User]
	h.accounts[a.User] = a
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
	case !slices.EqualFunc(before.Grants, a.Grants, func(x, y service.RoleGrant) bool { return x.Same(y) && x.Until.Equal(y.Until) }):
		return "changed the account" + whose + ", whose roles were " + service.Describe(before.Grants)
	}
	return ""
}

// otherReviews lists the earlier reviews of any of the same calls, so that whoever freezes a period
// again for a kinder sample does so in sight of the signer. To pass over a review that is not closed
// is the freezer's own act, so that signer has to be someone else.
func (c *compiler) otherReviews(ctx context.Context, r store.Reader) error {
	if c.Follows != 0 {
		return nil
	}
	all, err := r.Documents(ctx, 0, evidence.KindAudit)
	for _, d := range all.Following(0) {
		if !c.Overlaps(d.Scope) {
			continue
		}
		found, err := FindingOf(ctx, r, c.state, all.Family(d))
		if err != nil {
			return err
		}
		text := fmt.Sprintf("%s froze the review %q, %s.", c.name(d.By), d.Title, found.words())
		item := Item{Kind: Refrozen, Entry: d.Entry, About: d.Entry, Time: d.Frozen, Text: text}
		if found.Open != nil {
			item.Text, item.Parties = item.Text+" "+c.name(c.By)+" then drew a new sample.", []string{c.By}
		}
		c.add(item)
	}
	return err
}
