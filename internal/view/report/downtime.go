package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// DowntimeKind is a reason why Holdpoint has no answers on record for some time.
type DowntimeKind int

// The kinds. A report counts only the first three as downtime.
const (
	LostInRestore DowntimeKind = iota
	NotRunning
	Unreachable
	OnlyObserving
	NotYetStarted
)

func (k DowntimeKind) String() string {
	return [...]string{
		LostInRestore: "A restore from a backup lost what was recorded",
		NotRunning:    "Holdpoint was not running",
		Unreachable:   "The platform could not be reached",
		OnlyObserving: "Holdpoint only observed, and answered nothing",
		NotYetStarted: "Holdpoint had not yet started",
	}[k]
}

// DowntimeSpan is one unbroken time of one kind.
type DowntimeSpan struct {
	Kind  DowntimeKind
	Entry int64     // the first that tells of it
	From  time.Time // zero for NotYetStarted
	Until time.Time // zero if it has not ended
	Cause string    // of Unreachable
}

// DowntimeFold is the one reading of starts, outages and restores. Reports, reviews and packs each
// choose from its spans.
type DowntimeFold struct {
	FirstStart time.Time // zero if there has been none

	ended             []DowntimeSpan
	observing, outage *DowntimeSpan // nil unless it is going on
}

// Next takes the next entry about the service, of any kind.
func (f *DowntimeFold) Next(e evidence.Entry) error {
	switch e.Kind {
	case service.KindStart:
		return fold.With(e, func(s service.Start) {
			f.FirstStart = cmp.Or(f.FirstStart, e.Time)
			before := DowntimeSpan{Kind: NotRunning, Entry: e.Seq, From: s.DownSince, Until: e.Time}
			if s.DownSince.IsZero() {
				before.Kind = NotYetStarted
			}
			f.ended = append(f.ended, before)
			if s.Observing {
				f.observing = cmp.Or(f.observing, &DowntimeSpan{Kind: OnlyObserving, Entry: e.Seq, From: e.Time})
			} else {
				f.end(f.observing, e.Time)
				f.observing = nil
			}
		})
	case service.KindOutage:
		return fold.With(e, func(o service.Outage) {
			if o.Cause != "" {
				f.outage = cmp.Or(f.outage, &DowntimeSpan{Kind: Unreachable, Entry: e.Seq, From: e.Time, Cause: o.Cause})
			} else {
				f.end(f.outage, e.Time)
				f.outage = nil
			}
		})
	case service.KindRestore:
		return fold.With(e, func(r evidence.Restore) {
			if !r.Move {
				f.ended = append(f.ended, DowntimeSpan{Kind: LostInRestore, Entry: e.Seq, From: r.Taken, Until: e.Time})
			}
		})
	}
	return nil
}

func (f *DowntimeFold) end(open *DowntimeSpan, at time.Time) {
	if open != nil {
		open.Until = at
		f.ended = append(f.ended, *open)
	}
}

// Spans returns those that have ended, in that order, and then those that go on.
func (f *DowntimeFold) Spans() []DowntimeSpan {
	all := slices.Clone(f.ended)
	for _, open := range []*DowntimeSpan{f.observing, f.outage} {
		if open != nil {
			all = append(all, *open)
		}
	}
	return all
}

// Downtime is a part of the period in which no ask could be answered.
type Downtime struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	Cause string    `json:"cause"`
}

func (b *builder) readDowntime(ctx context.Context) error {
	var f DowntimeFold
	// No kind of entry bears on another's spans. This order is that of spans which begin together.
	for _, kind := range []string{service.KindRestore, service.KindStart, service.KindOutage} {
		entries, err := b.asOf.ServiceEntries(ctx, kind)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if err := f.Next(e); err != nil {
				return err
			}
		}
	}
	b.WatchedSince = f.FirstStart
	for _, span := range f.Spans() {
		if span.Kind != OnlyObserving && span.Kind != NotYetStarted {
			b.addDowntime(span)
		}
	}
	slices.SortStableFunc(b.Downtime, func(x, y Downtime) int { return x.From.Compare(y.From) })
	var intervals []interval
	for _, d := range b.Downtime {
		intervals = append(intervals, interval{d.From.UnixMicro(), d.Until.UnixMicro()})
	}
	b.DownMillis = union(intervals) / 1000
	return nil
}

// addDowntime takes in the part of a span that lies in the period.
func (b *builder) addDowntime(span DowntimeSpan) {
	if span.Until.IsZero() && b.beforeEnd(span.From) {
		b.DownSince = span.From
	}
	cause := span.Kind.String()
	if span.Cause != "" {
		cause += ": " + span.Cause
	}
	part := overlap(b.Period, period.Period{From: span.From, Until: cmp.Or(span.Until, b.Time)})
	if part.Until.After(part.From) {
		b.Downtime = append(b.Downtime, Downtime{part.From.UTC(), part.Until.UTC(), cause})
	}
}
