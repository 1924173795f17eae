package report

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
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
	{"sessions", "Sessions found", sessions, sessionsThat(func(*covered) bool { return true })},
	{"sessions_read", "Read in full", sessions, sessionsThat(func(s *covered) bool { return !s.Behind && !s.Lost })},
	{"sessions_behind", "Not yet read in full", sessions, sessionsThat(func(s *covered) bool { return s.Behind })},
	{"sessions_lost", "No longer readable", sessions, sessionsThat(func(s *covered) bool { return !s.Behind && s.Lost })},
	{"imported_sessions", "Only imported", sessions, sessionsThat(func(s *covered) bool { return !s.Live })},
	{"history_gaps", "Gaps in history", exceptions, func(s *covered) int64 { return int64(s.Gaps) }},
	{"open_exceptions", "Open exceptions", exceptions, func(s *covered) int64 { return int64(s.Exceptions) }},
}

func (b *builder) readSessions(ctx context.Context) error {
	outlines, err := b.asOf.Outlines(ctx)
	if err != nil {
		return err
	}
	for _, o := range outlines {
		if b.covers(o) {
			b.addSession(o)
		}
	}
	scope := service.Scope{Period: b.Period, Workflow: b.Workflow}
	shared := map[string]*call.ReportDimensions{}
	err = b.asOf.EachMoved(ctx, func(then call.Changes) error {
		erasedSince := then.Session.Erased != nil && then.Session.Erased.Seq >= b.Entries
		if outline := store.OutlineOf(then); b.covers(&outline) {
			b.addSession(&outline)
			if erasedSince {
				b.ErasedSince++
			}
		}
		for _, c := range then.Calls {
			if c.Class == "" || !store.InScope(scope, c) {
				continue
			}
			t := c.ReportDimensions()
			key := fmt.Sprintf("%#v", t)
			shared[key] = cmp.Or(shared[key], &t)
			b.refolded = append(b.refolded, refoldedCall{shared[key], c.When().UTC().Truncate(time.Microsecond)})
			b.Costs.QueueMillis += c.QueueTime().Milliseconds()
			for _, s := range c.Signers() {
				b.addSigner(s)
			}
		}
		return nil
	})
	b.Provisional = b.Behind > 0
	return err
}

// covers reports whether a session is one of the report's.
func (b *builder) covers(o *store.Outline) bool {
	endedBefore := !b.Period.From.IsZero() && o.Active.Last.Before(b.Period.From)
	// Until its history has been read, nothing says when a session was last active.
	mayHaveGoneOn := o.Unread && o.Live
	return verdict.InWorkflow(o.Workflow, b.Workflow) && b.beforeEnd(o.Active.First) && (!endedBefore || mayHaveGoneOn)
}

func (b *builder) addSession(o *store.Outline) {
	s := &covered{Outline: o}
	b.sessions = append(b.sessions, s)
	b.active.Include(o.Active.First)
	b.active.Include(o.Active.Last)
	for i, count := range b.counts() {
		*count += int(coverageMeasures[i].of(s))
	}
}

// beforeEnd reports whether t comes before the end of the period.
func (r *Report) beforeEnd(t time.Time) bool {
	return r.Period.Until.IsZero() || t.Before(r.Period.Until)
}
