package dossier

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Summary is a call as a list shows it.
type Summary struct {
	ID          string      `json:"id"`
	SessionID   string      `json:"session_id"`
	Tool        string      `json:"tool"`
	Class       call.Class  `json:"class"`
	State       call.State  `json:"state"`
	Outcome     Outcome     `json:"outcome"`
	Imported    bool        `json:"imported,omitzero"`
	Workflow    string      `json:"workflow,omitzero"`
	Agent       wire.Agent  `json:"agent,omitzero"` // empty if the configuration is not known
	InputDigest string      `json:"input_digest"`
	Attempted   time.Time   `json:"attempted_at,omitzero"` // the platform's clock
	Recorded    time.Time   `json:"recorded_at"`           // ours
	Record      *RecordLink `json:"record,omitzero"`       // nil unless a rule names one

	Erased *call.ErasedCall `json:"erased,omitzero"` // nil unless its session's content was erased

	// The rest is set while the call waits for people.
	Needed    []verdict.Approver `json:"needed,omitzero"`
	Overdue   time.Time          `json:"overdue_at,omitzero"`
	Expires   time.Time          `json:"expires_at,omitzero"`
	Escalated time.Time          `json:"escalated_at,omitzero"`
	Owner     string             `json:"owner,omitzero"`

	MayHaveRun bool `json:"may_have_run,omitzero"` // a restore may have lost its grant
}

// Summarize returns c's summary.
func Summarize(c *call.Call) Summary {
	s := Summary{
		ID: c.ID, SessionID: c.Session, Tool: c.Tool.String(), Class: c.Class, State: c.State, Outcome: outcomeOf(c),
		Imported: c.Imported, Workflow: c.Workflow, Agent: c.Config.Agent, InputDigest: c.InputDigest, Attempted: c.At, Recorded: c.Time,
		Record: touchOf(c), Erased: c.Erased,
	}
	if c.Waiting() && !c.Verdict.Observing {
		s.Needed, s.Overdue, s.Expires = c.Needed(), c.OverdueAt(), c.ExpiresAt()
		s.Escalated, s.Owner, s.MayHaveRun = c.Escalated.Time, c.Owner, c.Verdict.MayHaveRun
	}
	return s
}
