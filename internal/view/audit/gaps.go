package audit

import (
	"context"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Gaps counts the decisions on calls and exceptions that no review has taken in. Reviews of one
// record do not count.
type Gaps struct {
	Passed Tally // signed before the end of some review
	Recent Tally // signed since

	// Late has, by the entry of a review, how many of them an addendum to it would take in.
	Late map[int64]int
}

// Tally is some decisions.
type Tally struct {
	Count       int
	First, Last time.Time
}

func (t *Tally) add(at time.Time) {
	if t.Count == 0 || at.Before(t.First) {
		t.First = at
	}
	t.Last = clock.Later(t.Last, at)
	t.Count++
}

// extent is how far a review and its addenda go.
type extent struct {
	entry  int64           // of the review
	last   *store.Document // the latest of them
	joined map[string]bool // the sessions that have come into its workflow since
}

// concerns reports whether the review, if it were frozen now, would take s in.
func (r extent) concerns(s store.Signing) bool {
	return verdict.InWorkflow(s.Workflow, r.last.Workflow) && (r.last.Period.Contains(s.Time) || r.hasCallOf(s))
}

func (r extent) hasCallOf(s store.Signing) bool {
	return !s.Attempted.IsZero() && r.last.Period.Contains(s.Attempted)
}

// covers reports whether one of the review's documents has taken s in.
func (r extent) covers(s store.Signing) bool {
	editionLooksForIt := r.last.Edition > 0 || s.Attempted.IsZero() || r.hasCallOf(s)
	return editionLooksForIt && r.concerns(s) && s.Seq < r.last.Entries && !r.joined[s.Session]
}

// FindGaps sets the decisions that the reader can see against every review, whether or not they can read it.
func FindGaps(ctx context.Context, r store.Reader) (Gaps, error) {
	gaps := Gaps{Late: map[int64]int{}}
	all, err := r.Documents(store.Unlimited(ctx), 0, evidence.KindAudit)
	if err != nil {
		return gaps, err
	}
	var reviews []extent
	var end time.Time
	for _, d := range all.Following(0) {
		if d.Record != "" {
			continue
		}
		family := all.Family(d)
		last := family[len(family)-1]
		joined, err := r.JoinedSince(ctx, d.Workflow, last.Entries)
		if err != nil {
			return gaps, err
		}
		reviews = append(reviews, extent{d.Entry, last, joined})
		end = clock.Later(end, d.Period.Until)
	}
	err = r.EachSigning(ctx, func(s store.Signing) {
		if slices.ContainsFunc(reviews, func(review extent) bool { return review.covers(s) }) {
			return
		}
		if s.Time.Before(end) {
			gaps.Passed.add(s.Time)
		} else {
			gaps.Recent.add(s.Time)
		}
		for _, review := range reviews {
			if review.concerns(s) {
				gaps.Late[review.entry]++
			}
		}
	})
	return gaps, err
}

// LateCalls counts the calls in a review's scope that came after the last of its documents, or
// whose sessions have joined its workflow since.
func LateCalls(ctx context.Context, r store.Reader, last *store.Document) (int, error) {
	late, err := r.CallsSince(ctx, last.Scope, last.Entries)
	if err != nil {
		return 0, err
	}
	joined, err := r.JoinedSince(ctx, last.Workflow, last.Entries)
	if err != nil || len(joined) == 0 {
		return late, err
	}
	err = r.EachCallIn(ctx, last.Scope, func(k *call.Call) {
		if joined[k.Session] && k.Seq < last.Entries {
			late++
		}
	})
	return late, err
}
