package gatetest

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// Sign prepares and signs a draft, as a page does once the user's password has been checked.
func Sign(g *gate.Gate, user string, draft evidence.Statement) error {
	statement, err := g.Prepare(user, draft)
	if err != nil {
		return err
	}
	return g.Sign(statement, evidence.Proof{Method: evidence.Password})
}

// Deciding is the draft with which a person who was shown c decides it.
func Deciding(c *call.Call, decision, reason string) evidence.Statement {
	subject := evidence.Subject{Session: c.Session, Call: c.ID, InputDigest: c.InputDigest, RecordVersion: c.SeenVersion()}
	if c.Verdict != nil {
		subject.Entry = c.Verdict.Seq
	}
	return evidence.Statement{Act: evidence.ActDecide, Subject: subject, Decision: decision, Reason: reason}
}

// SignDocument has a user sign the document in an entry, as they would after opening its page.
func (f *Feed) SignDocument(user string, entry int64, decision string) error {
	f.t.Helper()
	e, err := f.Store.Entry(f.t.Context(), entry)
	f.Must(err)
	return Sign(f.Gate, user, evidence.Statement{
		Act: evidence.DocumentActs[e.Kind], Subject: evidence.Subject{Entry: entry, Document: e.Key},
		Decision: decision, Reason: "Read it through.",
	})
}
