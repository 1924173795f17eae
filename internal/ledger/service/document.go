package service

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// Scope is the calls that a document is about.
type Scope struct {
	Period   period.Period `json:"period"`
	Workflow string        `json:"workflow,omitzero"` // empty for all
	Record   string        `json:"record,omitzero"`   // a record's key; empty for all
}

// Meets reports whether any of the time from one moment to another, both included, is in the
// scope's period. A zero end is open.
func (s Scope) Meets(from, to time.Time) bool {
	return (s.Period.Until.IsZero() || from.Before(s.Period.Until)) && (to.IsZero() || !to.Before(s.Period.From))
}

// Overlaps reports whether two scopes share some time, and name no different workflows or records.
func (s Scope) Overlaps(other Scope) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	return s.Meets(other.Period.From, other.Period.Until.Add(-1)) && agree(s.Workflow, other.Workflow) && agree(s.Record, other.Record)
}

// Days names the period, which has an end, by its month, or by its first and last days. A last day
// that was cut off has its time, so that it does not pass for a whole one.
func (s Scope) Days() string {
	p := s.Period
	const day = "2 January 2006"
	first, last := p.From.Format(day), p.Until.Add(-1).Format(day)
	var cut string
	if last == p.Until.Format(day) {
		cut = p.Until.Format(" (cut off at 15:04)")
	}
	wholeMonth := p.From.Format("02 15:04:05") == "01 00:00:00" &&
		p.Until.Format(time.DateTime) == p.From.AddDate(0, 1, 0).Format(time.DateTime)
	switch {
	case p.From.IsZero():
		return "Up to " + last + cut
	case wholeMonth:
		return p.From.Format("January 2006")
	case first == last:
		return first + cut
	}
	return first + " to " + last + cut
}

// Heading is the start of a document, and all that lists and the right to sign depend on. It is
// also the data of the document's entry, so that they need not read the rest.
type Heading struct {
	Title string `json:"title"`
	Scope
	By      string    `json:"by"`
	Frozen  time.Time `json:"frozen_at"`
	Entries int64     `json:"log_entries,omitzero"` // it rests on the entries before this position; 0 for a plan
	Follows int64     `json:"follows,omitzero"`     // the entry of an addendum's review, or of a result's plan

	// Of a review. An access review has only parties.
	Edition int        `json:"edition,omitzero"`  // of the rules by which it was compiled; see audit.Edition
	Parties [][]string `json:"parties,omitempty"` // each set of users whose own act one of its items is
	Sample  []Drawn    `json:"sample,omitempty"`

	// Of a plan and its results.
	Seats      []Seat   `json:"seats,omitempty"`
	Departures []string `json:"departures,omitempty"` // how the pilot fell short of its plan

	// Of a retention period, and of an erasure under it.
	KeepDays int `json:"keep_days,omitzero"`

	// Of a statement of criticality.
	Level Level `json:"level,omitzero"`
}

// Head returns the heading of the document that embeds h.
func (h *Heading) Head() *Heading { return h }

// Drawn is a call in a review's sample.
type Drawn struct {
	Session string     `json:"session_id"`
	Call    string     `json:"call_id"`
	Tool    string     `json:"tool"`
	Class   call.Class `json:"class"`
	At      time.Time  `json:"attempted_at"`
}

// Seat is one of the three who decide a pilot, and the role that it takes.
type Seat struct {
	Name string `json:"name"`
	Role string `json:"role"`
}

// The seats. QA also approves the plan.
const (
	SeatOwner    = "Workflow owner"
	SeatQA       = "QA"
	SeatSecurity = "Security"
)

// RoleOf returns the role that a seat takes.
func (h *Heading) RoleOf(seat string) string {
	if i := slices.IndexFunc(h.Seats, func(s Seat) bool { return s.Name == seat }); i >= 0 {
		return h.Seats[i].Role
	}
	return ""
}

// IsOneOf reports whether one of users is the holder of account.
func (s *State) IsOneOf(account *Account, users []string) bool {
	return account != nil && slices.ContainsFunc(users, func(user string) bool { return account.SamePerson(s.Accounts[user]) })
}
