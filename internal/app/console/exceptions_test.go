package console_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// ticked is signing, with the exceptions that the page has ticked.
func (p page) ticked(decision string) url.Values {
	form := p.signing(decision)
	for _, box := range regexp.MustCompile(`name="together" value="([^"]*)" checked`).FindAllStringSubmatch(p.html, -1) {
		form.Add("together", html.UnescapeString(box[1]))
	}
	form.Set("role", "qa")
	return form
}

func (s *site) denials(n int) (calls []gatetest.Call) {
	for range n {
		calls = append(calls, s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied))
	}
	return calls
}

func TestSeveralExceptionsAreClosedTogetherEachByItsOwnDisposition(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := bareSite(t, config)
		s.Start(controlled, false)
		s.Person("reviewer", "QA reviewer", "qa")
		denied, reviewer := s.denials(4), s.as("reviewer")
		reviewer.get("/exceptions").shows("Close several together", "The platform's own check refused a call.")
		reviewer.post("/sign", reviewer.get("/exceptions/together").ticked(evidence.Accept)).is(http.StatusConflict).
			shows("Tick the exceptions to close.", "Checked against the batch record.")

		form := reviewer.get("/exceptions/together?tick=all").ticked(evidence.Accept)
		s.Attempt(denied[1].Session, "purge", `{}`, gatetest.Denied) // which the reviewer has not read
		logged := s.logs()
		for range 2 {
			reviewer.post("/sign", form).shows("You closed 3 of 4 exceptions.", "It has changed", form.Get("reason"), "2 times")
		}
		if kinds := logged(); kinds != "signature signature signature" {
			t.Errorf("the form logs %q", kinds)
		}
		s.denials(1)
		reviewer.post("/sign", reviewer.get("/exceptions/together?tick=all").ticked(evidence.Correct)).leadsTo("/exceptions")
		reviewer.get("/exceptions").shows("You closed 2 exceptions.", "No open exceptions")
		reviewer.get("/exceptions/"+denied[0].Now().Raised[0]).shows("Disposition of this exception as acceptable", form.Get("reason"))
	})
}

func TestExceptionsAreClosedTogetherOnlyAsASitting(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]int{"10m": 3, "off": 1} {
		s := bareSite(t, storetest.SQLite(t))
		s.Start(controlled+"sitting: "+setting+"\n", false)
		s.Person("reviewer", "QA reviewer", "qa")
		s.denials(3)
		reviewer := s.as("reviewer")
		reviewer.post("/sign", reviewer.get("/exceptions/together?tick=all").ticked(evidence.Accept))
		all, _, err := s.Store.Exceptions(t.Context(), store.ExceptionFilter{}, store.Page{})
		s.Must(err)
		signed, full := 0, 0
		for _, x := range all {
			for _, disposition := range x.Dispositions {
				signed++
				if disposition.Sitting == 0 {
					full++
				}
			}
		}
		if signed != want || full != 1 {
			t.Errorf("with sitting %s, one password gave %d signatures, of which %d pass for full ones", setting, signed, full)
		}
	}
}

func TestAPasskeyClosesTickedExceptionsInTurn(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	s.denials(2)
	device, reviewer := s.Passkey("reviewer"), s.as("reviewer")
	next := reviewer.postsWith(device, reviewer.get("/exceptions/together?tick=all").ticked(evidence.Accept)).
		shows("You closed 1 of 2 exceptions.", "one at a time", "Checked against the batch record.")
	reviewer.postsWith(device, next.ticked(evidence.Accept)).leadsTo("/exceptions")
	reviewer.get("/exceptions").shows("No open exceptions")
}

func TestNeitherCallsNorDriftsAreSignedTogether(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	first, second, reviewer := s.Ask("close", `{}`), s.Ask("close", `{}`), s.as("reviewer")
	form := reviewer.get(path(first)).signing(wire.Allow)
	form["together"] = []string{first.ID + " " + form.Get("entry"), second.ID + " " + reviewer.get(path(second)).signing("").Get("entry")}
	reviewer.post("/sign", form).is(http.StatusSeeOther)
	if len(first.Now().Signatures) != 1 || len(second.Now().Signatures) != 0 {
		t.Error("the form must sign its own call, and no other")
	}
	s = bareSite(t, storetest.SQLite(t))
	s.Start(strings.Replace(controlled, "[agent_clerk]", "[agent_clerk], baseline: {model: another}", 1), false)
	s.Person("reviewer", "QA reviewer", "qa")
	s.Ask("close", `{}`)
	s.as("reviewer").get("/exceptions/together").shows("Not offered here: 1 open exception", "nothing to close together")
}

func TestAnOverdueExceptionChangesOwnerAndKeepsItsDate(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	exception := "/exceptions/" + s.denials(1)[0].Now().Raised[0]
	s.as("owner").post(exception+"/owner", fields("owner", "owner", "due", "2027-01-12")).leadsTo(exception)
	s.Pass(48 * time.Hour)
	reviewer := s.as("reviewer").in("America/New_York")
	reviewer.post(exception+"/owner", fields("owner", "reviewer", "due", "2027-01-13")).is(http.StatusConflict).shows("has passed")
	reviewer.post(exception+"/owner", fields("owner", "reviewer", "due", "2027-01-12")).leadsTo(exception)
	reviewer.get(exception).shows("Overdue", "What to do.")
}
