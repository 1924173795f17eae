package gate

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Imported says what an import added.
type Imported struct {
	Session   string
	Added     int
	Conflicts int  // copies that differ from the ones held
	Erased    bool // the session was erased, so nothing was added
}

// Saved yields the events of a saved history, as often as it is asked to.
type Saved = iter.Seq2[wire.Event, error]

// Import takes one session's saved history as evidence. Nothing imported is ever judged or
// answered. Without a session object, the history joins the session that holds one of its
// events, or gets an id of its own until the real one turns up. A session with no Raw gives only its id.
//
// It writes in short transactions. If it is cut short, the same import completes it.
func (g *Gate) Import(ctx context.Context, session *wire.Snapshot, events Saved) (Imported, error) {
	holder, first, err := g.holder(ctx, events)
	if err != nil {
		return Imported{}, err
	}
	var done Imported
	err = g.update(func(o op) (err error) {
		done, err = o.beginImport(session, holder, first)
		return err
	})
	if err != nil || done.Erased {
		return done, err
	}
	read := &Read{gate: g, session: done.Session, source: call.Import}
	if err := read.takeSaved(ctx, events, g.updateWith); err != nil {
		return Imported{}, fmt.Errorf("%w; import the file again to add the rest", err)
	}
	done.Session, done.Added, done.Conflicts = read.session, read.seen.Added, read.seen.Conflicts
	return done, g.FinishAssignments(ctx)
}

// holder returns the session that holds one of the events, or "" if none does, and the first event's id.
func (g *Gate) holder(ctx context.Context, events Saved) (session, first string, _ error) {
	for part, err := range inParts(ctx, events) {
		if err == nil {
			first = cmp.Or(first, part[0].ID)
			session, err = g.store.Holder(ctx, part)
		}
		if err != nil || session != "" {
			return session, first, err
		}
	}
	return "", first, nil
}

// beginImport chooses the session, and records its object.
func (o op) beginImport(session *wire.Snapshot, holder, firstEvent string) (Imported, error) {
	holderErased := holder != "" && o.Ledger(holder).Erased != nil
	owner := holder
	if holder != "" {
		owner = cmp.Or(o.Ledger(holder).Joining, holder)
	}
	switch {
	case session == nil:
		return Imported{Session: cmp.Or(holder, store.Unnamed+wire.Digest([]byte(firstEvent))[:16]), Erased: holderErased}, nil
	case holderErased || o.Ledger(session.ID).Erased != nil:
		return Imported{Session: cmp.Or(holder, session.ID), Erased: true}, nil
	case owner != "" && owner != session.ID && !imported(owner):
		return Imported{}, fmt.Errorf("its events belong to the session %s, not to %s", owner, session.ID)
	}
	if !o.Ledger(session.ID).Live && session.Raw != nil {
		o.snapshot(call.Import, *session)
	}
	return Imported{Session: session.ID}, nil
}
