package gate

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// novelty is what an event adds to the log.
type novelty int

const (
	alreadyLogged novelty = iota
	added
	conflicting
)

// event appends e unless the log holds a copy that says the same and counts for as much, or
// held one that was erased.
func (o op) event(l *call.Ledger, r call.Receipt, e wire.Event) novelty {
	if e.Preview() {
		return alreadyLogged
	}
	r.Parser = wire.Version
	for _, entry := range o.copies(l, e) {
		if entry.Erased() {
			if !l.PastErased() { // the copy was an import's, and the session has a hole where it belongs
				o.Append(store.Record{Kind: call.KindLost, Session: l.ID, Data: call.Lost{Erased: true, Cause: entry.Session}})
			}
			return alreadyLogged
		}
		earlier := fold.Read[call.Receipt](entry.Data)
		samePlace := earlier.Thread == r.Thread || r.Source == call.Import
		agree, processed := true, false
		if !bytes.Equal(entry.Body, e.Raw) {
			other := wire.ParseEvent(entry.Body)
			agree, processed = wire.Agree(other, e), other.At.IsZero() && !e.At.IsZero()
		}
		switch outranks := earlier.Source == call.Import && r.Source != call.Import; {
		case agree && samePlace && !processed && !outranks:
			return alreadyLogged
		case !agree && (samePlace || e.Call != nil):
			r.Conflicts = cmp.Or(r.Conflicts, entry.Seq)
		}
	}
	if len(e.NewValues) > 0 {
		r.CoveredBy = o.coveredBy(l, e)
	}
	o.Append(store.Record{Kind: call.KindEvent, Session: l.ID, Key: e.ID, Data: r, Body: e.Raw})
	if e.Update != nil && l.Heeds(r.Source) {
		o.assign(l)
		o.assignBy(l, e.Update.Metadata) // which may have been undone before we see the session object
	}
	if r.Conflicts != 0 {
		return conflicting
	}
	return added
}

// copies returns the session's entries for e, and those of erased imports, which stay where they are and count there.
func (o op) copies(l *call.Ledger, e wire.Event) (own []evidence.Entry) {
	for _, entry := range o.CopiesIn(l.ID, e.ID) {
		if entry.Session == l.ID || (entry.Erased() && o.isUnjoinedCopy(l, e, entry)) {
			own = append(own, entry)
		}
	}
	return own
}

// imported reports whether the id is one that we made up for an import.
func imported(session string) bool { return strings.HasPrefix(session, store.Unnamed) }
