package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func (s *site) lastHold() string {
	state, err := s.Store.Service(s.t.Context())
	s.Must(err)
	return fmt.Sprint("/holds/", state.Retention.Holds[len(state.Retention.Holds)-1].Entry)
}

func retentionRoutes(s *site) []route {
	entry, err := s.Gate.ProposeRetention("owner", 3650)
	s.Must(err)
	s.Must(s.Gate.Hold(service.Hold{By: "owner", Reason: "Inspection."}))
	return []route{
		{"GET /retention", read, "", nil},
		{"POST /retention/periods", work, "", url.Values{"days": {"3650"}}},
		{"POST /retention/erasures", "in 403 409 409 409", "", nil},
		{"POST /retention/scrub", work, "", nil},
		{"GET /retention/{entry}", read, fmt.Sprint("/retention/", entry), nil},
		{"GET /retention/{entry}/json", read, fmt.Sprint("/retention/", entry, "/json"), nil},
		{"POST /retention/holds", work, "", url.Values{"scope": {"all"}, "reason": {"Inspection."}}},
		{"GET /holds/{entry}", read, s.lastHold(), nil},
	}
}

// oldSession has a signed call on a record, an exception and a concluded review, and is closed.
func oldSession(s *site) (signed gatetest.Call, exception, review string) {
	session := s.Session(`"title": "Chiller excursion"`)
	s.say(session, "user", "Find why the chiller tripped.")
	s.Attempt(session, "search", `{"query": "chiller"}`, gatetest.Allowed).Result(false)
	signed = s.Attempt(session, "update", deviation, gatetest.Asks).Sign("owner", wire.Allow, "Matches the chiller log.").
		Sign("reviewer", wire.Allow, "Assessed.").Deliver().Result(false)
	exception = s.Attempt(session, "purge", `{"what": "chiller"}`, gatetest.Denied).Result(true).Terminate().
		Dispose("reviewer", "The chiller data stays.").Now().Raised[0]
	s.Ask("search", `{}`).Deliver().Result(false)
	review = s.as("reviewer").freeze("/audits", january())
	s.as("reviewer").signs(review, evidence.NoIssues)
	s.as("owner").signs(review, evidence.NoIssues)
	return signed, "/exceptions/" + exception, review
}

func TestASessionIsErasedFromTheConsoleAndItsPagesSaySo(t *testing.T) {
	s := newDesk(t)
	signed, exception, review := oldSession(s)
	owner := s.as("owner")
	owner.get("/retention").shows("Retention is off.")
	owner.post("/retention/periods", url.Values{"days": {"0"}}).is(http.StatusConflict).shows("1 to 36525 days")
	period := owner.freeze("/retention/periods", url.Values{"days": {"30"}})
	owner.get(period).shows("You proposed this", "7 days after it is approved")
	s.as("reviewer").signs(period, evidence.Approve)
	owner.get("/retention").shows("Retention is off.", "From 2027-01-19")
	owner.get("/").shows("From 2027-01-19, a session can be erased 30 days after its last entry.")
	owner.post("/retention/holds", url.Values{"scope": {"session"}, "id": {"sesn_typo"}, "reason": {"A complaint."}}).
		is(http.StatusConflict).shows("no session with that id", "A complaint.")
	owner.post("/retention/holds", url.Values{"scope": {"record"}, "id": {"dev-1042"}, "reason": {"A complaint."}}).
		leadsTo("/retention")

	s.Pass(31 * gatetest.Day)
	owner, qa := s.as("owner"), s.as("reviewer")
	owner.get("/retention").shows("No session can be erased now.", "A hold covers the record DEV-1042 in qms.", "It can still be resumed.")
	qa.signs(s.lastHold(), evidence.Release)
	owner.get("/retention").shows("1 session can be erased.", "Released")
	list := owner.freeze("/retention/erasures", nil)
	qa.get(list).shows("Erase 1 session", "Chiller excursion", "3 calls")
	qa.signs(list, evidence.Erase)

	for _, address := range []string{
		list, path(signed), path(signed) + "/json", "/sessions", "/sessions/" + signed.Session, "/calls", "/records",
		"/records/" + signed.Now().RecordKey(), exception, review,
	} {
		shown := qa.get(address).is(http.StatusOK).omits("chiller", "Chiller")
		shown.html = strings.ToLower(shown.html)
		shown.shows("erased")
	}
	qa.get(path(signed)).shows("ClassApproved by reviewer", "reviewer: allow")
	qa.get(path(signed) + "/notes").leadsTo(path(signed))
	for _, address := range []string{"/", "/agents", "/dashboard", "/costs", "/calls?search=chiller", "/exceptions?show=all", "/audits"} {
		qa.get(address).is(http.StatusOK)
	}
}

func TestTheSignerSeesWhyASessionWasNotErased(t *testing.T) {
	config := storetest.SQLite(t)
	s := deskOn(t, config)
	damaged := s.Attempt(s.Session(), "search", `{}`, gatetest.Allowed).Result(false).Terminate()
	s.Retain(30, "owner", "reviewer")
	s.Pass(40 * gatetest.Day)
	_, err := storetest.SQL(t, config).Exec(`UPDATE entries SET time = time + 1 WHERE seq = $1`, damaged.Now().Seq)
	s.Must(err)
	list := s.as("owner").freeze("/retention/erasures", nil)
	s.as("reviewer").signs(list, evidence.Erase)
	s.as("reviewer").get(list).shows("An erasure is not finished", "starting with "+damaged.Session, "run holdpoint verify")
	for _, page := range []string{list, "/retention"} {
		s.as("reviewer").get(page).shows("Not finished").omits("Erased")
	}
	s.as("owner").post("/retention/scrub", nil).is(http.StatusConflict).shows("run holdpoint verify")
	_, err = storetest.SQL(t, config).Exec(`UPDATE entries SET time = time - 1 WHERE seq = $1`, damaged.Now().Seq)
	s.Must(err)
	s.as("owner").post("/retention/scrub", nil).leadsTo("/retention")
	s.as("reviewer").get(list).shows("Erased").omits("not finished", "Not finished", "Not erased")
}

func TestTheSignerSeesWhyTheFilesWereNotCleared(t *testing.T) {
	config := storetest.SQLite(t)
	s := deskOn(t, config)
	alter := func(change string) { // the text index, which a scrub merges
		_, err := storetest.SQL(t, config).Exec(`ALTER TABLE ` + change)
		s.Must(err)
	}
	s.Must(s.Store.Update(func(tx *store.Tx) error { store.Notes[int64]("unscrubbed").Put(tx, "", 1); return nil }))
	alter("search RENAME TO away")
	s.as("owner").post("/retention/scrub", nil).is(http.StatusConflict).shows("could not be cleared")
	s.as("reviewer").get("/retention").shows("could not be cleared").omits("may still be running")
	alter("away RENAME TO search")
	s.as("owner").post("/retention/scrub", nil).leadsTo("/retention")
}
