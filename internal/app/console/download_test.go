package console_test

import (
	"encoding/csv"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

var (
	downloadLink = regexp.MustCompile(`class="download" href="([^"]+)"`)
	listLength   = regexp.MustCompile(`\d+ to \d+ of (\d+)`)
)

// download follows a page's link, and returns the file's rows by their columns' names.
func (c *client) download(address string) (rows []map[string]string) {
	c.t.Helper()
	link := downloadLink.FindStringSubmatch(c.get(address).is(http.StatusOK).html)
	if link == nil {
		c.t.Fatalf("%s offers no download", address)
	}
	file := c.get(html.UnescapeString(link[1])).is(http.StatusOK)
	text, marked := strings.CutPrefix(file.html, "\uFEFF")
	if !marked || !strings.HasSuffix(file.header.Get("Content-Disposition"), `.csv"`) {
		c.t.Fatalf("%s gives %v", address, file.header)
	}
	all, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	c.Must(err)
	for _, cells := range all[1:] {
		row := map[string]string{}
		for i, name := range all[0] {
			row[name] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestEveryListCanBeDownloadedWhole(t *testing.T) {
	t.Parallel()
	reviewer, route, downloaded := newSplitSite(t, storetest.SQLite(t)).as("reviewer"), routeOf(t), map[string]bool{}
	for address, shown := range reviewer.crawl("/") {
		if !downloadLink.MatchString(shown.html) {
			continue
		}
		rows := reviewer.download(address)
		downloaded[route(address)] = true
		withFollowers := slices.Contains([]string{"GET /audits", "GET /pilots"}, route(address)) // which have rows of their own
		if length := listLength.FindStringSubmatch(shown.html); length != nil && !withFollowers && length[1] != fmt.Sprint(len(rows)) {
			t.Errorf("%s lists %s, and its file has %d rows", address, length[1], len(rows))
		}
	}
	for _, list := range strings.Fields(`/{$} /calls /sessions /exceptions /records /records/{key} /people /people/{user}/signatures
		/agents /stops /policy /audits /pilots /retention /access /criticality`) {
		if !downloaded["GET "+list] {
			t.Errorf("%s was not downloaded", list)
		}
	}
	reviewer.get("/account?download=csv").is(http.StatusBadRequest).shows("Nothing to download")
	reviewer.get("/calls?download=csv&from=yesterday").is(http.StatusBadRequest)
}

func TestALongListIsDownloadedOnceOverWithItsFilter(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := bareSite(t, config)
		s.Start(gatetest.Policy, false).Person("auditor", "Site auditor", "auditor")
		const many = 1010
		var events []wire.Event
		for range many {
			events = append(events, s.Event(`"type": "agent.tool_use", "name": "read", "input": {"part": "gasket"}, `+gatetest.Allowed))
		}
		s.Read(s.Session(), events...)
		s.Ask("close", `{}`)
		position, err := s.Store.Size(t.Context())
		s.Must(err)
		s.Ask("close", `{}`)
		auditor := s.as("auditor")
		for query, want := range map[string]int{"offset=50": many + 2, "search=gasket": many, fmt.Sprint("at=", position): many + 1} {
			rows, ids := auditor.download("/calls?"+query), map[string]bool{}
			for _, row := range rows {
				ids[row["call_id"]] = true
			}
			if len(rows) != want || len(ids) != want {
				t.Errorf("%s gives %d rows of %d calls, want %d", query, len(rows), len(ids), want)
			}
		}
	})
}

func TestADownloadIsSafeInASpreadsheet(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	session := s.Session(`"title": "=HYPERLINK(\"x\")\n\u202e"`)
	blob := strings.Repeat("x ", 9000)
	s.Attempt(session, "fetch", `{"url": "https://clerk:Wq7zK2mP9xL4@qms.example/", "blob": "`+blob+`"}`, gatetest.Asks)
	reviewer := s.as("reviewer")
	if title := reviewer.download("/sessions")[0]["title"]; !strings.HasPrefix(title, "'=") || strings.ContainsAny(title, "\n\u202e") {
		t.Errorf("the title is %q", title)
	}
	for _, list := range []string{"/", "/calls?zone=Asia/Kolkata"} {
		row := reviewer.download(list)[0]
		input := row["input"]
		if strings.Contains(input, "Wq7z") || !strings.HasSuffix(input, "(shortened)") || row["attempted_at"] != "2027-01-12T09:30:01Z" {
			t.Errorf("%s gives %.200q", list, row)
		}
	}
}
