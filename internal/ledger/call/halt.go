package call

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Halt is an emergency stop's effort to interrupt a session.
type Halt struct {
	Stop  int64     `json:"stop"`
	Entry int64     `json:"entry,omitzero"` // of the latest interrupt
	Time  time.Time `json:"time"`           // of the same; zero if the next is due at once
	Tries int       `json:"tries,omitzero"` // since the session's turn last ended

	Outcome Outcome `json:"outcome,omitzero"` // of the latest interrupt that has had its reply
}

// haltTries is how many interrupts a session may survive before people are told.
const haltTries = 4

// Working reports whether the platform last showed the session's agent at work.
func (s *Session) Working() bool {
	return s.Live && s.Status == wire.Running && s.Ended() == ""
}

func (l *Ledger) halt(stop int64) {
	if l.Halt.Stop != stop {
		l.Halt = Halt{Stop: stop}
	}
	l.Halt.Entry, l.Halt.Time = l.now.Seq, l.now.Time
	l.Halt.Tries++
	if l.Halt.Tries == haltTries {
		l.raiseHere(CauseUndeliverable, "stop",
			"The emergency stop has not been able to interrupt this session. Its asks are denied, but what runs unasked may go on.")
	}
}

// haltWoken takes in a send of answers. They wake the agent, so no earlier interrupt counts as recent.
func (l *Ledger) haltWoken() { l.Halt.Time = time.Time{} }

// haltReplied takes in a reply, if it is to the stop's latest interrupt.
func (l *Ledger) haltReplied(r Reply) {
	if r.Send != l.Halt.Entry {
		return
	}
	l.Halt.Outcome = r.Outcome
	if r.Outcome == Deferred {
		l.Halt.Time, l.Halt.Tries = time.Time{}, max(l.Halt.Tries-1, 0)
	}
}

// racesAStop reports whether c's decision looks undelivered only because a stop is doing its work.
func (c *Call) racesAStop() bool {
	interruptCameFirst := c.Decision.Stop != 0 && c.Class == ClosedUnanswered
	if interruptCameFirst {
		return true
	}
	if c.WithheldBy == 0 || !c.Answerable() || len(c.Attempts) == 0 {
		return false
	}
	// The allow is on its way. History will show that it arrived, or that the interrupt closed the call.
	last := c.Attempts[len(c.Attempts)-1]
	return last.Outcome == "" || last.Outcome == Accepted
}
