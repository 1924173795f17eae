package call

import (
	"fmt"
)

// The fold reads entries that earlier releases wrote, under their limits and their reading of the
// platform's events. So it has two kinds of check. What no release may ever have written, such as
// a second grant, fails wherever the log is folded. What merely this release would not write is
// checked here, and only as an entry is appended: a fault in the gate then stops its transaction,
// instead of leaving as an answer.

// admit fails a new entry about c unless this release may write it now.
func (l *Ledger) admit(c *Call, entry string, may bool) {
	if l.appending && !may {
		l.fail(fmt.Errorf("call %s cannot take %s now", c.ID, entry))
	}
}

// sendable reports whether c's answer may leave now.
func (c *Call) sendable() bool {
	return c.InOutbox() && (!c.Allowed() || c.lookedUpSinceDecided())
}

// grantable reports whether c's allow may be granted now.
func (c *Call) grantable() bool { return c.Decidable() && c.lookedUpSinceDecided() }

// formerSummary describes an exception that only a signature or an owner in the log still names.
const formerSummary = "An earlier release opened this exception. This one groups or reads the same facts differently, " +
	"and keeps it for what people did about it."

// namedException returns the exception that an entry names. If the fold has not opened it, it is
// one that an earlier fold did, whose latest occurrence was in the given entry.
func (l *Ledger) namedException(id string, latest Stamp) *Exception {
	x := l.Exception(id)
	if x == nil && !l.appending && IsExceptionID(id) {
		x = &Exception{ID: id, Session: l.ID, Cause: CauseFormer, Summary: formerSummary, Opened: latest, Latest: latest, Count: 1}
		l.exceptions[id] = x
	}
	return x
}
