package console

import (
	"context"
	"fmt"
	"net/http"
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
	mux.Handle("GET /retention", c.private(aboutEverything(c.retention)))
	mux.Handle("POST /retention/periods", c.operating(aboutEverything(c.proposeRetention)))
	mux.Handle("POST /retention/erasures", c.operating(aboutEverything(c.freezeErasure)))
	mux.Handle("POST /retention/scrub", c.operating(aboutEverything(c.scrub)))
	mux.Handle("GET /retention/{entry}", c.private(aboutEverything(c.retentionDocument)))
	mux.Handle("GET /retention/{entry}/json", c.private(aboutEverything(c.downloadDocument)))
	mux.Handle("POST /retention/holds", c.operating(aboutEverything(c.putHold)))
	mux.Handle("GET /holds/{entry}", c.private(aboutEverything(c.hold)))
}

type retentionPage struct {
	Period, Next service.RetentionPeriod // Next is zero unless it has yet to begin
	Erasable     int
	Kept         []keptSessions
	Holds        []dossier.Hold
	Documents    []documentView
	Pager        pager
	Unfinished   *unfinishedErasure

	CanOperate bool
	NoFreeze   authority.Refusal
	Scope, ID  string // what a link offers to hold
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

// group counts the sessions that can be erased, and groups the others by why they are kept.
func (p *retentionPage) group(all []authority.Due) {
	for _, due := range all {
		if due.Kept == "" {
			p.Erasable++
			continue
		}
		i := slices.IndexFunc(p.Kept, func(k keptSessions) bool { return k.Why == due.Kept })
		if i < 0 {
			i = len(p.Kept)
			p.Kept = append(p.Kept, keptSessions{Why: due.Kept})
		}
		p.Kept[i].Total++
		if p.Kept[i].Total <= pageSize {
			p.Kept[i].First = append(p.Kept[i].First, due)
		}
	}
}

func retentionView(ctx context.Context, r store.Reader, state *service.State, d *store.Document, now time.Time) (documentView, error) {
	view := documentView{d, nameOf(state, d.By), retentionBadge(state.Retention, d, now)}
	if d.Kind != evidence.KindErasure || len(d.Signatures) == 0 {
		return view, nil
	}
	owed, err := gate.ErasureIsOwed(ctx, r, d.Signatures[0].Seq)
	if owed {
		view.Badge = badge{Label: "Not finished", Tone: warn}
	}
	return view, err
}

func retentionBadge(r service.Retention, d *store.Document, now time.Time) badge {
	unsigned := len(d.Signatures) == 0
	switch {
	case unsigned && d.Kind == evidence.KindRetention && r.Proposed.Entry != d.Entry:
		return badge{Label: "Replaced", Tone: info}
	case unsigned:
		return badge{Label: "Not signed", Tone: wait}
	case d.Signatures[0].Decision == evidence.Reject:
		return badge{"Rejected", bad, true}
	case d.Kind == evidence.KindErasure:
		return badge{"Erased", info, true}
	case r.At(now).Entry == d.Entry:
		return badge{"In force", good, true}
	case r.Next.Entry == d.Entry:
		return badge{"Begins later", wait, true}
	}
	return badge{"Replaced", info, true}
}

func (c *console) retention(v *visit) error {
	ctx, now := v.Context(), c.Store.Now()
	page := retentionPage{Scope: v.typed("scope"), ID: v.typed("id")}
	page.CanOperate, page.NoFreeze = authority.CanOperate(v.account, now), authority.Barred(v.account, now)
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, all, err := stateAndDocuments(ctx, r, evidence.KindRetention, evidence.KindErasure)
		if err != nil {
			return err
		}
		page.Period = state.Retention.At(now)
		if state.Retention.Next.From.After(now) {
			page.Next = state.Retention.Next
		}
		slices.Reverse(all)
		all, page.Pager = pageOf(v, all)
		for _, d := range all {
			view, err := retentionView(ctx, r, state, d, now)
			if err != nil {
				return err
			}
			page.Documents = append(page.Documents, view)
		}
		due, err := authority.PastDate(ctx, r, state, now)
		if err != nil {
			return err
		}
		page.group(due)
		page.Holds, err = dossier.Holds(ctx, r)
		if err != nil {
			return err
		}
		page.Unfinished, err = readUnfinishedErasure(ctx, r, state)
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "retention", page)
}

func (c *console) proposeRetention(v *visit) error {
	days, err := strconv.Atoi(v.typed("days"))
	switch {
	case v.Form.Has("off"):
		days = 0
	case err != nil || days == 0: // 0 means for ever to the gate, and could be meant as "at once"
		days = -1 // which the gate refuses
	}
	entry, err := c.Gate.ProposeRetention(v.account.User, days)
	if err != nil {
		return err
	}
	return v.done(fmt.Sprint("/retention/", entry), "The period is proposed.", "Nothing changes until it is signed.")
}

func (c *console) freezeErasure(v *visit) error {
	entry, err := c.Gate.FreezeErasure(v.Context(), v.account.User)
	if err != nil {
		return err
	}
	return v.done(fmt.Sprint("/retention/", entry), "The list is frozen.", "Nothing is erased until it is signed.")
}

// unfinishedErasure is the warning that content is still to be erased.
type unfinishedErasure struct {
	Failures []string
	Restored bool
}

// readUnfinishedErasure returns nil if all are finished.
func readUnfinishedErasure(ctx context.Context, r store.Reader, state *service.State) (*unfinishedErasure, error) {
	unfinished, err := gate.ErasureUnfinished(ctx, r)
	if err != nil || !unfinished {
		return nil, err
	}
	failures, err := gate.ErasureFailures(ctx, r)
	return &unfinishedErasure{Failures: failures, Restored: state.Custody.Restored != 0}, err
}

func (c *console) scrub(v *visit) error {
	if err := c.Gate.FinishErasures(context.WithoutCancel(v.Context())); err != nil {
		return err
	}
	return v.done("/retention", "The erasure is finished.", "")
}

// retentionDocumentPage is a retention period or an erasure.
type retentionDocumentPage struct {
	documentView
	List       service.Erasure   // of an erasure
	Titles     map[string]string // by session, for as long as it has one
	Spared     map[string]bool   // the sessions that a signed erasure has not taken
	Unfinished *unfinishedErasure
	InForce    int // days
	Delayed    bool
	Signing    signingForm
}

func (c *console) retentionDocument(v *visit) error {
	ctx, now := v.Context(), c.Store.Now()
	page := retentionDocumentPage{Titles: map[string]string{}, Spared: map[string]bool{}}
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
		page.documentView, err = retentionView(ctx, r, state, d, now)
		if err != nil {
			return err
		}
		page.InForce, page.Delayed = inForce.Days, inForce.Shortens(d.KeepDays)
		if err := r.ReadDocument(ctx, d, &page.List); err != nil {
			return err
		}
		signed := len(d.Signatures) > 0 && d.Signatures[0].Decision == evidence.Erase
		for _, listed := range page.List.Sessions {
			s, err := r.Session(ctx, listed.Session)
			if err != nil {
				return err
			}
			page.Titles[s.ID] = s.Title
			page.Spared[s.ID] = signed && (s.Erased == nil || s.Erased.Seq < d.Entry)
		}
		page.Unfinished, err = readUnfinishedErasure(ctx, r, state)
		if err != nil {
			return err
		}
		page.Signing, err = c.signingOn(v, r, d)
		return err
	})
	if err != nil {
		return err
	}
	if page.Kind == evidence.KindErasure {
		return c.render(v, http.StatusOK, "erasure", page)
	}
	return c.render(v, http.StatusOK, "retention-period", page)
}
