package console

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// sampling is a call's place in the sample of one review.
type sampling struct {
	documentView
	Status badge
}

// samplings finds the reviews that drew a call.
func samplings(ctx context.Context, r store.Reader, state *service.State, c *call.Call) (found []sampling, err error) {
	firstEntry := slices.Min(append([]int64{c.Seq}, c.Copies...))
	all, err := r.Documents(ctx, firstEntry, evidence.KindAudit)
	for _, d := range all {
		if slices.ContainsFunc(d.Sample, func(drawn service.Drawn) bool { return drawn.Session == c.Session && drawn.Call == c.ID }) {
			found = append(found, sampling{auditView(state, d), reviewStatus(d, c)})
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

type drawnRow struct {
	service.Drawn
	Preview excerpt
	Status  badge
	Notes   []evidence.Signature
	CanNote bool
}

func (c *console) drawnRows(ctx context.Context, r store.Reader, v *visit, d *store.Document) (drawn []drawnRow, err error) {
	calls := make([]*call.Call, len(d.Sample))
	for i, s := range d.Sample {
		calls[i], err = r.Call(ctx, s.Session, s.Call)
		if err != nil {
			return nil, err
		}
	}
	all, err := rows(ctx, r, calls)
	if err != nil {
		return nil, err
	}
	signer := authority.Signer{Account: v.account, Now: c.Store.Now()}
	for i, row := range all {
		canNote := signer.ForNote(row.Call).NoSigning == ""
		drawn = append(drawn, drawnRow{d.Sample[i], row.Preview, reviewStatus(d, row.Call), row.Call.Notes, canNote})
	}
	return drawn, nil
}
