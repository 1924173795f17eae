package gatetest

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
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
func (f *Stage) SignDocument(user string, entry int64, decision string) error {
	f.t.Helper()
	return Sign(f.Gate, user, f.OnDocument(entry, decision))
}

// OnDocument is the draft with which a person who was shown the document in an entry signs it.
func (f *Stage) OnDocument(entry int64, decision string) evidence.Statement {
	f.t.Helper()
	e, err := f.Store.Entry(f.t.Context(), entry)
	f.Must(err)
	return evidence.Statement{
		Act: evidence.DocumentActs[e.Kind], Subject: evidence.Subject{Entry: entry, Document: e.Key},
		Decision: decision, Reason: "Read it through.",
	}
}

// Unaccept leaves an account as a provider's is at first, or one from before the invitation's form had any words to accept.
func (f *Stage) Unaccept(user string) {
	f.t.Helper()
	f.Must(f.Store.Update(func(tx *store.Tx) error {
		a := *tx.Service().Accounts[user]
		a.Accepted, a.Change, a.Entry = service.Acceptance{}, "took up the invitation", 0
		tx.Append(store.Record{Kind: service.KindAccount, Key: user, Data: a})
		return nil
	}))
}

// StateCriticality has a user propose how critical a workflow is, and returns the entry.
func (f *Stage) StateCriticality(user, workflow string, level service.Level) int64 {
	f.t.Helper()
	entry, err := f.Gate.ProposeCriticality(service.CriticalityStatement{
		Heading:     service.Heading{By: user, Scope: service.Scope{Workflow: workflow}, Level: level},
		IntendedUse: "Drafts the summary of a deviation.", Rationale: "A trained person checks each draft before it is used.",
	})
	f.Must(err)
	return entry
}
