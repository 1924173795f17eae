package console_test

import (
	"net/http"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

const change = `{"id": "DEV-1042", "changes": {"severity": "major", "status": "open", "lots": ["L-2207"], "owner": "QA",
	"root_cause": "The chiller on line 2 tripped at 03:10."}, "was": {"severity": "critical", "owner": "Production"}}`

func lookupSite(t *testing.T) (*site, *gatetest.System) {
	s, system := bareSite(t, storetest.SQLite(t)), gatetest.NewSystem(t)
	s.Start(system.Policy(), false)
	s.Person("reviewer", "QA reviewer", "reviewer")
	return s, system
}

// recordSite has a record with a history, and returns the pages that show it.
func recordSite(t *testing.T) (*site, map[string]string) {
	s, system := lookupSite(t)
	done := s.Ask("update", change).LookUp().Sign("reviewer", wire.Allow, "Matches the chiller log.").LookUp().Deliver().
		Output(`{"version": 8, "audit_id": "AUD-311"}`)
	system.Version.Store(8)
	held := done.Now()
	s.Must(gatetest.Sign(s.Gate, "reviewer", evidence.Statement{
		Act: evidence.ActNote, Decision: evidence.NoIssues, Reason: "The record reads as approved.",
		Subject: evidence.Subject{Session: held.Session, Call: held.ID, InputDigest: held.InputDigest, Entry: held.NoteEntry()},
	}))
	refused := s.Ask("release", `{"id": "DEV-1042"}`).Deliver()
	stale := s.Ask("update", `{"id": "DEV-1042", "expected": 7, "changes": {"status": "closed"}}`).LookUp()
	waiting := s.Ask("update", change).LookUp()
	return s, map[string]string{
		"records": "/records", "record": "/records/" + held.RecordKey(), "looked-up": path(waiting), "moved": path(stale),
		"changed": path(done), "review-note": path(done) + "/notes", "receipt": path(refused) + "/notes",
	}
}

func TestARecordsPagesSayWhoseWordEachValueIs(t *testing.T) {
	s, pages := recordSite(t)
	c := s.as("reviewer")
	c.get(pages["looked-up"]).shows("Record DEV-1042 in qms", "8 fetched", "minor fetched Differs: critical asserted by the agent",
		"Production asserted by the agent", "lots Currentnot known")
	moved := c.get(pages["moved"]).shows("The record is at version 8, and the agent expects version 7.")
	if moved.offers(wire.Allow) || !moved.offers(wire.Deny) {
		t.Error("a call that expects another version can be approved, or cannot be denied")
	}
	c.get(pages["record"]).shows("4 calls", "7 fetched → 8", "AUD-311", "Denied by rule", "The record reads as approved.",
		"For version 7 of the record.")
	c.get("/records?search=dev-10").shows("DEV-1042", "4 calls")
	c.get("/records?search=dev-11").shows("No record matches")
	c.get("/records/rec_none").is(http.StatusNotFound)
}

func TestAnApprovalFromAPageWithAnOldVersionIsRefused(t *testing.T) {
	s, system := lookupSite(t)
	c, waiting := s.as("reviewer"), s.Ask("update", change).LookUp()
	form := c.get(path(waiting)).signing(wire.Allow)
	system.Version.Store(8)
	again := c.post("/sign", form).is(http.StatusConflict).
		shows("Nothing was signed.", "moved from version 7 to version 8", "Checked against the batch record.")
	c.post("/sign", again.signing(wire.Allow)).leadsTo(path(waiting))
	if got := waiting.Now().Signatures[0].Subject.RecordVersion; got != "8" {
		t.Errorf("the signature is for version %q", got)
	}
}

func TestANoteIsSignedAfterwardsAndChangesNoClass(t *testing.T) {
	s, pages := recordSite(t)
	c := s.as("reviewer")
	c.get(pages["looked-up"] + "/notes").shows("You cannot sign a note.")
	review := c.get(pages["review-note"]).shows(`{"version": 8, "audit_id": "AUD-311"}`)
	c.post("/sign", review.signing(evidence.Receipt)).is(http.StatusConflict)
	c.post("/sign", review.signing(evidence.Issues)).leadsTo(pages["review-note"])
	c.get(pages["changed"]).shows("which found no issues", "which found issues", "Class"+call.HumanAllowed.Label())

	form := c.get(pages["receipt"]).signing(evidence.Receipt)
	c.post("/sign", form).is(http.StatusConflict).shows("Give the reference of the receipt.")
	form.Set("reference", "REL-2207")
	c.post("/sign", form).leadsTo(pages["receipt"])
	c.get(pages["record"]).shows("Reference: REL-2207", "Denied by rule")
}
