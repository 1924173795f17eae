package gate

import (
	"maps"

	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

// slots is one operation's share of the limit on writes. A request is logged only once it has a
// slot, so one that has to wait is no attempt, and its allow can still be voided.
type slots struct {
	writes *pace.Limiter // nil for no limit
	taken  int           // they outlast a transaction that has to start again
	used   int           // in this run of the transaction
}

// take reports whether one more request may leave now. It never waits.
func (s *slots) take(rank pace.Rank) bool {
	if s.used == s.taken {
		if s.writes != nil && !s.writes.Try(rank) {
			return false
		}
		s.taken++
	}
	s.used++
	return true
}

// begin starts a run of the transaction.
func (s *slots) begin() *slots {
	s.used = 0
	return s
}

// end gives back what will not be used. After a failure, nothing leaves.
func (s *slots) end(failure *error) {
	if *failure != nil {
		s.used = 0
	}
	if s.writes != nil && s.taken > s.used {
		s.writes.GiveBack(s.taken - s.used)
	}
}

// Turn is a session's need of a slot. Once the caller has one, Resume uses it.
type Turn struct {
	pace.Rank
	read *Read // what justifies a resend; nil if there was no read
}

func turnAt(rank pace.Rank, read *Read) *Turn {
	if read != nil { // the read itself may go on
		read = &Read{began: read.began, skipped: read.skipped, seen: pagesSeen{queued: maps.Clone(read.seen.queued)}}
	}
	return &Turn{rank, read}
}

// And merges a later turn of the same session into t, which may be nil.
func (t *Turn) And(later *Turn) *Turn {
	both := *later
	if t != nil && t.Ahead(later.Rank) {
		both.Rank = t.Rank
	}
	if t != nil && later.read == nil {
		both.read = t.read
	}
	return &both
}

// Resume hands out what a session has ready now, which need not be what it had when it began to
// wait. The caller has taken one slot from writes, and Resume gives it back if there is no use for it.
func (g *Gate) Resume(session string, turn *Turn, writes *pace.Limiter) (step Step, err error) {
	slots := &slots{writes: writes, taken: 1}
	defer slots.end(&err)
	err = g.update(func(o op) error {
		step = Step{slots: slots.begin()}
		o.dispatch(o.Ledger(session), turn.read, &step)
		return nil
	})
	if err != nil {
		return Step{}, err
	}
	return step, nil
}
