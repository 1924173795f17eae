package pack

import (
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// Call is what a pack's entries say of one tool call. docs/reference/calls.md defines the classes and states.
type Call struct {
	Session, ID string
	Entry       int64 // that holds its event
	Attempted   time.Time
	Tool        string
	Class       string
	State       string

	Configuration  string // the hash of the one that it ran under; empty if that is unknown
	System, Record string // of the record that it touches; empty if no rule names one

	Signatures []evidence.Signature // on which its decision rests
	Erased     *Erased              // nil unless its content was erased
}

// Erased is what an erased call has in place of its content.
type Erased struct {
	Time    time.Time
	List    int64    // the entry of the list that it was erased by
	Signers []string // a sentence for each person who had signed the call
}

func callOf(c *call.Call) Call {
	shown := Call{
		Session: c.Session, ID: c.ID, Entry: c.Seq, Attempted: c.When(), Tool: c.Tool.String(),
		Class: string(c.Class), State: string(c.State), Configuration: c.Config.Hash, Signatures: c.Signatures,
	}
	if c.Link != nil {
		shown.System, shown.Record = c.Link.System, c.Link.ID
	}
	if c.Erased != nil {
		shown.Erased = &Erased{Time: c.Erased.Time, List: c.Erased.Mark.Erasure}
		for _, signer := range c.Erased.Signers {
			shown.Erased.Signers = append(shown.Erased.Signers, signer.Words())
		}
	}
	return shown
}
