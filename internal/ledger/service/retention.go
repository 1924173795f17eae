package service

import (
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// ShorteningDelay is how long a signed retention period waits if it is the first, or shorter than
// the one in force. That is the time in which to notice it, and to place a hold.
const ShorteningDelay = 7 * 24 * time.Hour

// Retention is the terms on which sessions can be erased. With the zero Retention, none can.
type Retention struct {
	Period   RetentionPeriod `json:"period,omitzero"`
	Next     RetentionPeriod `json:"next,omitzero"`     // replaces Period at its own time
	Proposed RetentionPeriod `json:"proposed,omitzero"` // the latest that was frozen, until it is signed
	Holds    []Hold          `json:"holds,omitzero"`    // in force
}

// RetentionPeriod is how long a session is kept after its last entry.
type RetentionPeriod struct {
	Days  int       `json:"days,omitzero"` // 0 is for ever
	Entry int64     `json:"entry"`         // of its document
	From  time.Time `json:"from,omitzero"`
}

// At returns the period that is in force at a time.
func (r Retention) At(now time.Time) RetentionPeriod {
	if r.Next.Entry != 0 && !now.Before(r.Next.From) {
		return r.Next
	}
	return r.Period
}

// Shortens reports whether a period of so many days would let anything be erased sooner than p does.
func (p RetentionPeriod) Shortens(days int) bool { return days != 0 && (p.Days == 0 || days < p.Days) }

// Cutoff is the time before which a session must have had its last entry. It is zero for a period of for ever.
func (p RetentionPeriod) Cutoff(now time.Time) time.Time {
	if p.Days == 0 {
		return time.Time{}
	}
	return now.AddDate(0, 0, -p.Days)
}

// Hold keeps sessions from being erased. With neither a session nor a record, it covers everything.
type Hold struct {
	Session string `json:"session_id,omitzero"`
	System  string `json:"record_system,omitzero"`
	Record  string `json:"record_id,omitzero"`
	By      string `json:"by"`
	Reason  string `json:"reason"`

	Entry int64     `json:"entry,omitzero"` // set by the fold, as is Time
	Time  time.Time `json:"time,omitzero"`
}

// Scope says in words what the hold covers.
func (h Hold) Scope() string {
	switch {
	case h.Session != "":
		return "the session " + h.Session
	case h.Record != "" && h.System != "":
		return "the record " + h.Record + " in " + h.System
	case h.Record != "":
		return "the record " + h.Record
	}
	return "everything"
}

// RecordKey is empty unless the hold is on a record.
func (h Hold) RecordKey() string { return call.RecordKey(h.System, h.Record) }

// HoldOn returns the earliest hold that covers a session with the given calls, or nil.
func (r Retention) HoldOn(session string, calls []*call.Call) *Hold {
	for i, h := range r.Holds {
		onEverything := h.Session == "" && h.Record == ""
		onItsRecord := h.Session == "" && slices.ContainsFunc(calls, h.names)
		if h.Session == session || onEverything || onItsRecord {
			return &r.Holds[i]
		}
	}
	return nil
}

// names reports whether c is on the hold's record. Its system may take the id in any case, and
// what is erased cannot come back, so the hold does too.
func (h Hold) names(c *call.Call) bool {
	return c.Link != nil && c.Link.System == h.System && strings.EqualFold(c.Link.ID, h.Record)
}

// Erasure is a frozen list of sessions. Signing it erases them.
type Erasure struct {
	Heading
	Sessions []ListedSession `json:"sessions"`
}

// ListedSession is a session as an Erasure lists it. The list stays, so it has none of the content.
type ListedSession struct {
	evidence.Erasable
	Last       call.Stamp `json:"last"` // of those entries
	Workflow   string     `json:"workflow,omitzero"`
	Calls      int        `json:"calls"`
	MergedInto string     `json:"merged_into,omitzero"` // it is an import that goes with that session
}

// Totals adds up the list.
func (x Erasure) Totals() (t struct{ Calls, Entries int }) {
	for _, s := range x.Sessions {
		t.Calls, t.Entries = t.Calls+s.Calls, t.Entries+int(s.Entries)
	}
	return t
}

func (s *State) holdPlaced(at call.Stamp, h Hold) {
	h.Entry, h.Time = at.Seq, at.Time
	s.Retention.Holds = append(s.Retention.Holds, h)
}

func (r *Retention) holdReleased(release evidence.Signature) {
	r.Holds = slices.DeleteFunc(r.Holds, func(h Hold) bool { return h.Entry == release.Subject.Entry })
}

func (s *State) periodProposed(at call.Stamp, h Heading) {
	s.Retention.Proposed = RetentionPeriod{Days: h.KeepDays, Entry: at.Seq}
}

func (r *Retention) periodSigned(s evidence.Signature) {
	if s.Subject.Entry != r.Proposed.Entry {
		return
	}
	signed, inForce := r.Proposed, r.At(s.Time)
	r.Proposed = RetentionPeriod{}
	if s.Decision != evidence.Approve {
		return
	}
	if inForce.Shortens(signed.Days) {
		signed.From = s.Time.Add(ShorteningDelay)
		r.Period, r.Next = inForce, signed
	} else {
		signed.From = s.Time
		r.Period, r.Next = signed, RetentionPeriod{}
	}
}
