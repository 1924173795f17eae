package call

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// Exception is something that a person has to look at. Only a signed disposition closes it.
type Exception struct {
	ID       string   `json:"id"`
	Session  string   `json:"session_id"`
	Cause    Cause    `json:"cause"`
	Summary  string   `json:"summary"`
	Opened   Stamp    `json:"opened"`
	Reopened Stamp    `json:"reopened,omitzero"` // the first occurrence after its latest disposition
	Latest   Stamp    `json:"latest"`
	Count    int      `json:"count"`            // how often it happened
	Calls    []string `json:"calls,omitzero"`   // the first of the calls concerned
	Entries  []int64  `json:"entries,omitzero"` // the first of the entries with the raw payloads

	Differences []agentconfig.Difference `json:"differences,omitzero"` // of a drift

	Owner        string               `json:"owner,omitzero"`
	Due          time.Time            `json:"due,omitzero"`
	Dispositions []evidence.Signature `json:"dispositions,omitzero"`
}

// Open reports whether the exception has happened since its last disposition, if it has one.
func (x *Exception) Open() bool {
	return len(x.Dispositions) == 0 || x.Dispositions[len(x.Dispositions)-1].Seq < x.Latest.Seq
}

// State says in a list how the exception stands.
func (x *Exception) State(now time.Time) string {
	switch {
	case !x.Open():
		return "Closed by signature"
	case x.Overdue(now):
		return "Overdue"
	case len(x.Dispositions) > 0:
		return "Open again"
	}
	return "Open"
}

// Overdue reports whether the exception is open past its due date.
func (x *Exception) Overdue(now time.Time) bool {
	return x.Open() && !x.Due.IsZero() && now.After(x.Due)
}

// Since is when the exception last opened.
func (x *Exception) Since() Stamp { return cmp.Or(x.Reopened, x.Opened) }

func (l *Ledger) dispose(x *Exception, s evidence.Signature) {
	x.Dispositions = append(x.Dispositions, s)
	for hash, d := range l.Drifts {
		if d.Exception != x.ID {
			continue
		}
		if s.Decision == evidence.Accept {
			d.Accepted = true
			l.Drifts[hash] = d
		} else { // it is said to be gone; if it is not, or comes back, it opens again
			delete(l.Drifts, hash)
		}
	}
}

// maxExamples bounds the calls and entries that one exception lists. Each call keeps its own
// link to the exception, however many there are.
const maxExamples = 50

// finding is one occurrence of an exception. Findings with the same cause and group in a session
// share an exception.
type finding struct {
	cause   Cause
	group   string
	summary string
	entries []int64
}

func (f finding) id(session string) string {
	return exceptionPrefix + wire.Digest([]byte(session + "\n" + string(f.cause) + "\n" + f.group))[:20]
}

const exceptionPrefix = "exc_"

// IsExceptionID tells an exception's id from a call's.
func IsExceptionID(id string) bool { return strings.HasPrefix(id, exceptionPrefix) }

// UnknownValueException is the id of the exception that e's unknown values open in a session.
func UnknownValueException(session string, e wire.Event) string {
	return finding{cause: CauseUnknownValue, group: unknownGroup(e)}.id(session)
}

func unknownGroup(e wire.Event) string {
	if e.Call != nil {
		return e.ID
	}
	return "event " + e.Type
}

// raiseHere records a finding about the session, which the entry being applied shows.
func (l *Ledger) raiseHere(cause Cause, group, summary string) {
	l.raise(finding{cause, group, summary, []int64{l.now.Seq}}, nil)
}

// raise records a finding, about c if it is not nil.
func (l *Ledger) raise(f finding, c *Call) {
	id := f.id(l.ID)
	x := l.Exception(id)
	if x == nil {
		x = &Exception{ID: id, Session: l.ID, Cause: f.cause, Summary: f.summary, Opened: l.now}
		l.exceptions[id] = x
	}
	if x.Cause == CauseFormer { // this fold opens it too, only later
		x.Cause, x.Summary = f.cause, f.summary
	}
	l.changed.exceptions[id] = x
	if !x.Open() {
		x.Reopened = l.now
	}
	x.Latest = l.now
	x.Count++
	for _, seq := range f.entries {
		if len(x.Entries) < maxExamples && !slices.Contains(x.Entries, seq) {
			x.Entries = append(x.Entries, seq)
		}
	}
	if c != nil && !slices.Contains(c.Raised, id) {
		c.Raised = append(c.Raised, id)
		if len(x.Calls) < maxExamples {
			x.Calls = append(x.Calls, c.ID)
		}
	}
}
