package call

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// maxHeld is how many calls a LongReplay holds before it shelves them.
var maxHeld = 1024

// Room keeps the bytes of shelved calls. A spool.Spool is one.
type Room interface {
	Put([]byte) (spool.Place, error)
	Get(spool.Place) ([]byte, error)
}

// shelf is the Index of a replay. It is empty unless the replay is a long one.
type shelf struct {
	entry     func(seq int64) (evidence.Entry, error)
	room      Room
	calls     map[string]*shelved
	toRecheck map[string]*shelved
}

// shelved is what stays in memory of a call.
type shelved struct {
	rank
	place        spool.Place
	awaitsResult bool
}

// rank is as much of a call as it takes to put it in order.
type rank struct {
	at  time.Time
	seq int64
	id  string
}

func (c *Call) rank() rank { return rank{c.At, c.Seq, c.ID} }

func (a rank) compare(b rank) int {
	return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.seq, b.seq), cmp.Compare(a.id, b.id))
}

func (s *shelf) put(c *Call) error {
	encoded, err := json.Marshal(c, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	place, err := s.room.Put(encoded)
	s.calls[c.ID] = &shelved{c.rank(), place, c.AwaitsResult()}
	delete(s.toRecheck, c.ID)
	if c.NeedsRecheck() {
		s.toRecheck[c.ID] = s.calls[c.ID]
	}
	return err
}

func (s *shelf) Call(id string) (c *Call, _ error) {
	if s.calls[id] == nil {
		return nil, ErrNotFound
	}
	encoded, err := s.room.Get(s.calls[id].place)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &c)
	return c, err
}

func (s *shelf) AwaitingResult() (calls []*Call, _ error) {
	for id, held := range s.calls {
		if !held.awaitsResult {
			continue
		}
		c, err := s.Call(id)
		if err != nil {
			return nil, err
		}
		calls = append(calls, c)
	}
	return calls, nil
}

func (s *shelf) Entry(seq int64) (evidence.Entry, error) { return s.entry(seq) }
func (*shelf) Thread(string) (*Thread, error)            { return nil, ErrNotFound }
func (*shelf) Exception(string) (*Exception, error)      { return nil, ErrNotFound }

// These two could be all of a session's calls, so a long replay goes through inTurn instead.

func (*shelf) NeedingRecheck() ([]*Call, error)      { return nil, nil }
func (*shelf) CallsSince(time.Time) ([]*Call, error) { return nil, nil }

// makeRoom shelves the calls of a long replay, if it holds too many. Nobody may hold on to a call across it.
func (l *Ledger) makeRoom() {
	if l.shelf == nil || len(l.calls) <= maxHeld {
		return
	}
	for _, c := range l.changed.calls {
		l.fail(l.shelf.put(c))
	}
	l.forgetCalls()
}

// ranks lists those of some shelved and some changed calls that are wanted, in no order.
func (l *Ledger) ranks(shelved map[string]*shelved, changed map[string]*Call, wanted func(rank) bool) (ranks []rank) {
	for id, s := range shelved {
		if l.changed.calls[id] == nil && wanted(s.rank) {
			ranks = append(ranks, s.rank)
		}
	}
	for _, c := range changed {
		if wanted(c.rank()) {
			ranks = append(ranks, c.rank())
		}
	}
	return ranks
}

// inTurn yields calls in order, and makes room between them.
func (l *Ledger) inTurn(ranks []rank) iter.Seq[*Call] {
	slices.SortFunc(ranks, rank.compare)
	return func(yield func(*Call) bool) {
		for _, next := range ranks {
			l.makeRoom()
			if c := l.Call(next.id); c == nil || !yield(c) {
				return
			}
		}
	}
}

// callsSince yields the calls from a time on, in order.
func (l *Ledger) callsSince(t time.Time) iter.Seq[*Call] {
	wanted := func(r rank) bool { return r.seq != 0 && !r.at.Before(t) }
	if l.shelf != nil {
		return l.inTurn(l.ranks(l.shelf.calls, l.changed.calls, wanted))
	}
	stored, err := l.index.CallsSince(t)
	return slices.Values(l.merge(stored, err, l.changed.calls, func(c *Call) bool { return wanted(c.rank()) }))
}

// callsToRecheck is NeedingRecheck for the fold itself.
func (l *Ledger) callsToRecheck() iter.Seq[*Call] {
	if l.shelf != nil {
		return l.inTurn(l.ranks(l.shelf.toRecheck, l.changed.toRecheck, func(rank) bool { return true }))
	}
	return slices.Values(l.NeedingRecheck())
}
