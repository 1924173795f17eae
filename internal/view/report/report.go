// Package report works out a period's figures as of a position of the log: coverage, calls by
// class, waiting times, the completeness of the evidence, and costs. The same query at the same
// position always gives the same report, or says how an erasure stands in the way.
package report

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Query says what a report is about. The zero Query is about everything, now.
type Query struct {
	Period   period.Period // a call is in it by its When
	Workflow string        // empty for all
	At       int64         // the position: how many of the log's entries count; 0 for all
}

// Report is the state of the evidence at one position of the log.
type Report struct {
	Entries     int64         `json:"log_entries"` // the position
	Time        time.Time     `json:"as_of"`       // of the last of those entries; ages run to here
	Period      period.Period `json:"period"`
	Workflow    string        `json:"workflow,omitzero"`
	Provisional bool          `json:"provisional"` // events are known to exist that have not been read
	Coverage

	Attempted int `json:"attempted"` // the census's calls of all three kinds
	call.Census
	By       map[Dimension][]*Slice `json:"by"`
	Timeline []*Slice               `json:"timeline"`

	Pending      Backlog      `json:"pending"`
	Waits        []Wait       `json:"pause_to_confirmation"`
	Completeness Completeness `json:"completeness"`
	Reviewers    []Reviewer   `json:"reviewers"`
	Costs        Costs        `json:"costs"`
}

// Of reports on all that s holds now.
func Of(ctx context.Context, s store.Viewer) (*Report, error) { return For(ctx, s, Query{}) }

// For answers a query. The error is a *store.NoPosition if the log has not come as far as q.At.
func For(ctx context.Context, s store.Viewer, q Query) (r *Report, err error) {
	err = s.View(ctx, func(read store.Reader) (err error) {
		r, err = In(ctx, read, q)
		return err
	})
	return r, err
}

// In is For inside a View.
func In(ctx context.Context, read store.Reader, q Query) (*Report, error) {
	ctx, q, err := q.withinReach(ctx)
	if err != nil {
		return nil, err
	}
	b, err := newBuilder(ctx, read, q)
	if err != nil {
		return nil, err
	}
	if err := inTurn(ctx, b.readSessions, b.readCalls, b.readDowntime, b.readCosts); err != nil {
		return nil, err
	}
	return b.Report, nil
}

// builder holds what a report is made from.
type builder struct {
	*Report
	asOf     *store.AsOf
	sessions []*covered     // the report's
	active   call.Span      // of those sessions
	refolded []refoldedCall // the report's calls in sessions that have changed since its position
	slices   map[Dimension]map[string]*Slice
	signers  map[string]*signerTally // by user
}

func newBuilder(ctx context.Context, read store.Reader, q Query) (*builder, error) {
	asOf, err := read.At(ctx, q.At)
	if err != nil {
		return nil, err
	}
	return &builder{
		Report: &Report{Entries: asOf.Position, Time: asOf.Time, Period: q.Period, Workflow: q.Workflow, Census: call.NewCensus()},
		asOf:   asOf, slices: map[Dimension]map[string]*Slice{}, signers: map[string]*signerTally{},
	}, nil
}

func inTurn(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// refoldedCall is a call as it was at the report's position. Calls with the same dimensions share them.
type refoldedCall struct {
	dimensions *call.ReportDimensions
	at         time.Time
}
