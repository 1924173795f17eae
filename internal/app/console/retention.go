package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

func (c *console) retentionRoutes(mux *http.ServeMux) {
	f := &freezer{console: c}
	mux.Handle("GET /retention", c.private(c.retention))
	mux.Handle("POST /retention/periods", c.working(f.proposeRetention))
	mux.Handle("POST /retention/erasures", c.working(f.freezeErasure))
	mux.Handle("POST /retention/scrub", c.working(c.scrub))
	mux.Handle("GET /retention/{entry}", c.private(c.retentionDocument))
	mux.Handle("GET /retention/{entry}/json", c.private(c.downloadDocument))
	mux.Handle("POST /retention/holds", c.working(c.putHold))
	mux.Handle("GET /holds/{entry}", c.private(c.hold))
}

type retentionPage struct {
	freezing
	Period, Next service.RetentionPeriod // Next is zero unless it has yet to begin
	Erasable     int
	Kept         []keptSessions
	Holds        []dossier.Hold
	Documents    []filed
	Pager        pager
	Unscrubbed   bool

	Works    bool
	NoFreeze authority.Refusal
	Typed    url.Values
	Refused  map[string]string // by form, why it was turned away
}

// Limits holds the longest period, reason and list.
func (retentionPage) Limits() map[string]int {
	return map[string]int{"days": gate.MaxKeepDays, "reason": gate.MaxReason, "list": authority.MaxErasedSessions}
}

// keptSessions is the sessions that are past their date, and kept for one reason.
type keptSessions struct {
	Why   string
	Total int
	First []authority.Due
}

func (p *retentionPage) sort(all []authority.Due) {
	for _, due := range all {
		if due.Kept == "" {
			p.Erasable++
			continue
		}
		i := slices.IndexFunc(p.Kept, func(k keptSessions) bool { return k.Why == due.Kept })
		if i < 0 {
			i, p.Kept = len(p.Kept), append(p.Kept, keptSessions{Why: due.Kept})
		}
		if p.Kept[i].Total++; p.Kept[i].Total <= pageSize {
			p.Kept[i].First = append(p.Kept[i].First, due)
		}
	}
}

func filedRetention(state *service.State, d *store.Document, now time.Time) filed {
	standing := badge{Label: "Not signed", Tone: wait}
	switch r := state.Retention; {
	case len(d.Signatures) == 0:
		if d.Kind == evidence.KindRetention && r.Proposed.Entry != d.Entry {
			standing = badge{Label: "Replaced", Tone: info}
		}
	case d.Signatures[0].Decision == evidence.Reject:
		standing = badge{"Rejected", bad, true}
	case d.Kind == evidence.KindErasure:
		standing = badge{"Erased", info, true}
	case r.At(now).Entry == d.Entry:
		standing = badge{"In force", good, true}
	case r.Next.Entry == d.Entry:
		standing = badge{"From " + date(r.Next.From), wait, true}
	default:
		standing = badge{"Replaced", info, true}
	}
	return filed{d, nameOf(state, d.By), standing}
}

func (c *console) retention(v *visit) error { return c.showRetention(v, http.StatusOK, nil) }

func (c *console) showRetention(v *visit, status int, refused map[string]string) error {
	ctx, now := v.Context(), c.Store.Now()
	page := retentionPage{Works: authority.CanOperate(v.account, now), NoFreeze: authority.Barred(v.account, now), Typed: v.Form, Refused: refused}
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, all, err := stateAndDocuments(ctx, r, evidence.KindRetention, evidence.KindErasure)
		if err != nil {
			return err
		}
		if page.Period = state.Retention.At(now); state.Retention.Next.From.After(now) {
			page.Next = state.Retention.Next
		}
		slices.Reverse(all)
		for _, d := range within(all, v.page()) {
			page.Documents = append(page.Documents, filedRetention(state, d, now))
		}
		due, err := authority.PastDate(ctx, r, state, now)
		page.sort(due)
		var errs [2]error
		page.Holds, errs[0] = dossier.Holds(ctx, r)
		page.Unscrubbed, errs[1] = r.Unscrubbed(ctx)
		page.Pager = v.pager(len(all))
		return cmp.Or(err, errs[0], errs[1])
	})
	if err != nil {
		return err
	}
	return c.render(v, status, "retention", page)
}

// afterRetentionForm goes on to path, or shows the page again with why the form was turned away.
func (c *console) afterRetentionForm(v *visit, form, path string, err error) error {
	if err == nil {
		return v.redirect(path)
	}
	cause, status, err := refusedForm(err)
	if err != nil {
		return err
	}
	return c.showRetention(v, status, map[string]string{form: cause})
}

func (f *freezer) proposeRetention(v *visit) error {
	entry, err := f.once(v, func() (int64, error) {
		if v.Form.Has("off") {
			return f.Gate.ProposeRetention(v.account.User, 0)
		}
		days, err := strconv.Atoi(v.typed("days"))
		if err != nil || days == 0 { // which could be meant as "at once"
			days = -1
		}
		return f.Gate.ProposeRetention(v.account.User, days)
	})
	return f.afterRetentionForm(v, "period", fmt.Sprint("/retention/", entry), err)
}

func (f *freezer) freezeErasure(v *visit) error {
	entry, err := f.once(v, func() (int64, error) { return f.Gate.FreezeErasure(v.Context(), v.account.User) })
	return f.afterRetentionForm(v, "erasure", fmt.Sprint("/retention/", entry), err)
}

func (c *console) scrub(v *visit) error {
	err := c.Store.Scrub(context.WithoutCancel(v.Context()))
	if errors.Is(err, store.ErrInUse) {
		return authority.Refusal("Something, such as a backup, is still reading the store as it was before the erasure. Try again when it has ended.")
	}
	return c.afterRetentionForm(v, "erasure", "/retention", err)
}

func (c *console) putHold(v *visit) error {
	h, err := c.typedHold(v)
	if err == nil {
		err = c.Gate.Hold(h)
	}
	return c.afterRetentionForm(v, "hold", "/retention#holds", err)
}

func (c *console) typedHold(v *visit) (service.Hold, error) {
	h := service.Hold{By: v.account.User, Reason: v.typed("reason")}
	switch scope, id := v.typed("scope"), v.typed("id"); {
	case scope == "all" && id == "":
	case scope == "session" && id != "":
		h.Session = id
	case scope == "record" && id != "":
		key, err := c.recordKey(v.Context(), id)
		if err != nil {
			return h, err
		}
		record, err := dossier.RecordOf(v.Context(), c.Store.Reader, key)
		h.System, h.Record = record.System, record.ID
		return h, err
	default:
		return h, authority.Refusal("Give the id of the session or the record. To hold everything, give none.")
	}
	return h, nil
}

type holdPage struct {
	dossier.Hold
	Signing signingForm
}

func (c *console) hold(v *visit) error {
	all, err := dossier.Holds(v.Context(), c.Store.Reader)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(h dossier.Hold) bool { return h.Entry == v.entry() })
	if i < 0 {
		return store.ErrNotFound
	}
	form, err := c.signing(v, c.Store.Reader, evidence.ActReleaseHold, evidence.Subject{Entry: all[i].Entry})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "hold", holdPage{all[i], form})
}

// retentionDocumentPage is a retention period or an erasure.
type retentionDocumentPage struct {
	filed
	List       service.Erasure   // of an erasure
	Titles     map[string]string // by session, for as long as it has one
	Unscrubbed bool
	InForce    int // days
	Delayed    bool
	Signing    signingForm
}

func (c *console) retentionDocument(v *visit) error {
	ctx, now := v.Context(), c.Store.Now()
	page := retentionDocumentPage{Titles: map[string]string{}}
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, all, err := stateAndDocuments(ctx, r, evidence.KindRetention, evidence.KindErasure)
		if err != nil {
			return err
		}
		d, err := all.At(v.entry())
		if err != nil {
			return err
		}
		inForce := state.Retention.At(now)
		page.filed, page.InForce, page.Delayed = filedRetention(state, d, now), inForce.Days, inForce.Shortens(d.KeepDays)
		if err := r.ReadDocument(ctx, d, &page.List); err != nil {
			return err
		}
		for _, listed := range page.List.Sessions {
			s, err := r.Session(ctx, listed.Session)
			if err != nil {
				return err
			}
			page.Titles[s.ID] = s.Title
		}
		if page.Unscrubbed, err = r.Unscrubbed(ctx); err == nil {
			page.Signing, err = c.signingOn(v, r, d)
		}
		return err
	})
	if err != nil {
		return err
	}
	if page.Kind == evidence.KindErasure {
		return c.render(v, http.StatusOK, "erasure", page)
	}
	return c.render(v, http.StatusOK, "keeping", page)
}
