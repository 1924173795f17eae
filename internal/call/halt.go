package call

import "time"

// Halt is an emergency stop's effort to interrupt a session.
type Halt struct {
	Stop  int64     `json:"stop"`
	Time  time.Time `json:"time"`           // of the latest interrupt
	Tries int       `json:"tries,omitzero"` // since the session's turn last ended
}

// haltTries is how many interrupts a session may survive before people are told.
const haltTries = 4

func (l *Ledger) halt(stop int64) {
	if l.Halt.Stop != stop {
		l.Halt.Tries = 0
	}
	if l.Halt = (Halt{stop, l.now.Time, l.Halt.Tries + 1}); l.Halt.Tries == haltTries {
		l.raise(finding{CauseUndeliverable, "stop", "The emergency stop has not been able to interrupt this session. Its asks are denied, but what runs unasked may go on.", []int64{l.now.Seq}}, nil)
	}
}
