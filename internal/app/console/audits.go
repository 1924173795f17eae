package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

type auditsPage struct {
	Typed     url.Values
	NoFreeze  authority.Refusal
	Workflows []string
	Gaps      audit.Gaps
	Rows      []auditRow
	Pager     pager
}

// Limits holds the bounds of a sample.
func (auditsPage) Limits() map[string]int {
	return map[string]int{"min": audit.MinSample, "default": audit.DefaultSample, "max": audit.MaxSample}
}

// auditRow is a review with its addenda.
type auditRow struct {
	documentView
	Addenda []documentView
	Late    int // calls that none of them covers
	Missed  int // decisions that are in no review, and that an addendum would take in
	Found   audit.Finding
}

// Latest is the review's conclusion, unless an addendum or a note has found issues since.
func (r auditRow) Latest() badge {
	byAddendum := r.Found.Issues != nil && r.Found.Issues.Follows != 0
	byNote := r.Found.Issues == nil && len(r.Found.Noted) > 0
	if r.Badge.Signed && (byAddendum || byNote) {
		return badge{"Issues found later", warn, true}
	}
	return r.Badge
}

// HasUnreviewedLate reports whether something came late that nobody has finished reviewing.
func (r auditRow) HasUnreviewedLate() bool {
	return r.Late+r.Missed > 0 || slices.ContainsFunc(r.Addenda, func(f documentView) bool { return !f.Badge.Signed })
}

// LateIssues returns the addenda that were closed with issues found.
func (r auditRow) LateIssues() []documentView {
	noIssues := func(addendum documentView) bool { return addendum.Badge != signedBadge(evidence.Issues) }
	return slices.DeleteFunc(slices.Clone(r.Addenda), noIssues)
}

func auditView(state *service.State, d *store.Document) documentView {
	return reviewView(state, d, "Needs another reviewer")
}

// reviewView shows a review of any kind. partlySigned is its label while it has signatures and no conclusion.
func reviewView(state *service.State, d *store.Document, partlySigned string) documentView {
	b := badge{Label: "Not signed", Tone: wait}
	if conclusion := authority.Conclusion(state, d); conclusion != "" {
		b = signedBadge(conclusion)
	} else if len(d.Signatures) > 0 {
		b.Label = partlySigned
	}
	return documentView{d, nameOf(state, d.By), b}
}

func auditRowOf(ctx context.Context, r store.Reader, state *service.State, family store.Documents, gaps audit.Gaps) (auditRow, error) {
	row := auditRow{documentView: auditView(state, family[0]), Missed: gaps.Late[family[0].Entry]}
	for _, addendum := range family[1:] {
		row.Addenda = append(row.Addenda, auditView(state, addendum))
	}
	found, err := audit.FindingOf(ctx, r, state, family)
	if err != nil {
		return row, err
	}
	row.Found = found
	row.Late, err = audit.LateCalls(ctx, r, family[len(family)-1])
	return row, err
}

func (c *console) audits(v *visit) error {
	var page auditsPage
	if v.Form.Has("from") || v.Form.Has("record") {
		page.Typed = v.Form
	}
	ctx, now := v.Context(), c.Store.Now()
	page.NoFreeze = authority.Barred(v.account, now)
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, all, err := stateAndDocuments(ctx, r, evidence.KindAudit)
		if err != nil {
			return err
		}
		reviews := all.Following(0)
		slices.Reverse(reviews)
		page.Workflows = v.reach().Among(state.Terms.Workflows)
		if page.Typed == nil {
			page.Typed, err = offeredMonth(ctx, r, now.In(v.zone()), reviews)
			if err != nil {
				return err
			}
		}
		page.Gaps, err = audit.FindGaps(ctx, r)
		if err != nil {
			return err
		}
		reviews, page.Pager = pageOf(v, reviews)
		for _, d := range reviews {
			row, err := auditRowOf(ctx, r, state, all.Family(d), page.Gaps)
			if err != nil {
				return err
			}
			page.Rows = append(page.Rows, row)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "audits", page)
}

// offeredMonth fills in the month that has just ended, in the zone of the latest review, or else in that
// of now. If the log's first call came after that, it fills in the present month.
func offeredMonth(ctx context.Context, r store.Reader, now time.Time, reviews store.Documents) (url.Values, error) {
	zone := now.Location()
	if len(reviews) > 0 {
		if named, err := time.LoadLocation(reviews[0].Period.Zone); err == nil {
			zone = named
		}
	}
	year, month, _ := now.In(zone).Date()
	beforeThisMonth := service.Scope{Period: period.Period{Until: time.Date(year, month, 1, 0, 0, 0, 0, zone)}}
	hasEarlier, err := r.AnyCallBefore(ctx, beforeThisMonth, math.MaxInt64)
	if hasEarlier {
		month--
	}
	return monthFields(year, month, zone), err
}

func (c *console) freezeAudit(v *visit) error {
	entry, err := c.freezeTypedReview(v)
	if err != nil {
		return err
	}
	return v.done(fmt.Sprint("/audits/", entry), "The review is frozen.", "It now waits for a signature.")
}

func (c *console) freezeTypedReview(v *visit) (entry int64, err error) {
	scope := service.Scope{Workflow: v.typed("workflow")}
	scope.Period, err = v.period()
	if err != nil {
		return 0, err
	}
	scope.Record, err = c.recordKey(v.Context(), v.typed("record"))
	if err != nil {
		return 0, err
	}
	sample, _ := strconv.Atoi(cmp.Or(v.typed("sample"), strconv.Itoa(audit.DefaultSample))) // 0 is refused
	return freeze.Review(v.Context(), c.Gate, v.account.User, scope, sample)
}

func (c *console) freezeAddendum(v *visit) error {
	entry, err := freeze.Addendum(v.Context(), c.Gate, v.account.User, v.entry())
	if errors.Is(err, audit.ErrNothingLate) {
		return v.done(fmt.Sprint("/audits/", v.entry()), "The check found nothing to add.", "")
	}
	if err != nil {
		return err
	}
	return v.done(fmt.Sprint("/audits/", entry), "The addendum is frozen.", "It now waits for a signature.")
}
