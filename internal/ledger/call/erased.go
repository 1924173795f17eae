package call

import (
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Kept reports whether entries of a kind are an erasure's own. No later erasure touches them.
func Kept(kind string) bool {
	return kind == evidence.KindErased || kind == KindKeptCall || kind == KindKeptException
}

// Erasure says when a session was erased, and by which signed act.
type Erasure struct {
	Stamp
	evidence.Mark
}

// KeptSession is what stays of a session as a whole.
type KeptSession struct {
	evidence.Mark
	Live          bool           `json:"live,omitzero"`
	MergedInto    string         `json:"merged_into,omitzero"`
	Workflow      string         `json:"workflow,omitzero"`
	Messengers    []string       `json:"messengers,omitzero"`
	Application   string         `json:"application,omitzero"`
	TokenWorkflow string         `json:"token_workflow,omitzero"`
	Senders       []string       `json:"senders,omitzero"` // its requester included
	Ended         string         `json:"ended,omitzero"`
	Created       time.Time      `json:"created_at,omitzero"`
	Heard         time.Time      `json:"heard_at,omitzero"`
	Active        Span           `json:"active,omitzero"`
	Read          bool           `json:"read,omitzero"`
	Lost          bool           `json:"lost,omitzero"`
	ThreadsLost   bool           `json:"threads_lost,omitzero"`
	Readings      []DatedReading `json:"usage,omitzero"` // those in the erased entries
}

// KeptCall is what stays of a call: what it is listed and counted by.
type KeptCall struct {
	Stamp                       // of its own event
	At         time.Time        `json:"processed_at,omitzero"`
	Imported   bool             `json:"imported,omitzero"`
	Class      Class            `json:"class"`
	State      State            `json:"state"`
	Tool       agentconfig.Tool `json:"tool"`
	ReasonCode string           `json:"reason_code,omitzero"`
	Config     string           `json:"configuration,omitzero"`
	Agent      wire.Agent       `json:"agent,omitzero"`
	Workflow   string           `json:"workflow,omitzero"`
	System     string           `json:"record_system,omitzero"`
	Record     string           `json:"record_id,omitzero"`
	Exceptions []string         `json:"exceptions,omitzero"`
	Debits     []verdict.Debit  `json:"debits,omitzero"` // so that an erasure frees no limit
	Figures
}

// Figures are what a report would otherwise work out from the erased entries.
type Figures struct {
	Tier        verdict.Tier `json:"tier,omitzero"`
	Lacks       []Lack       `json:"lacks,omitzero"`
	Wait        string       `json:"wait,omitzero"`
	QueueMillis int64        `json:"queue_milliseconds,omitzero"`
	Signers     []Signer     `json:"signers,omitzero"`
}

// ErasedCall is what an erased call has in place of its history.
type ErasedCall struct {
	Erasure
	Figures
}

// KeptException is what stays of an exception.
type KeptException struct {
	Cause        Cause             `json:"cause"`
	Opened       Stamp             `json:"opened"`
	Reopened     Stamp             `json:"reopened,omitzero"`
	Latest       Stamp             `json:"latest"`
	Count        int               `json:"count"`
	Calls        []string          `json:"calls,omitzero"`
	Dispositions []KeptDisposition `json:"dispositions,omitzero"`
}

// KeptDisposition is a signature without what its signer typed.
type KeptDisposition struct {
	Stamp
	User     string          `json:"user"`
	Name     string          `json:"name"`
	Role     string          `json:"role"`
	Decision string          `json:"decision"`
	Meaning  string          `json:"meaning"`
	Method   evidence.Method `json:"method"`
	Sitting  int64           `json:"sitting,omitzero"`
	JobTitle string          `json:"job_title,omitzero"`
}

// What stands in place of a text that was erased.
const (
	erasedText    = "This text was erased."
	erasedSummary = "The content of this exception was erased with its session."
)

// Keep returns what stays of s, but for its readings.
func (s *Session) Keep(mark evidence.Mark) KeptSession {
	return KeptSession{
		Mark: mark, Live: s.Live, MergedInto: s.MergedInto, Workflow: s.Workflow, Messengers: s.Messengers, Ended: s.Ended(),
		Created: s.Created, Heard: s.Heard, Active: s.Active, Read: s.Read, Lost: s.Lost != "", ThreadsLost: s.ThreadsLost,
		Application: s.Application, TokenWorkflow: s.TokenWorkflow, Senders: slices.Concat(s.Requester.Names(), s.Senders),
	}
}

// Keep returns what stays of c.
func (c *Call) Keep() KeptCall {
	t := c.ReportDimensions()
	k := KeptCall{
		Stamp: c.Stamp, At: c.At, Imported: c.Imported, Class: c.Class, State: c.State, Tool: c.Tool, ReasonCode: c.ReasonCode,
		Config: c.Config.Hash, Agent: c.Config.Agent, Workflow: c.Workflow, Exceptions: c.Raised, Debits: c.Debits,
		Figures: Figures{t.Tier, t.Lacks, t.Wait, c.QueueTime().Milliseconds(), c.Signers()},
	}
	if c.RecordKey() != "" {
		k.System, k.Record = c.Link.System, c.Link.ID
	}
	return k
}

// Keep returns what stays of x.
func (x *Exception) Keep() KeptException {
	k := KeptException{Cause: x.Cause, Opened: x.Opened, Reopened: x.Reopened, Latest: x.Latest, Count: x.Count, Calls: x.Calls}
	for _, s := range x.Dispositions {
		kept := KeptDisposition{Stamp{s.Seq, s.Time}, s.User, s.Name, s.Role, s.Decision, s.Meaning, s.Method, s.Sitting, s.JobTitle}
		k.Dispositions = append(k.Dispositions, kept)
	}
	return k
}

// Dormant reports whether the session was erased, and has had no new event since. Nothing that the
// platform says of such a session is recorded, but for an event that the log has never held.
func (s *Session) Dormant() bool { return s.Erased != nil && !s.Revived }

// PastErased reports whether any of the session's events were erased, so that a rule cannot know
// what came before a call.
func (s *Session) PastErased() bool { return s.Erased != nil || s.ImportErased }

// onKept makes a folder for what an erasure keeps of the call or the exception that an entry's key names.
func onKept[T any](apply func(l *Ledger, id string, kept T)) folder {
	return func(l *Ledger, e evidence.Entry) error {
		if l.Erased == nil {
			return fmt.Errorf("it is what stays of %s, whose session is not erased", e.Key)
		}
		return fold.With(e, func(kept T) { apply(l, e.Key, kept) })
	}
}

func (l *Ledger) keptSession(k KeptSession) {
	l.past = nil
	l.Session = Session{
		ID: l.ID, FirstEntry: l.FirstEntry, LastEntry: l.LastEntry, Meter: l.Meter, Erased: &Erasure{l.now, k.Mark},
		Live: k.Live, MergedInto: k.MergedInto, Workflow: k.Workflow, Messengers: k.Messengers, Progress: Progress{Fate: k.Ended},
		Created: k.Created, Heard: k.Heard, Active: k.Active, Read: k.Read, ThreadsLost: k.ThreadsLost,
		ProxyFacts: ProxyFacts{Application: k.Application, TokenWorkflow: k.TokenWorkflow, Senders: k.Senders},
	}
	if k.Lost {
		l.Lost = erasedText
	}
	for _, r := range k.Readings {
		l.Meter.Note(r.Reading, r.At)
	}
}

func (l *Ledger) keptCall(id string, k KeptCall) {
	c := &Call{Session: l.ID, ID: id, Class: k.Class, State: k.State, Raised: k.Exceptions, Erased: &ErasedCall{*l.Erased, k.Figures}}
	c.Request = Request{
		Sighting: Sighting{Stamp: k.Stamp, At: k.At, Imported: k.Imported},
		Tool:     k.Tool, ReasonCode: k.ReasonCode, Config: Config{Hash: k.Config, Agent: k.Agent}, Workflow: k.Workflow,
	}
	c.Debits = k.Debits
	if k.Record != "" {
		c.Link = &Link{Record: verdict.Record{System: k.System, ID: k.Record}}
	}
	l.calls[id], l.changed.calls[id] = c, c
}

func (l *Ledger) keptException(id string, k KeptException) {
	x := &Exception{
		ID: id, Session: l.ID, Cause: k.Cause, Summary: erasedSummary,
		Opened: k.Opened, Reopened: k.Reopened, Latest: k.Latest, Count: k.Count, Calls: k.Calls,
	}
	for _, d := range k.Dispositions {
		statement := evidence.Statement{
			Act: evidence.ActDispose, Subject: evidence.Subject{Session: l.ID, Exception: id},
			Decision: d.Decision, Meaning: d.Meaning, Reason: erasedText, User: d.User, Name: d.Name, Role: d.Role, JobTitle: d.JobTitle,
		}
		signature := evidence.Signature{Seq: d.Seq, Time: d.Time, Method: d.Method, Sitting: d.Sitting, Statement: statement}
		x.Dispositions = append(x.Dispositions, signature)
	}
	l.exceptions[id], l.changed.exceptions[id] = x, x
}

// revive takes note of a new event in an erased session. Its asks wait for the session object.
func (l *Ledger) revive() {
	l.Revived, l.Outdated = true, l.Live
	l.raiseHere(CauseGap, fmt.Sprint("erased ", l.Erased.Seq),
		"The session has new events, though its earlier content was erased. No rule allows its calls.")
}

// WhyNotClosed says why a whole session does not count as closed. It is empty if it does.
func (w Changes) WhyNotClosed() string {
	switch s := w.Session; {
	case s.WhyNotClosed() != "":
		return s.WhyNotClosed()
	case slices.ContainsFunc(w.Calls, func(c *Call) bool { return c.Open() || c.Unreported() }):
		return "It has an open call."
	case slices.ContainsFunc(w.Calls, (*Call).NeedsRecheck):
		return unread
	case slices.ContainsFunc(w.Exceptions, (*Exception).Open):
		return "It has an open exception."
	}
	return ""
}

const unread = "Its history has yet to be read to the end."

// WhyNotClosed is as much of Changes.WhyNotClosed as the session alone can tell. An idle session can be
// resumed after any time. Of one that only an import has shown, no more is to be expected.
func (s *Session) WhyNotClosed() string {
	neverRead := !s.Read && !s.Deleted() && (s.Live || s.Snapshot == 0)
	switch {
	case s.Live && s.Ended() == "":
		return "It can still be resumed. Archive it on the platform."
	case s.Behind || neverRead:
		return unread
	}
	return ""
}
