package gate

import (
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// firstSighting is where a value that the platform has added was first seen.
type firstSighting struct {
	Session   string `json:"session_id"`
	Event     string `json:"event_id"`
	Exception string `json:"exception"`
}

// newValues holds a firstSighting under the digest of each such value.
const newValues store.Notes[firstSighting] = "new-value"

// coveredBy returns the exception that stands for all that is unknown about e, so that a value which
// the platform has added opens one exception, and not one for each call. It is empty if e is to
// open its own, which from then on stands for the values that e is the first to have.
func (o op) coveredBy(l *call.Ledger, e wire.Event) string {
	exception, hasOwn := "", len(e.Unknown) > len(e.NewValues) || !e.Identified()
	for _, value := range e.NewValues {
		key := wire.Digest([]byte(value))
		first := newValues.In(o.Tx, key)
		if first != nil && first.Event != e.ID && o.stillCounts(first.Session) {
			exception = first.Exception
			continue
		}
		hasOwn = true
		newValues.Put(o.Tx, key, firstSighting{l.ID, e.ID, call.UnknownValueException(l.ID, e)})
	}
	if hasOwn {
		return ""
	}
	return exception
}

// stillCounts reports whether a session's exceptions can still be read.
func (o op) stillCounts(session string) bool {
	l := o.Ledger(session)
	return l.MergedInto == "" && l.Joining == "" && l.Erased == nil
}
