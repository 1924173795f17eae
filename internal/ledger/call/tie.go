package call

import (
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// The times on events can tie, and a stream loses and reorders events. So of two changes of status
// with one time, only history says which was the later.

// StatusChange is what an event says of the status of a session or, if Thread is set, of a thread.
type StatusChange struct {
	Thread     string    `json:"thread,omitzero"`
	Status     string    `json:"status"`
	StopReason string    `json:"stop_reason,omitzero"`
	At         time.Time `json:"at"`
}

func (c StatusChange) event() wire.Event {
	return wire.Event{Thread: c.Thread, At: c.At, Status: &wire.Status{OfThread: c.Thread != "", Name: c.Status, StopReason: c.StopReason}}
}

func (c StatusChange) gives(status, stopReason string) bool {
	return c.Status == status && c.StopReason == stopReason
}

// Ties holds the last change of status that a history has listed, after those that tie with it. Its keys are as StatusChange.Thread.
type Ties map[string][]StatusChange

// Note takes the next event of the history.
func (t Ties) Note(e wire.Event) {
	if e.Status == nil || (e.Status.OfThread && e.Thread == "") {
		return
	}
	change := StatusChange{Status: e.Status.Name, StopReason: e.Status.StopReason, At: e.At}
	if e.Status.OfThread {
		change.Thread = e.Thread
	}
	superseded := func(c StatusChange) bool {
		return wire.Before(c.At, change.At) || c.gives(change.Status, change.StopReason)
	}
	t[change.Thread] = append(slices.DeleteFunc(t[change.Thread], superseded), change)
}

// Reordered returns the changes that history lists last, where the ledger stands at one that it lists before them.
func (l *Ledger) Reordered(ties Ties) (last []StatusChange) {
	for _, thread := range slices.Sorted(maps.Keys(ties)) {
		tied := ties[thread]
		if len(tied) > 1 && l.progressOfThread(thread).standsTooEarly(tied) {
			last = append(last, tied[len(tied)-1])
		}
	}
	return last
}

func (l *Ledger) progressOfThread(thread string) Progress {
	if thread == "" {
		return l.Progress
	}
	if t := l.Thread(thread); t != nil {
		return t.Progress
	}
	return Progress{}
}

func (p Progress) standsTooEarly(tied []StatusChange) bool {
	last, after := tied[len(tied)-1].event(), p
	after.advance(last.Status, last.At)
	lastChangesIt := after.Status != p.Status || after.StopReason != p.StopReason
	return lastChangesIt && slices.ContainsFunc(tied, func(c StatusChange) bool { return c.gives(p.Status, p.StopReason) })
}
