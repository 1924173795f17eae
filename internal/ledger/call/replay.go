package call

import (
	"time"

	"github.com/holdpoint/holdpoint/evidence"
)

// Replay returns a ledger for folding a session from its first entry, with no index behind it.
// It must be flushed only at the end. entry looks up an earlier entry of the session.
func Replay(session string, entry func(seq int64) (evidence.Entry, error)) *Ledger {
	l := NewLedger(Session{ID: session}, emptyIndex(entry))
	l.appending = false
	return l
}

type emptyIndex func(seq int64) (evidence.Entry, error)

func (x emptyIndex) Entry(seq int64) (evidence.Entry, error) { return x(seq) }
func (emptyIndex) Call(string) (*Call, error)                { return nil, ErrNotFound }
func (emptyIndex) Thread(string) (*Thread, error)            { return nil, ErrNotFound }
func (emptyIndex) Exception(string) (*Exception, error)      { return nil, ErrNotFound }
func (emptyIndex) AwaitingResult() ([]*Call, error)          { return nil, nil }
func (emptyIndex) NeedingRecheck() ([]*Call, error)          { return nil, nil }
func (emptyIndex) CallsSince(time.Time) ([]*Call, error)     { return nil, nil }
