package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// takeWrapped takes the events that an object keeps under a key, and what it says of their session.
// It returns what is under that key, which is empty if there is none.
func (r *reader) takeWrapped(o *outline) (events span, err error) {
	switch {
	case o.events.kind == '[':
		events = o.events
	case o.hasTwoLists:
		return events, &fault{o.start, fmt.Sprintf("there are events under both %q and %q; keep one list", o.firstKey, o.secondKey)}
	case o.hasEvents:
		events = o.underFirst
	default:
		return events, nil
	}
	if o.session.kind == '{' && o.session.start != events.start {
		if err := r.takeSession(o.session, span{}); err != nil {
			return events, err
		}
	}
	if strings.HasPrefix(o.sessionID, "sesn_") && wire.ValidID(o.sessionID) {
		if err := r.takeSessionID(o.sessionID, o.start); err != nil {
			return events, err
		}
	}
	if events.kind == '[' {
		return events, r.takeAll(events)
	}
	return events, r.takeNext(newScanner(events))
}

// takeSession takes a session object. If the events within it make it too large, it is kept with null in their place.
func (r *reader) takeSession(object, events span) error {
	raw, err := object.bytes()
	if object.size() > MaxEvent && events.size() > 0 {
		raw, err = without(object, events)
	}
	if err != nil {
		return err
	}
	s := wire.ParseSnapshot(raw)
	if s.ID == "" {
		return &fault{object.start, "the session object has no id"}
	}
	r.Session = &s
	return r.takeSessionID(s.ID, object.start)
}

func without(object, member span) ([]byte, error) {
	before, after := object, object
	before.end, after.start = member.start, member.end
	head, err := before.bytes()
	if err != nil {
		return nil, err
	}
	tail, err := after.bytes()
	return slices.Concat(head, []byte("null"), tail), err
}

func (r *reader) takeSessionID(id string, offset int64) error {
	if r.SessionID != "" && r.SessionID != id {
		return &fault{offset, "a second session begins here; a file holds one session"}
	}
	r.SessionID = id
	return nil
}
