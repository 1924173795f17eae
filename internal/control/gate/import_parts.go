package gate

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// A part of an import, which has a transaction, ends at either of these.
const partEvents, partBytes = 250, 1 << 20

// inParts yields no empty part.
func inParts(ctx context.Context, events Saved) iter.Seq2[[]wire.Event, error] {
	return func(yield func([]wire.Event, error) bool) {
		var part []wire.Event
		size := 0
		for e, err := range events {
			if err := cmp.Or(err, ctx.Err()); err != nil {
				yield(nil, err)
				return
			}
			part, size = append(part, e), size+len(e.Raw)
			if len(part) < partEvents && size < partBytes {
				continue
			}
			if !yield(part, nil) {
				return
			}
			part, size = nil, 0
		}
		if len(part) > 0 {
			yield(part, nil)
		}
	}
}

// eventsUpdate runs a transaction that logs some events of a session.
type eventsUpdate func(ctx context.Context, session string, events []wire.Event, write func(op) error) error

// takeSaved logs the events, and then proves them. It keeps no proofs between, which would grow with the file.
func (r *Read) takeSaved(ctx context.Context, events Saved, update eventsUpdate) error {
	for part, err := range inParts(ctx, events) {
		if err != nil {
			return err
		}
		var found pagesSeen
		err = update(ctx, r.session, part, func(o op) error {
			l := o.countingFor(r.session) // an import can join a session between two parts
			r.session, found = l.ID, o.page(l, r, "", part)
			return nil
		})
		if err != nil {
			return err
		}
		r.seen.Added, r.seen.Conflicts = r.seen.Added+found.Added, r.seen.Conflicts+found.Conflicts
	}
	return r.proveSaved(ctx, events)
}

// proveSaved goes through the events again, once the log has them all, and records that history has shown them.
// The last part concludes the read.
func (r *Read) proveSaved(ctx context.Context, events Saved) error {
	var last []call.Proof
	var hasEvents bool
	for part, err := range inParts(ctx, events) {
		shown := proofsIn(part)
		if err == nil && len(last)+len(shown) > partEvents {
			err, last = r.proveSavedPart(last), nil
		}
		if err != nil {
			return err
		}
		last, hasEvents = append(last, shown...), true
	}
	return r.gate.update(func(o op) error {
		l, found := o.Ledger(r.session), r.seen
		found.Proven = unproven(l, last)
		wasCutShort := hasEvents && !l.Live && !l.Read
		found.parted = found.parted || wasCutShort
		o.concludeRead(l, r, found)
		return nil
	})
}

func (r *Read) proveSavedPart(shown []call.Proof) error {
	return r.gate.update(func(o op) error {
		l := o.Ledger(r.session)
		part := call.CatchUp{Part: true, Imported: true, Proven: unproven(l, shown)}
		if len(part.Proven) == 0 {
			return nil
		}
		r.seen.parted = true
		o.Append(store.Record{Kind: call.KindCatchUp, Session: l.ID, Data: part})
		for _, p := range part.Proven {
			if c := l.Call(p.Call); c.Seq == 0 && !l.Live && c.MissingFromHistory() { // the file has no more to give
				o.appendOn(c, call.KindGap, struct{}{})
			}
		}
		return nil
	})
}

// proofsIn returns a proof for each event that is about a call.
func proofsIn(events []wire.Event) (proofs []call.Proof) {
	for _, e := range events {
		if id := e.CallID(); id != "" {
			proofs = append(proofs, call.Proof{Call: id, Event: e.ID})
		}
	}
	return proofs
}

// unproven returns those of an import's proofs that the log lacks.
func unproven(l *call.Ledger, proofs []call.Proof) []call.Proof {
	return slices.DeleteFunc(slices.Clone(proofs), func(p call.Proof) bool { return !isFirstProof(l, call.Import, p) })
}

// isFirstProof reports whether p shows an event that came from the same kind of source, and that no read has shown.
func isFirstProof(l *call.Ledger, source call.Source, p call.Proof) bool {
	c := l.Call(p.Call)
	if c == nil { // an erased import may have it
		return false
	}
	s := c.Sighted(p.Event)
	return s != nil && s.Listed == 0 && s.Imported == (source == call.Import)
}
