package console_test

import (
	"archive/zip"
	"html"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

func dashboardRoutes(*site) []route {
	return []route{
		{"GET /dashboard", read, "", nil}, {"GET /dashboard/sessions", read, "/dashboard/sessions?figure=sessions", nil},
		{"POST /account/zone", "in 303 303 303 303", "", nil},
		{"GET /figures", read, "", nil},
		{"GET /costs", read, "", nil}, {"GET /costs/sessions", read, "/costs/sessions?figure=list_cost", nil},
	}
}

const hostileTool = `=1+1 <script>alert(1)</script>\u202e `

// pilotSite has calls of most kinds over three days, and one that still waits.
func pilotSite(t *testing.T, config store.Config) (*site, gatetest.Call) {
	s := bareSite(t, config)
	s.Start(gatetest.Policy, false)
	s.Person("reviewer", "QA reviewer", "reviewer", "qa")
	s.Person("owner", "Process owner", "process-owner")
	s.Ask("update", deviation).Sign("owner", wire.Allow, "Agrees.").Sign("reviewer", wire.Allow, "Agrees.").Deliver().Result(false)
	s.Ask("close", `{}`).Confirm(wire.Allow)
	s.Pass(14 * time.Hour)
	s.Ask("search", `{}`).Deliver().Result(false)
	s.Attempt(s.Session(), hostileTool, `{}`, gatetest.Denied)
	s.Attempt(s.Session(), "get", `{}`, `"x": 1`)
	s.Custom(`{}`, gatetest.Asks)
	s.Import("close", `{}`)
	s.Pass(30 * time.Hour)
	s.Ask("close", `{}`).Sign("reviewer", wire.Deny, "Not yet.").Deliver()
	return s, s.Ask("close", `{}`)
}

var (
	figureLinks = regexp.MustCompile(`<a href="(/calls\?[^"]+)"(?: aria-label="[^"]*: (\d+) attempted[^"]*">|>(\d+)</a>)`)
	sumLinks    = regexp.MustCompile(`<a href="(/(?:dashboard|costs)/sessions\?[^"]+)">([$\d,.]+)</a>`)
	pinnedLink  = regexp.MustCompile(`href="([^"]+)">Link to these figures`)
	sections    = regexp.MustCompile(`(?s)<section class="figures".*</section>`)
)

func TestEveryFigureLeadsToItsCallsHoweverTheyChange(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s, waiting := pilotSite(t, config)
		reviewer, links := s.as("reviewer"), map[string]string{}
		const oneDay = "?from=2027-01-13&to=2027-01-13&zone=Asia/Kolkata"
		for _, path := range []string{"/dashboard", "/figures", "/costs", "/dashboard" + oneDay, "/figures" + oneDay} {
			for _, m := range figureLinks.FindAllStringSubmatch(reviewer.get(path).is(http.StatusOK).html, -1) {
				links[html.UnescapeString(m[1])] = m[2] + m[3]
			}
		}
		if len(links) < 150 {
			t.Fatalf("only %d figures have links", len(links))
		}
		pinned := html.UnescapeString(pinnedLink.FindStringSubmatch(reviewer.get("/figures").html)[1])
		before := sections.FindString(reviewer.get(pinned).html)

		s.Pass(time.Minute)
		waiting.Sign("reviewer", wire.Allow, "Agrees.").Deliver().Result(false)
		s.Ask("close", `{}`)
		for link, want := range links {
			if shown := reviewer.get(link).is(http.StatusOK); !strings.Contains(shown.html, "1 to "+want+" of "+want+"<") {
				t.Errorf("%s does not list %s calls: %.600s", link, want, shown.text())
			}
		}
		if after := sections.FindString(reviewer.get(pinned).html); before == "" || after != before {
			t.Errorf("the figures at %s changed", pinned)
		}
	})
}

func TestEveryFigureOfCoverageOrUsageLeadsToTheSessionsThatAddUpToIt(t *testing.T) {
	config := storetest.SQLite(t)
	gatetest.Grow(t, config, 700)
	s, waiting := pilotSite(t, config)
	reviewer, links := s.as("reviewer"), map[string]string{}
	for _, path := range []string{
		"/dashboard", "/figures", "/costs", "/costs?from=2026-10&to=2026-10&zone=Asia/Kolkata", "/figures?workflow=documents",
	} {
		for _, m := range sumLinks.FindAllStringSubmatch(reviewer.get(path).is(http.StatusOK).html, -1) {
			links[html.UnescapeString(m[1])] = m[2]
		}
	}
	if len(links) < 50 {
		t.Fatalf("only %d figures have links", len(links))
	}
	waiting.Sign("reviewer", wire.Allow, "Agrees.").Deliver().Result(false)
	s.Ask("close", `{}`)
	for link, want := range links {
		shown := reviewer.get(link).is(http.StatusOK).shows(": " + want)
		if strings.Contains(link, "figure=sessions") {
			shown.shows("1 to " + want + " of " + want)
		}
		onward := regexp.MustCompile(`href="(/(?:calls|exceptions)\?[^"]+)"`).FindStringSubmatch(shown.html)
		reviewer.get(html.UnescapeString(onward[1])).is(http.StatusOK)
	}
	reviewer.get("/dashboard/sessions?figure=sessions&only=class:pending").is(http.StatusBadRequest).shows("cannot be chosen by class")
	reviewer.get("/dashboard/sessions?figure=colour").is(http.StatusBadRequest)
	reviewer.get("/dashboard/sessions?figure=sessions&at=999999").is(http.StatusBadRequest)
}

func TestDashboardShowsWhatCallsLackAndKeepsAgentTextAsText(t *testing.T) {
	s, _ := pilotSite(t, storetest.SQLite(t))
	s.Pass(3 * time.Hour)
	reviewer := s.as("reviewer")
	shown := reviewer.get("/figures").
		shows("Sessions found9", "Pending: 3", "oldest pending call has waited 33 h", "<script>alert(1)</script>", "no score")
	if strings.Contains(shown.html, "<script>alert") || strings.Contains(shown.html, "\u202e") || strings.Contains(shown.html, "style=") {
		t.Error("the page holds markup or a hidden character from an agent, or an inline style")
	}
	reviewer.get("/calls?only=evidence:incomplete").shows("Lacks: decision, confirmation, result", "Lacks: permission, result")
	reviewer.get("/figures?from=2020-01&to=2020-01&zone=UTC").shows("Agent and MCP calls: 0").omits("%")

	file := reviewer.get("/costs?format=csv").is(http.StatusOK)
	if !strings.HasPrefix(file.header.Get("Content-Disposition"), "attachment") ||
		!strings.Contains(file.html, "calls,human_allowed,1,7,0.1429") {
		t.Errorf("the download is %v: %s", file.header, file.html)
	}
	for _, path := range []string{
		"/dashboard?from=2027-01-12&zone=Mars/Olympus", "/dashboard?at=0", "/dashboard?at=99999",
		"/costs?at=x",
		"/dashboard?format=pdf", "/calls?at=99999", "/calls?only=colour:red", "/calls?at=1&search=x",
	} {
		reviewer.get(path).is(http.StatusBadRequest)
	}
}

func TestTheDashboardOpensWithWhatMattersAndLeavesOutZeros(t *testing.T) {
	s, _ := pilotSite(t, storetest.SQLite(t))
	s.Pass(3 * time.Hour)
	reviewer := s.as("reviewer")
	reviewer.get("/dashboard").
		shows("Calls by agents9 in 9 sessions", "Decided by people2 1 approved, 1 denied", "Still waiting3 the oldest for 33 h",
			"Calls allowed outside Holdpoint Someone else answered the platform first.1", "By rule: 1", "All the figures").
		omits("Calls denied outside", "Gaps in history", "Downtime", "Breakdowns")
	reviewer.get("/dashboard?from=2020-01&to=2020-01").shows("There were no calls in this period.", "not watched")
	reviewer.get("/figures").shows("None: allowed by platform, missing tool").omits(" 0.0% of")
}

func TestAMistakeInAPeriodShowsTheFormWithItsCauseAndWhatWasTyped(t *testing.T) {
	reviewer := newSite(t).as("reviewer")
	for query, want := range map[string][2]string{
		"from=2027-01-01&zone=New+York": {"is not a time zone", `value="New York"`},
		"from=2027-02-01&to=2027-01-01": {"ends before it begins", `value="2027-02-01"`},
		"from=01/02/2027":               {"is not a month", `type="text" name="from" value="01/02/2027"`},
		"from=2027-01-01&to=2027-02-30": {"is not a month", `type="text" name="to" value="2027-02-30"`},
	} {
		for _, path := range []string{"/dashboard", "/figures", "/costs", "/calls", "/people/reviewer/signatures"} {
			shown := reviewer.get(path+"?"+query).is(http.StatusBadRequest).shows(want[0]).omits("No call", "Nothing", "No signature")
			if !strings.Contains(shown.html, want[1]) {
				t.Errorf("%s?%s has lost %s", path, query, want[1])
			}
		}
	}
}

// One gap is closed before February, in a session that goes on. Two stay open, in sessions that
// have ended. A fourth, in another that has ended, is closed in February.
func TestTheDashboardAReviewAndAPackSayWhyTheyCountOtherGaps(t *testing.T) {
	s := newDesk(t)
	gap := func() (session, exception string) {
		session = s.Ask("search", `{}`).Deliver().Result(false).Session
		s.Must(s.Gate.Lost(session, call.Lost{Cause: "403 Forbidden"}))
		gaps := store.ExceptionFilter{Session: session, Cause: call.CauseGap}
		found, _, err := s.Store.Exceptions(t.Context(), gaps, store.Page{Limit: 1})
		s.Must(err)
		return session, found[0].ID
	}
	goesOn, closedEarly := gap()
	gap()
	gap()
	_, closedLate := gap()
	s.as("reviewer").signs("/exceptions/"+closedEarly, evidence.Accept)
	s.Pass(25 * gatetest.Day)
	s.say(goesOn, "agent", "I am still at work.")
	s.as("reviewer").signs("/exceptions/"+closedLate, evidence.Accept)
	s.Pass(30 * gatetest.Day)

	qa, february := s.as("reviewer"), url.Values{"from": {"2027-02"}, "to": {"2027-02"}}
	qa.get("/dashboard?"+february.Encode()).shows("may be incomplete.1", report.HowCountsDiffer)
	qa.get(qa.freeze("/audits", maps.Clone(february))).shows("History gap 3", report.HowCountsDiffer)
	february.Set("by", "period")
	zipped := qa.post("/export", february).is(http.StatusOK).html
	files, err := zip.NewReader(strings.NewReader(zipped), int64(len(zipped)))
	s.Must(err)
	overview, err := fs.ReadFile(files, "report.html")
	s.Must(err)
	page{t: t, html: string(overview)}.shows("These sessions have 2,", report.HowCountsDiffer)
}
