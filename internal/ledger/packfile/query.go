package packfile

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// Query says what a pack is about: a record, a session, or failing both a period.
type Query struct {
	Record  *Record       `json:"record,omitzero"`
	Session string        `json:"session_id,omitzero"`
	Period  period.Period `json:"period,omitzero"`
}

// Record names a record in another system.
type Record struct {
	System string `json:"system"`
	ID     string `json:"id"`
}

// Key is the name under which calls are linked to the record.
func (r Record) Key() string { return call.RecordKey(r.System, r.ID) }

func (r Record) String() string {
	if r.System == "" {
		return r.ID
	}
	return r.ID + " in " + r.System
}

// ByPeriod reports whether the pack holds an unbroken stretch of the log.
func (q Query) ByPeriod() bool { return q.Record == nil && q.Session == "" }

// Selects reports whether the pack counts c.
func (q Query) Selects(c *call.Call) bool {
	switch {
	case c.Class == "":
		return false
	case q.Record != nil:
		return c.Link != nil && c.Link.System == q.Record.System && c.Link.ID == q.Record.ID
	case q.Session != "":
		return c.Session == q.Session
	}
	return q.Period.Contains(c.When())
}

func (q Query) String() string {
	switch {
	case q.Record != nil:
		return "the record " + q.Record.String()
	case q.Session != "":
		return "the session " + q.Session
	case q.Period.Bounded():
		return "the period " + q.Period.String()
	}
	return "the whole log"
}

// Early says, if it is so, that a pack made at the given time comes too soon for its period.
func (q Query) Early(made time.Time) string {
	switch {
	case q.Period.From.After(made):
		return "The period had not begun when the pack was made."
	case q.Period.Until.After(made):
		return "The period had not ended when the pack was made."
	}
	return ""
}

// Limits says what a pack that verifies still cannot show, most telling first.
func (q Query) Limits() []string {
	const otherWays = "It shows the tool calls that Holdpoint observed. " +
		"What people or programs did to a record in other ways is only in that system's own audit trail."
	switch {
	case q.Record != nil:
		return []string{
			"It cannot prove that it has every call on the record. " +
				"Other entries are left out, and nothing in the pack shows what they were about. " +
				"A pack by period proves that for its period.",
			"It cannot prove that it has every entry about a call, or every change to a signer's keys. " +
				"Only the exporter's signature says so.",
			"A call is on a record only if a rule linked it there. " +
				"A call that reached the record through a tool that no rule links, such as a shell, is not here.",
			"Messages, and the same sessions' other calls, are left out. A pack by session has them.",
			otherWays,
		}
	case q.Session != "":
		return []string{
			"It cannot prove that it has every entry of the session, or every change to a signer's keys. " +
				"Only the exporter's signature says so. A pack by period proves that for its period.",
			otherWays,
		}
	case q.Period.Bounded():
		return []string{
			"Its proof that nothing is left out goes by when entries were recorded. " +
				"For what was recorded before or after the period, such as a late or imported event or the rest of a session, " +
				"only the exporter's signature says so.",
			"If the server's clock was set back across a bound of the period, the same holds for entries that it dated wrongly.",
			otherWays,
		}
	}
	return []string{otherWays}
}
