package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// An import without a session id joins the session in which one of its events turns up, so that its calls
// count once. It moves in parts, each of which takes its calls out of the count in the import. The event that
// began the merge is logged only after the last part. So after a crash it comes again, and the merge goes on.

// merge is an import on its way into a session.
type merge struct {
	gate       *Gate
	from, into string
}

// updateWith is update for a write that logs events of a session. It first merges the imports that hold any of them.
func (g *Gate) updateWith(ctx context.Context, session string, events []wire.Event, write func(op) error) error {
	for {
		var first *merge
		err := g.update(func(o op) error {
			l := o.countingFor(session)
			o.LookAhead(l.ID, events)
			first = o.mergeBefore(l, events)
			if first != nil {
				return nil
			}
			return write(o)
		})
		if err != nil || first == nil {
			return err
		}
		if err := first.carryOut(ctx); err != nil {
			return fmt.Errorf("joining %s to %s: %w", first.from, first.into, err)
		}
	}
}

// countingFor returns the ledger in which a session's events count: its own, unless it has joined another.
func (o op) countingFor(session string) *call.Ledger {
	l := o.Ledger(session)
	for l.MergedInto != "" {
		l = o.Ledger(l.MergedInto)
	}
	return l
}

// mergeBefore returns a merge that has to end before l takes the events, or nil.
func (o op) mergeBefore(l *call.Ledger, events []wire.Event) *merge {
	if l.Joining != "" {
		return o.beginMerge(l, l.Joining)
	}
	for _, e := range events {
		for _, entry := range o.CopiesIn(l.ID, e.ID) {
			if !entry.Erased() && o.isUnjoinedCopy(l, e, entry) {
				return o.beginMerge(o.Ledger(entry.Session), l.ID)
			}
		}
	}
	return nil
}

// isUnjoinedCopy reports whether an entry has e for an import other than l, which has not joined a session.
func (o op) isUnjoinedCopy(l *call.Ledger, e wire.Event, entry evidence.Entry) bool {
	return entry.Session != l.ID && e.Identified() && o.Ledger(entry.Session).MergedInto == ""
}

// beginMerge binds an import to a session. One that is under way keeps to where it was going.
func (o op) beginMerge(from *call.Ledger, into string) *merge {
	if from.Joining == "" {
		o.Append(store.Record{Kind: call.KindMerge, Session: from.ID, Data: call.Merge{Into: into, Part: true}})
	}
	return &merge{o.gate, from.ID, o.countingFor(from.Joining).ID}
}

// carryOut leaves the merge unfinished if the import has grown meanwhile.
func (m *merge) carryOut(ctx context.Context) error {
	position, err := m.gate.store.Size(ctx)
	if err != nil {
		return err
	}
	read := &Read{gate: m.gate, session: m.into, source: call.Import}
	if err := read.takeSaved(ctx, m.eventsBefore(ctx, position), m.updatePart); err != nil {
		return err
	}
	return m.gate.update(func(o op) error {
		if o.Ledger(m.from).Joining != "" && !o.HasEventSince(m.from, position) {
			o.Append(store.Record{Kind: call.KindMerge, Session: m.from, Data: call.Merge{Into: m.into}})
		}
		return nil
	})
}

// updatePart is an eventsUpdate that also ends the count of the events' calls in the import.
func (m *merge) updatePart(_ context.Context, session string, events []wire.Event, write func(op) error) error {
	return m.gate.update(func(o op) error {
		from, part := o.Ledger(m.from), call.Merge{Into: m.into, Part: true}
		for _, e := range events {
			if e.Call != nil && from.Joining != "" && !from.Call(e.ID).Merged {
				part.Calls = append(part.Calls, e.ID)
			}
		}
		if len(part.Calls) > 0 {
			o.Append(store.Record{Kind: call.KindMerge, Session: m.from, Data: part})
		}
		o.LookAhead(session, events)
		return write(o)
	})
}

var errEnough = errors.New("no more events are wanted")

// eventsBefore yields the events that the import had at a position of the log.
func (m *merge) eventsBefore(ctx context.Context, position int64) Saved {
	return func(yield func(wire.Event, error) bool) {
		err := m.gate.store.EachEntry(ctx, m.from, position, func(e evidence.Entry) error {
			if e.Kind != call.KindEvent || e.Erased() || yield(wire.ParseEvent(e.Body), nil) {
				return nil
			}
			return errEnough
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(wire.Event{}, err)
		}
	}
}
