package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// in makes the client a browser that has reported its zone.
func (c *client) in(zone string) *client {
	address, err := url.Parse(c.url)
	c.Must(err)
	c.http.Jar.SetCookies(address, []*http.Cookie{{Name: "holdpoint_zone", Value: zone}})
	return c
}

func TestTheHourThatComesTwiceIsToldApartAndTheEvidenceKeepsUTC(t *testing.T) {
	s := newSite(t)
	s.Pass(time.Date(2027, 10, 31, 0, 30, 0, 0, time.UTC).Sub(s.Store.Now()))
	asked := s.Ask("close", `{"by": "2027-10-31 00:30:00 UTC"}`)
	s.Must(s.Gate.Outage("the platform answered 503"))
	s.Pass(time.Hour)
	asked.Sign("reviewer", wire.Deny, "Not yet.")
	reviewer := s.as("reviewer").in("Europe/Berlin")

	reviewer.get(path(asked)).shows("Times are in Europe/Berlin.", "2027-10-31 02:30:01 CEST (UTC+2)", "2027-10-31 02:30:02 CET (UTC+1)",
		"Since 2027-10-31 02:30:01 CEST (UTC+2)", "2027-10-31 00:30:00 UTC")
	if dossier := reviewer.get(path(asked) + "/json").html; !strings.Contains(dossier, "2027-10-31T01:30:02Z") {
		t.Errorf("the dossier is not in UTC: %s", dossier)
	}
	reviewer.get("/calls?from=2027-10-30&to=2027-10-30&zone=America/New_York").
		shows("2027-10-30 20:30:01 EDT (UTC-4)", "Times are in America/New_York", "Yours is Europe/Berlin")
	for _, unknown := range []string{"Etc/Unknown", "Local", "../../etc/passwd", ""} {
		reviewer.in(unknown).get(path(asked)).shows("Times are in UTC.")
	}
}

func TestAChosenZoneFollowsThePersonAndGovernsTypedDates(t *testing.T) {
	s := newSite(t)
	exception := s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Now().Raised[0]
	reviewer := s.as("reviewer").in("Europe/Berlin")
	refused := reviewer.post("/account/zone", url.Values{"own_zone": {"New York"}, "page": {"/account"}}).
		is(http.StatusBadRequest).shows("is not a time zone")
	if !strings.Contains(refused.html, `value="New York"`) {
		t.Error("what was typed is lost")
	}
	reviewer.post("/account/zone", url.Values{"own_zone": {"America/New_York"}}).is(http.StatusSeeOther)

	phone := s.as("reviewer")
	phone.get("/dashboard?from=2027-01&to=2027-01").shows("January 2027 (America/New_York)", "Times are in America/New_York.")
	phone.post("/exceptions/"+exception+"/owner", url.Values{"owner": {"reviewer"}, "due": {"2027-03-14"}}).is(http.StatusSeeOther)
	phone.get("/exceptions/" + exception).shows("2027-03-14 23:59:59 EDT (UTC-4)") // a day of 23 hours

	phone.post("/account/zone", url.Values{"own_zone": {""}}).is(http.StatusSeeOther)
	reviewer.get("/account").shows("You read times in Europe/Berlin")
}

func TestAPeriodIsCarriedBetweenThePagesOfEvidence(t *testing.T) {
	reviewer := newSite(t).as("reviewer")
	const query = "?from=2026-12-01&to=2026-12-31&zone=Asia%2FKolkata"
	for _, from := range []string{"/dashboard", "/figures", "/costs", "/export"} {
		shown := reviewer.get(from + query).is(http.StatusOK).html
		for _, to := range []string{"/dashboard", "/figures", "/costs", "/audits", "/export"} {
			if !strings.Contains(shown, `href="`+to+strings.ReplaceAll(query, "&", "&amp;")+`"`) {
				t.Errorf("%s drops the period on the way to %s", from, to)
			}
		}
		if !strings.Contains(shown, `value="2026-12-31"`) || !strings.Contains(shown, `value="Asia/Kolkata"`) {
			t.Errorf("the form of %s lacks the period", from)
		}
	}
}
