package gate

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Step is what the watcher should do next for a session.
type Step struct {
	Sends    []Send          // to be sent in this order, and each reported to Replied
	Turn     *Turn           // there is more to send once it has a slot; nil if there is not
	Lookups  []store.CallKey // calls whose allows or verdicts wait for LookUp
	ResendAt time.Time       // when a read of history could justify another attempt; zero if none is in view
	Urgent   bool            // a call waits on a read of history, or one could reveal a bypass
	MayStop  bool            // a read of history could confirm a bypass that stops the session
	Reread   bool            // history has something that the stream does not give
	Running  bool

	// The rest is set after a read only.
	Added    int  // events that the read added
	Awaiting bool // a call is in the queue or in the outbox
	Behind   bool // history has yet to show something that we know of
	Missing  bool // and it should have by now, so it may lie before the cursor
	Overdue  bool // for so long that it is a gap, unless a read from the start shows it
	Ended    bool
	Blind    bool // a subagent's history that could close a call was out of reach
	Signed   bool // a person's decision has yet to be carried out

	slots *slots
}

// resendBy brings ResendAt forward to t, unless t is zero.
func (s *Step) resendBy(t time.Time) {
	if !t.IsZero() && (s.ResendAt.IsZero() || t.Before(s.ResendAt)) {
		s.ResendAt = t
	}
}

// noteLookup asks for the lookup that c's verdict waits for, if there is one.
func (s *Step) noteLookup(c *call.Call) {
	if c.VerdictAwaitsLookup() {
		s.Lookups = append(s.Lookups, store.CallKey{Session: c.Session, ID: c.ID})
	}
}
