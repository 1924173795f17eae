package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Coverage says how much of what is known to exist has been read. It is about the sessions that
// were active in the period, or may have been.
type Coverage struct {
	Sessions   int `json:"sessions"`
	Read       int `json:"sessions_read"`     // of Sessions, those that are neither Behind nor Lost
	Behind     int `json:"sessions_behind"`   // of Sessions, those with events that history has yet to show
	Lost       int `json:"sessions_lost"`     // of the others, those whose history can no longer be read
	Imported   int `json:"imported_sessions"` // of Sessions, those that only an import has shown
	Gaps       int `json:"history_gaps"`      // exceptions of that cause, open or closed
	Exceptions int `json:"open_exceptions"`

	// Of Sessions, those that were under way at the position and have been erased since. They count as they ended.
	ErasedSince int `json:"sessions_erased_since,omitzero"`

	WatchedSince time.Time  `json:"watched_since,omitzero"`     // the first start; zero if there has been none
	DownSince    time.Time  `json:"unreachable_since,omitzero"` // of an outage that had not ended by the report's position
	DownMillis   int64      `json:"downtime_milliseconds"`      // overlaps count once
	Downtime     []Downtime `json:"downtime"`
}

// counts returns the figures of coverageMeasures.
func (c *Coverage) counts() [7]*int {
	return [...]*int{&c.Sessions, &c.Read, &c.Behind, &c.Lost, &c.Imported, &c.Gaps, &c.Exceptions}
}

var coverageMeasures = []measure{
	{"sessions", "Sessions found", sessions, func(*covered) int64 { return 1 }},
	{"sessions_read", "Read in full", sessions, sessionsThat(func(s *covered) bool { return !s.Behind && !s.Lost })},
	{"sessions_behind", "Not yet read in full", sessions, sessionsThat(func(s *covered) bool { return s.Behind })},
	{"sessions_lost", "No longer readable", sessions, sessionsThat(func(s *covered) bool { return !s.Behind && s.Lost })},
	{"imported_sessions", "Only imported", sessions, sessionsThat(func(s *covered) bool { return !s.Live })},
	{"history_gaps", "Gaps in history", exceptions, func(s *covered) int64 { return int64(s.Gaps) }},
	{"open_exceptions", "Open exceptions", exceptions, func(s *covered) int64 { return int64(s.Exceptions) }},
}

// Downtime is a part of the period in which no ask could be answered.
type Downtime struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	Cause string    `json:"cause"`
}

func (b *builder) readSessions(ctx context.Context) error {
	outlines, err := b.moment.Outlines(ctx)
	if err != nil {
		return err
	}
	for _, o := range outlines {
		b.cover(o)
	}
	shared := map[string]*call.ReportDimensions{}
	err = b.moment.EachMoved(ctx, func(stood call.Changes) error {
		before := b.Sessions
		if b.cover(new(store.OutlineOf(stood))); b.Sessions > before && stood.Session.Erased != nil && stood.Session.Erased.Seq >= b.Entries {
			b.ErasedSince++
		}
		for _, c := range stood.Calls {
			if c.Class == "" || !b.Period.Contains(c.When()) || !verdict.InWorkflow(c.Workflow, b.Workflow) {
				continue
			}
			t := c.ReportDimensions()
			key := fmt.Sprintf("%#v", t)
			shared[key] = cmp.Or(shared[key], &t)
			b.moved = append(b.moved, attempt{shared[key], c.When().UTC().Truncate(time.Microsecond)})
			b.Costs.QueueMillis += c.QueueTime().Milliseconds()
			for _, s := range c.Signers() {
				b.sign(s)
			}
		}
		return nil
	})
	b.Provisional = b.Behind > 0
	return err
}

// cover takes in a session, if it is one of the report's.
func (b *builder) cover(o *store.Outline) {
	p := b.Period
	if !verdict.InWorkflow(o.Workflow, b.Workflow) || !b.beforeEnd(o.Active.First) {
		return
	}
	// Until its history has been read, nothing says when a session was last active.
	if !p.From.IsZero() && o.Active.Last.Before(p.From) && (!o.Unread || !o.Live) {
		return
	}
	s := &covered{Outline: o}
	b.sessions = append(b.sessions, s)
	b.active.Include(o.Active.First)
	b.active.Include(o.Active.Last)
	for i, count := range b.counts() {
		*count += int(coverageMeasures[i].of(s))
	}
}

func (b *builder) readDowntime(ctx context.Context) error {
	starts, errStarts := b.moment.ServiceEntries(ctx, service.KindStart)
	outages, errOutages := b.moment.ServiceEntries(ctx, service.KindOutage)
	restores, errRestores := b.moment.ServiceEntries(ctx, service.KindRestore)
	err := errors.Join(errStarts, errOutages, errRestores)
	for _, e := range restores {
		err = errors.Join(err, fold.With(e, func(r evidence.Restore) {
			if !r.Move {
				b.down(Downtime{r.Taken, e.Time, "A restore from a backup lost what was recorded"})
			}
		}))
	}
	for _, e := range starts {
		b.WatchedSince = cmp.Or(b.WatchedSince, e.Time)
		err = errors.Join(err, fold.With(e, func(s service.Start) {
			if !s.DownSince.IsZero() {
				b.down(Downtime{s.DownSince, e.Time, "Holdpoint was not running"})
			}
		}))
	}
	for i, e := range outages {
		until := b.Time
		if i+1 < len(outages) {
			until = outages[i+1].Time
		}
		err = errors.Join(err, fold.With(e, func(o service.Outage) {
			if o.Cause == "" {
				return
			}
			b.down(Downtime{e.Time, until, "The platform could not be reached: " + o.Cause})
			if i+1 == len(outages) && b.beforeEnd(e.Time) {
				b.DownSince = e.Time
			}
		}))
	}
	slices.SortStableFunc(b.Downtime, func(x, y Downtime) int { return x.From.Compare(y.From) })
	var spans []stretch
	for _, d := range b.Downtime {
		spans = append(spans, stretch{d.From.UnixMicro(), d.Until.UnixMicro()})
	}
	b.DownMillis = union(spans) / 1000
	return err
}

// beforeEnd reports whether t comes before the end of the period.
func (r *Report) beforeEnd(t time.Time) bool {
	return r.Period.Until.IsZero() || t.Before(r.Period.Until)
}

// down takes in the part of d that lies in the period.
func (b *builder) down(d Downtime) {
	if d.From.Before(b.Period.From) {
		d.From = b.Period.From
	}
	if !b.Period.Until.IsZero() && d.Until.After(b.Period.Until) {
		d.Until = b.Period.Until
	}
	if d.From, d.Until = d.From.UTC(), d.Until.UTC(); d.Until.After(d.From) {
		b.Downtime = append(b.Downtime, d)
	}
}

// stretch is a start and an end, in microseconds since 1970.
type stretch struct{ from, until int64 }

// union returns how many microseconds at least one of the stretches covers.
func union(all []stretch) (covered int64) {
	slices.SortFunc(all, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	var reached int64
	for _, s := range all {
		covered += max(s.until-max(s.from, reached), 0)
		reached = max(reached, s.until)
	}
	return covered
}
