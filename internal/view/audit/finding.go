package audit

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// Finding is what a review has come to by now, with its addenda and the notes on their samples.
type Finding struct {
	Open   *store.Document // the first of its documents that is not closed, if any
	Issues *store.Document // the first that was closed with issues found, if any
	Noted  []*call.Call    // the sampled calls whose latest note found issues
}

// FindingOf takes a review and then its addenda.
func FindingOf(ctx context.Context, r store.Reader, state *service.State, family store.Documents) (f Finding, err error) {
	for _, d := range family {
		conclusion := authority.Conclusion(state, d)
		if conclusion == "" && f.Open == nil {
			f.Open = d
		}
		if conclusion == evidence.Issues && f.Issues == nil {
			f.Issues = d
		}
		noted, err := authority.NotedIssues(ctx, r, d)
		if err != nil {
			return f, err
		}
		f.Noted = append(f.Noted, noted...)
	}
	return f, nil
}

// words ends a sentence that has named the review.
func (f Finding) words() string {
	switch {
	case f.Open != nil && f.Open.Follows == 0:
		return "which was not closed"
	case f.Issues != nil && f.Issues.Follows == 0:
		return "which found issues"
	case f.Issues != nil:
		return fmt.Sprintf("whose addendum in entry %d found issues", f.Issues.Entry)
	case len(f.Noted) > 0:
		return "in whose sample a later note found issues"
	case f.Open != nil:
		return fmt.Sprintf("whose addendum in entry %d was not closed", f.Open.Entry)
	}
	return "which found no issues"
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
		if d.Record != "" && !c.readers().Has(d.Workflow) {
			text = fmt.Sprintf("%s froze a review of one record, %s.", c.name(d.By), found.words())
		}
		item := Item{Kind: Refrozen, Entry: d.Entry, About: d.Entry, Time: d.Frozen, Text: text}
		if found.Open != nil {
			item.Text, item.Parties = item.Text+" "+c.name(c.By)+" then drew a new sample.", []string{c.By}
		}
		c.add(item)
	}
	return err
}
