package gatetest

import (
	"time"

	"github.com/holdpoint/holdpoint/evidence"
)

// Day is a day of the Stage's clock.
const Day = 24 * time.Hour

// Retain has one user propose a retention period and another approve it, and returns its entry.
func (f *Stage) Retain(days int, author, signer string) int64 {
	f.t.Helper()
	entry, err := f.Gate.ProposeRetention(author, days)
	f.Must(err)
	f.Must(f.SignDocument(signer, entry, evidence.Approve))
	return entry
}

// Erase has one user freeze a list of all that can be erased and another sign it, and returns its entry.
func (f *Stage) Erase(author, signer string) int64 {
	f.t.Helper()
	entry, err := f.Gate.FreezeErasure(f.t.Context(), author)
	f.Must(err)
	f.Must(f.SignDocument(signer, entry, evidence.Erase))
	return entry
}

// Dispose has a user accept each open exception of the call's session.
func (c Call) Dispose(user, reason string) Call {
	c.f.t.Helper()
	c.f.Dispose(c.Session, user, reason)
	return c
}

// Dispose has a user accept each open exception of a session.
func (f *Stage) Dispose(session, user, reason string) {
	f.t.Helper()
	whole, err := f.Store.Indexed(f.t.Context(), session)
	f.Must(err)
	for _, x := range whole.Exceptions {
		if x.Open() {
			f.Must(Sign(f.Gate, user, evidence.Statement{
				Act: evidence.ActDispose, Subject: evidence.Subject{Exception: x.ID, Entry: x.Latest.Seq},
				Decision: evidence.Accept, Reason: reason,
			}))
		}
	}
}
