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
	err := r.EachServiceEntry(ctx, 0, []string{
		service.KindAccount, service.KindAccess, service.KindPolicy, service.KindStop, service.KindStart,
		service.KindOutage, service.KindRestore, service.KindKey, service.KindClock, service.KindReindex, service.KindHold,
		service.KindPrices, service.KindLogin, service.KindWorkspace, evidence.KindSignature,
	}, h.next)
	for _, a := range h.accounts {
		h.ranOut(a, h.Frozen)
	}
	for what := range h.lasting {
		h.end(what, time.Time{})
	}
	return err
}

func (h history) next(e evidence.Entry) error {
	item := func(kind Kind, text string, parties ...string) Item {
		return Item{Kind: kind, Entry: e.Seq, Time: e.Time, Text: text, Parties: parties}
	}
	switch e.Kind {
	case service.KindAccount:
		return fold.With(e, func(a service.Account) {
			h.ranOut(h.accounts[a.User], e.Time)
			a.Entry, h.since[a.User] = e.Seq, e.Time
			if change := h.changed(a); change != "" {
				h.at(item(RoleChange, fmt.Sprintf("%s %s. Its roles: %s.", h.name(a.By), change, service.Describe(a.Grants)), a.User, a.By), a.User, 0)
			}
		})
	case service.KindAccess:
		return fold.With(e, func(a service.Access) {
			if who := h.name(e.Key); a.Act == service.Locked && e.Key == "" {
				h.at(item(Lockout, "Sign-ins under names that are nobody's were locked."), "", 0)
			} else if a.Act == service.Locked {
				h.at(item(Lockout, "The account of "+who+" was locked.", e.Key), e.Key, 0)
			} else if a.Act == service.Unlocked {
				h.at(item(Lockout, h.name(a.By)+" unlocked the account of "+who+".", e.Key, a.By), e.Key, 0)
			}
		})
	case service.KindPolicy:
		return fold.With(e, func(p service.Policy) {
			if p.Proposal == 0 {
				h.at(item(Unsigned, fmt.Sprintf("The policy %.12s came into force from the host.", p.Version)), "", e.Seq)
			}
		})
	case service.KindStop:
		return fold.With(e, func(s service.Stop) {
			stop := item(Stop, fmt.Sprintf("%s stopped %s, with the reason %q.", h.name(s.By), s.Scope(), s.Reason), s.By)
			stop.About = e.Seq
			h.lasting[fmt.Sprint(e.Seq)] = stop
		})
	case service.KindStart:
		return fold.With(e, func(s service.Start) {
			switch {
			case s.DownSince.IsZero() && e.Time.After(h.Period.From):
				h.add(item(Downtime, "Holdpoint started for the first time. It gated nothing before."))
			case !s.DownSince.IsZero() && h.Meets(s.DownSince, e.Time):
				h.add(item(Downtime, fmt.Sprintf("Holdpoint started, %s after its last sign of life.", e.Time.Sub(s.DownSince).Round(time.Second))))
			}
			h.during("observing", s.Observing, item(Observing, "Holdpoint began only to observe, and answered nothing."))
		})
	case service.KindOutage:
		return fold.With(e, func(o service.Outage) {
			h.during("outage", o.Cause != "", item(Downtime, "The platform could not be reached: "+o.Cause+"."))
		})
	case service.KindRestore:
		return fold.With(e, func(r evidence.Restore) { h.at(item(Upkeep, r.Words()), "", 0) })
	case service.KindKey:
		h.at(item(Upkeep, "The log's signing key was rotated."), "", 0)
		return nil
	case service.KindClock:
		return fold.With(e, func(c service.Clock) {
			text := fmt.Sprintf("The server's clock stepped back by %d s.", c.SteppedBack)
			if c.SteppedBack == 0 {
				text = fmt.Sprintf("The server's clock stood %+d s from the platform's.", c.Skew)
			}
			h.at(item(Upkeep, text), "", 0)
		})
	case service.KindHold:
		return fold.With(e, func(hold service.Hold) {
			h.at(item(Retention, fmt.Sprintf("%s put a hold on %s, with the reason %q.", h.name(hold.By), hold.Scope(), hold.Reason), hold.By), "", 0)
		})
	case service.KindLogin:
		return fold.With(e, func(t service.LoginTerms) { h.at(item(Setting, "The host changed a setting. "+t.Words()), "", 0) })
	case service.KindWorkspace:
		return fold.With(e, func(w service.Workspace) { h.at(item(Setting, "The store was tied to the workspace "+w.ID+"."), "", 0) })
	case service.KindPrices:
		return fold.With(e, func(p service.Prices) { h.at(item(Setting, h.name(p.Author())+": "+p.Words(), p.Author()), "", 0) })
	case service.KindReindex:
		h.at(item(Upkeep, "The indexes were rebuilt from the log."), "", 0)
		return nil
	}
	s, _, err := evidence.ParseSignature(e)
	switch s.Act {
	case evidence.ActRelease:
		h.end(fmt.Sprint(s.Subject.Entry), e.Time)
		h.at(item(Stop, fmt.Sprintf("%s released the stop of entry %d.", h.name(s.User), s.Subject.Entry), s.User), "", s.Subject.Entry)
	case evidence.ActRetention, evidence.ActErase, evidence.ActReleaseHold:
		h.at(item(Retention, fmt.Sprintf("%s signed entry %d. %s.", h.name(s.User), s.Subject.Entry, s.Meaning), s.User), "", 0)
	case evidence.ActConfirm:
		holder := s.Subject.Account
		h.at(item(RoleChange, fmt.Sprintf("%s confirmed who holds the account of %s.", h.name(s.User), h.name(holder)), s.User, holder), holder, 0)
	case evidence.ActPlan, evidence.ActPilot:
		h.at(item(Pilot, fmt.Sprintf("%s signed entry %d. %s.", h.name(s.User), s.Subject.Entry, s.Meaning), s.User), "", s.Subject.Entry)
	case evidence.ActPolicy:
		h.at(item(PolicyChange, fmt.Sprintf("%s signed %q on the policy %.12s.", h.name(s.User), s.Decision, s.Subject.Policy), s.User), "", s.Subject.Entry)
	}
	return err
}

// at lists something that happened at one moment, if that is in the period.
func (h history) at(item Item, account string, about int64) {
	if item.Account, item.About = account, about; h.Period.Contains(item.Time) {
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
	if delete(h.lasting, what); !begun || !h.Meets(item.Time, at) {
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
	ended := map[time.Time][]service.Grant{}
	for _, g := range a.Grants {
		if !a.Disabled && g.Until.After(h.since[a.User]) && !g.Until.After(until) {
			ended[g.Until.UTC()] = append(ended[g.Until.UTC()], g)
		}
	}
	for at, grants := range ended {
		text := fmt.Sprintf("For %s, this ran out: %s.", h.name(a.User), service.Describe(grants))
		h.at(Item{Kind: RoleChange, Entry: a.Entry, Time: at, Text: text}, a.User, 0)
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
	case !slices.EqualFunc(before.Grants, a.Grants, func(x, y service.Grant) bool { return x.Same(y) && x.Until.Equal(y.Until) }):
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
