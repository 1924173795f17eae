package gate

import (
	"cmp"
	"fmt"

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

// Import takes one session's saved history as evidence. Nothing imported is ever judged or
// answered. Without a session object, the history joins the session that holds one of its
// events, or gets an id of its own until the real one turns up. A session with no Raw gives only its id.
func (g *Gate) Import(session *wire.Snapshot, events []wire.Event) (Imported, error) {
	var id string
	var erased bool
	err := g.update(func(o op) error {
		id = o.holder(events)
		holderErased := id != "" && o.Ledger(id).Erased != nil
		erased = holderErased || (session != nil && o.Ledger(session.ID).Erased != nil)
		switch {
		case erased && session != nil:
			id = cmp.Or(id, session.ID)
		case session == nil:
			id = cmp.Or(id, store.Unnamed+wire.Digest([]byte(events[0].ID))[:16])
		case id != "" && id != session.ID && !imported(id):
			return fmt.Errorf("its events belong to the session %s, not to %s", id, session.ID)
		default:
			id = session.ID
			if !o.Ledger(id).Live && session.Raw != nil {
				o.snapshot(call.Import, *session)
			}
		}
		return nil
	})
	if err != nil {
		return Imported{}, err
	}
	if erased {
		return Imported{Session: id, Erased: true}, nil
	}
	read := &Read{gate: g, session: id, source: call.Import}
	if err := read.Page("", events); err != nil {
		return Imported{}, fmt.Errorf("%w; import the file again to add the rest", err)
	}
	err = g.update(func(o op) error {
		o.concludeRead(o.Ledger(id), read, read.seen)
		return nil
	})
	return Imported{Session: id, Added: read.seen.Added, Conflicts: read.seen.Conflicts}, err
}

// holder returns the session that holds one of the events, or "" if none does.
func (o op) holder(events []wire.Event) string {
	for _, e := range events {
		for _, entry := range o.Copies(e.ID) {
			if e.Identified() && o.Ledger(entry.Session).MergedInto == "" {
				return entry.Session
			}
		}
	}
	return ""
}
