package call

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
)

// Replay returns a ledger for folding a session from its first entry, with no index behind it.
// It must be flushed only at the end. entry looks up an earlier entry of the session.
func Replay(session string, entry func(seq int64) (evidence.Entry, error)) *Ledger {
	l := NewLedger(Session{ID: session}, &shelf{entry: entry})
	l.appending = false
	return l
}

// LongReplay is a Replay for a session of any length. It holds only the calls that were used lately, and those
// that await a result. So a call that it returns is of use only until the next entry is applied.
type LongReplay struct{ *Ledger }

// ReplayLong begins a LongReplay, which puts its other calls in room. It is read with Calls, and not flushed.
func ReplayLong(session string, entry func(seq int64) (evidence.Entry, error), room Room) LongReplay {
	l := Replay(session, entry)
	l.shelf = &shelf{entry: entry, room: room, calls: map[string]*shelved{}, toRecheck: map[string]*shelved{}}
	l.index = l.shelf
	return LongReplay{l}
}

// Calls yields all calls in the order of their entries, after the last entry. Err says whether any is missing.
func (r LongReplay) Calls() iter.Seq[*Call] {
	byEntry := func(a, b rank) int { return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.id, b.id)) }
	ranks := r.ranks(r.shelf.calls, r.changed.calls, func(rank) bool { return true })
	slices.SortFunc(ranks, byEntry)
	return func(yield func(*Call) bool) {
		for _, next := range ranks {
			c := r.Call(next.id)
			if c == nil || !yield(c) {
				return
			}
			if r.changed.calls[next.id] == nil {
				delete(r.calls, next.id)
			}
		}
	}
}

// Threads returns all threads.
func (r LongReplay) Threads() []*Thread { return slices.Collect(maps.Values(r.changed.threads)) }

// Exceptions returns all exceptions, as they opened.
func (r LongReplay) Exceptions() []*Exception {
	return slices.SortedFunc(maps.Values(r.changed.exceptions), func(a, b *Exception) int {
		return cmp.Or(cmp.Compare(a.Opened.Seq, b.Opened.Seq), cmp.Compare(a.ID, b.ID))
	})
}
