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
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

type auditsPage struct {
	freezing
	Typed     url.Values
	Cause     string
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
	filed
	Addenda []filed
	Late    int // calls that none of them covers
	Missed  int // decisions that are in no review, and that an addendum would take in
	Found   audit.Finding
}

// Latest is the review's conclusion, unless an addendum or a note has found issues since.
func (r auditRow) Latest() badge {
	later := r.Found.Issues != nil && r.Found.Issues.Follows != 0 || r.Found.Issues == nil && len(r.Found.Noted) > 0
	if r.Standing.Signed && later {
		return badge{"Issues found later", warn, true}
	}
	return r.Standing
}

// Unsettled reports whether something came late that nobody has finished reviewing.
func (r auditRow) Unsettled() bool {
	return r.Late+r.Missed > 0 || slices.ContainsFunc(r.Addenda, func(f filed) bool { return !f.Standing.Signed })
}

// LateIssues returns the addenda that were closed with issues found.
func (r auditRow) LateIssues() []filed {
	return slices.DeleteFunc(slices.Clone(r.Addenda), func(f filed) bool { return f.Standing.Label != decisions[evidence.Issues].Label })
}

func filedAudit(state *service.State, d *store.Document) filed {
	standing := badge{Label: "Not signed", Tone: wait}
	if conclusion := authority.Conclusion(state, d); conclusion != "" {
		standing = decisions[conclusion]
		standing.Signed = true
	} else if len(d.Signatures) > 0 {
		standing.Label = "Needs another reviewer"
	}
	return filed{d, nameOf(state, d.By), standing}
}

func auditRowOf(ctx context.Context, r store.Reader, state *service.State, family store.Documents, gaps audit.Gaps) (row auditRow, err error) {
	row.filed, row.Missed = filedAudit(state, family[0]), gaps.Late[family[0].Entry]
	for _, addendum := range family[1:] {
		row.Addenda = append(row.Addenda, filedAudit(state, addendum))
	}
	if row.Found, err = audit.FindingOf(ctx, r, state, family); err != nil {
		return row, err
	}
	row.Late, err = audit.LateCalls(ctx, r, family[len(family)-1])
	return row, err
}

func (c *console) audits(v *visit) error {
	var page auditsPage
	if v.Form.Has("from") || v.Form.Has("record") {
		page.Typed = v.Form
	}
	return c.showAudits(v, http.StatusOK, page)
}

func (c *console) showAudits(v *visit, status int, page auditsPage) error {
	ctx, now := v.Context(), c.Store.Now()
	page.NoFreeze = authority.Barred(v.account, now)
	err := c.Store.View(ctx, func(r store.Reader) error {
		state, all, err := stateAndDocuments(ctx, r, evidence.KindAudit)
		if err != nil {
			return err
		}
		reviews := all.Following(0)
		slices.Reverse(reviews)
		if page.Workflows, page.Pager = state.Terms.Workflows, v.pager(len(reviews)); page.Typed == nil {
			if page.Typed, err = offeredMonth(ctx, r, now, reviews); err != nil {
				return err
			}
		}
		if page.Gaps, err = audit.FindGaps(ctx, r, all); err != nil {
			return err
		}
		for _, d := range within(reviews, v.page()) {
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
	return c.render(v, status, "audits", page)
}

// offeredMonth fills in the month that has just ended, in the zone of the latest review. If the
// log's first call came after that, it fills in the present month.
func offeredMonth(ctx context.Context, r store.Reader, now time.Time, reviews store.Documents) (url.Values, error) {
	zone := time.UTC
	if len(reviews) > 0 {
		if named, err := time.LoadLocation(reviews[0].Period.Zone); err == nil {
			zone = named
		}
	}
	year, month, _ := now.In(zone).Date()
	_, earlier, err := r.Calls(ctx, store.CallFilter{Until: time.Date(year, month, 1, 0, 0, 0, 0, zone)}, store.Page{Limit: 1})
	if earlier > 0 {
		month--
	}
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return url.Values{"from": {date(first)}, "to": {date(first.AddDate(0, 1, -1))}, "zone": {zone.String()}}, err
}

func (f *freezer) freezeAudit(v *visit) error {
	entry, err := f.once(v, func() (int64, error) { return f.freezeTyped(v) })
	if err == nil {
		return v.redirect(fmt.Sprint("/audits/", entry))
	}
	cause, status, err := refusedForm(err)
	if err != nil {
		return err
	}
	return f.showAudits(v, status, auditsPage{Typed: v.Form, Cause: cause})
}

func (c *console) freezeTyped(v *visit) (entry int64, err error) {
	scope := service.Scope{Workflow: v.typed("workflow")}
	if scope.Period, err = v.period(); err != nil {
		return 0, err
	}
	if scope.Record, err = c.recordKey(v.Context(), v.typed("record")); err != nil {
		return 0, err
	}
	sample, _ := strconv.Atoi(cmp.Or(v.typed("sample"), strconv.Itoa(audit.DefaultSample))) // 0 is refused
	return freeze.Review(v.Context(), c.Gate, v.account.User, scope, sample)
}

// recordKey finds the record that was typed as its id, or as its system and its id.
func (c *console) recordKey(ctx context.Context, typed string) (key string, err error) {
	if typed == "" {
		return "", nil
	}
	found, err := c.Store.RecordsCalled(ctx, typed)
	if err != nil {
		return "", err
	}
	var names []string
	var exact []*call.Call
	for _, latest := range found {
		name := latest.Link.System + " " + latest.Link.ID
		names = append(names, strconv.Quote(strings.TrimSpace(name)))
		if typed == latest.Link.ID || typed == name {
			exact = append(exact, latest)
		}
	}
	switch {
	case len(found) == 0:
		return "", authority.Refusal("No call has touched a record with that id.")
	case len(found) == 1:
		return found[0].RecordKey(), nil
	case len(exact) == 1:
		return exact[0].RecordKey(), nil
	}
	return "", authority.Refusal("Several records have that id. Give one of these, as it is written: " + strings.Join(names, ", ") + ".")
}

func (f *freezer) freezeAddendum(v *visit) error {
	entry, err := f.once(v, func() (int64, error) { return freeze.Addendum(v.Context(), f.Gate, v.account.User, v.entry()) })
	if errors.Is(err, audit.ErrNothingLate) {
		return v.redirect(fmt.Sprint("/audits/", v.entry(), "?checked#late"))
	}
	if err != nil {
		return err
	}
	return v.redirect(fmt.Sprint("/audits/", entry))
}

// sampling is a call's place in the sample of one review.
type sampling struct {
	filed
	Status badge
}

// samplings finds the reviews that drew a call.
func samplings(ctx context.Context, r store.Reader, state *service.State, c *call.Call) (found []sampling, err error) {
	all, err := r.Documents(ctx, slices.Min(append([]int64{c.Seq}, c.Copies...)), evidence.KindAudit)
	for _, d := range all {
		if slices.ContainsFunc(d.Sample, func(drawn service.Drawn) bool { return drawn.Session == c.Session && drawn.Call == c.ID }) {
			found = append(found, sampling{filedAudit(state, d), reviewStatus(d, c)})
		}
	}
	return found, err
}

// reviewStatus says how far a sampled call has been reviewed. A note speaks of the call itself,
// and the review's signatures of the sample as a whole.
func reviewStatus(review *store.Document, c *call.Call) badge {
	switch n := len(c.Notes); {
	case c.Erased != nil:
		return badge{Label: "Erased", Tone: info}
	case n > 0 && c.Notes[n-1].Decision == evidence.Issues:
		return badge{"Reviewed: issues found", warn, true}
	case n > 0 && c.Notes[n-1].Decision == evidence.NoIssues:
		return badge{"Reviewed: no issues", good, true}
	case len(review.Signatures) == 0:
		return badge{Label: "Not reviewed", Tone: wait}
	case slices.ContainsFunc(review.Signatures, func(s evidence.Signature) bool { return s.Decision == evidence.Issues }):
		return badge{"Reviewed: see the conclusion", info, true}
	}
	return badge{"Reviewed: no issues", good, true}
}
