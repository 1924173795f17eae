package call

import (
	"cmp"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Source is the way by which something reached us.
type Source string

// The sources.
const (
	Stream  Source = "stream"
	History Source = "history"
	Import  Source = "import"
)

// Receipt says how the body of an entry reached us.
type Receipt struct {
	Source    Source `json:"source"`
	Thread    string `json:"thread,omitzero"` // the subagent thread whose history held it
	Parser    int    `json:"parser"`
	Conflicts int64  `json:"conflicts,omitzero"` // the entry of an earlier copy that says something else

	// CoveredBy is the exception, perhaps another session's, that the event's unknown values have
	// already opened. The event then opens none for them.
	CoveredBy string `json:"covered_by,omitzero"`
}

// CatchUp marks a read of a session's history, threads included, to its last page.
type CatchUp struct {
	Part      bool    `json:"part,omitzero"` // it has only some of a long read's proofs, and a later entry concludes the read
	Imported  bool    `json:"imported,omitzero"`
	Full      bool    `json:"full,omitzero"`      // it began at the start, not at a cursor
	Behind    bool    `json:"behind,omitzero"`    // history has yet to show what the stream did
	Idle      bool    `json:"idle,omitzero"`      // the session has long been idle, though the times on its events say that it runs
	Added     int     `json:"added,omitzero"`     // events that we did not hold
	Conflicts int     `json:"conflicts,omitzero"` // copies that differ from the ones we held
	Proven    []Proof `json:"proven,omitzero"`    // in the order in which history showed them

	// Reordered has the statuses that history lists last among those of one time, and that reached us before another of them.
	Reordered []StatusChange `json:"reordered,omitzero"`
}

// Proof says that history showed a call's event, confirmation or result.
type Proof struct {
	Call  string `json:"call"`
	Event string `json:"event"`
}

// Lost says that the platform no longer lets us read a session, or stream it.
type Lost struct {
	Deleted    bool   `json:"deleted,omitzero"`
	Threads    bool   `json:"threads,omitzero"`     // only subagents' histories are out of reach
	StreamOnly bool   `json:"stream_only,omitzero"` // history can still be read, so nothing is missed
	Erased     bool   `json:"erased,omitzero"`      // some events were erased with the import that Cause names; the rest can be read
	Cause      string `json:"cause"`
}

// Merge retires a session that was imported without its id, once the id is known. Its events
// are copied to the real session: with its parts or, if it has none, after it.
type Merge struct {
	Into  string   `json:"into"`
	Part  bool     `json:"part,omitzero"`  // the import is on its way there, and a later entry concludes the merge
	Calls []string `json:"calls,omitzero"` // of a part: those that count there from now on
}

// Assignment fixes what a policy made of a session's metadata. Later edits do not undo it.
type Assignment struct {
	Policy    string `json:"policy"`
	Workflow  string `json:"workflow,omitzero"`
	StartedBy string `json:"started_by,omitzero"`

	// With either of these, it reaches only the calls that it lists and those that await a result.
	Part  bool     `json:"part,omitzero"` // later entries take it to the others
	Calls []string `json:"calls,omitzero"`
}

// Stamp places a fact in the log. It is empty in an entry's own data.
type Stamp struct {
	Seq  int64     `json:"entry,omitzero"`
	Time time.Time `json:"time,omitzero"`
}

// Verdict is what a policy said of a call. It is not a decision.
type Verdict struct {
	Stamp
	Policy string `json:"policy"`
	verdict.Verdict
	Observing bool   `json:"observing,omitzero"` // given under --observe
	Bypass    string `json:"bypass,omitzero"`    // only in entries of format 1, for a Bypass whose Setting it is
	Held      string `json:"held,omitzero"`      // why no rule or timer may answer; empty if they may

	MayHaveRun bool `json:"may_have_run,omitzero"` // a restore may have lost a grant of this custom call
	ViaGateway bool `json:"via_gateway,omitzero"`  // the call can reach its system only on the gateway's grant

	CountedAt time.Time `json:"counted_at,omitzero"` // the end of the time that limits were counted over; zero if its tool has none
}

// Ungoverned reports whether the session is in no workflow, so that the call is never answered.
func (v *Verdict) Ungoverned() bool { return v.Then == verdict.Ungoverned }

// Owner names who looks after a call or an exception. It limits nobody's right to sign.
type Owner struct {
	User string    `json:"user,omitzero"` // empty for nobody
	Due  time.Time `json:"due,omitzero"`  // of an exception
	By   string    `json:"by"`
}

// Instruction is written before a message or an interrupt leaves.
type Instruction struct {
	Message string `json:"message,omitzero"` // empty for an interrupt
	By      string `json:"by,omitzero"`
	Stop    int64  `json:"stop,omitzero"` // the emergency stop behind it, if no person is
}

// Lapse withdraws an approval whose signer lost the authority for it before the call was decided.
type Lapse struct {
	User string `json:"user"`
	Why  string `json:"why,omitzero"` // a clause about the signer, such as "they sent the session a message"
}

// Refusal is a person's attempt to decide that was turned away.
type Refusal struct {
	User   string `json:"user"`
	Result string `json:"result"`
	Cause  string `json:"cause"`
}

// Decider is who made a decision.
type Decider string

// The deciders.
const (
	ByRule   Decider = "rule"
	ByHuman  Decider = "human"
	BySystem Decider = "system"
)

// Decision is Holdpoint's answer to a call.
type Decision struct {
	Stamp
	Result  string  `json:"result"`
	By      Decider `json:"by"`
	Why     string  `json:"why"`
	Message string  `json:"message,omitzero"` // what a denied agent is told
	Policy  string  `json:"policy"`
	Stop    int64   `json:"stop,omitzero"`   // the entry of the emergency stop that a denial follows from
	Voided  string  `json:"voided,omitzero"` // why a later entry withdrew it
}

// Refusal is what a claim on a denied call is told.
func (d *Decision) Refusal() string { return cmp.Or(d.Message, "The call was denied.") }

// Void withdraws an allow that has not left.
type Void struct {
	Why  string `json:"why"`
	Stop int64  `json:"stop,omitzero"` // the entry of the emergency stop that withholds an allow
}

// Send is written before answers leave, so that whatever leaves is on record.
type Send struct {
	Answers []wire.Answer `json:"answers"`
}

// Outcome is what became of a send, as far as its reply tells.
type Outcome string

// The outcomes. A send with none is in flight, or its sender died.
const (
	Accepted  Outcome = "accepted"
	Refused   Outcome = "refused"   // the platform objects to the answer
	Postponed Outcome = "postponed" // the platform takes nothing from us now
	Uncertain Outcome = "uncertain" // the answer may have been applied
)

// Reply is the platform's reply to a send.
type Reply struct {
	Send    int64             `json:"send"`
	Outcome Outcome           `json:"outcome"`
	Events  map[string]string `json:"events"` // by call, the id that the platform gave our confirmation, if it said
	Error   string            `json:"error,omitzero"`
	Wait    int               `json:"wait_seconds,omitzero"` // how long the platform asked us to wait
}
