package gatetest

import "github.com/holdpoint/holdpoint/evidence"

// SignDocument has a user sign the document in an entry, as they would after opening its page.
func (f *Feed) SignDocument(user string, entry int64, decision string) error {
	f.t.Helper()
	e, err := f.Store.Entry(f.t.Context(), entry)
	f.Must(err)
	return Sign(f.Gate, user, evidence.Statement{
		Act: evidence.DocumentActs[e.Kind], Subject: evidence.Subject{Entry: entry, Document: e.Key}, Decision: decision, Reason: "Read it through.",
	})
}
