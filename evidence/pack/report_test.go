package pack_test

import (
	"encoding/csv"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// changed returns a store in which a reviewer has approved a change of DEV-1, and the change has run.
func changed(t *testing.T) (*pilot, gatetest.Call) {
	p := &pilot{Stage: gatetest.New(t, storetest.SQLite(t)).Start(gatetest.NewSystem(t).Policy(), false), t: t}
	p.Person("reviewer", "QA reviewer", "reviewer", "qa")
	c := p.Ask("update", `{"id": "DEV-1", "expected": 7, "changes": {"severity": "major"}}`).LookUp()
	p.Pass(time.Hour)
	return p, c.Sign("reviewer", wire.Allow, "Checked.").LookUp().Deliver().Output(`{"version": 8}`)
}

// reads requires a page's words to have the texts, in this order.
func (f files) reads(t *testing.T, name string, texts ...string) {
	t.Helper()
	words := strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(f[name], " "))), " ")
	for _, text := range texts {
		_, rest, found := strings.Cut(words, text)
		if !found {
			t.Fatalf("%s lacks %q in %.4000s", name, text, words)
		}
		words = rest
	}
}

// cell returns a column of a call's row.
func (f files) cell(t *testing.T, id, column string) string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(f[packfile.Calls])).ReadAll()
	i := slices.IndexFunc(rows, func(row []string) bool { return slices.Contains(row, id) })
	if err != nil || i < 0 {
		t.Fatalf("there is no row for %s: %v", id, err)
	}
	return rows[i][slices.Index(rows[0], column)]
}

// attempts records many calls at once, which the platform allowed.
func (p *pilot) attempts(n int, tool, input string) {
	var events []wire.Event
	for range n {
		events = append(events, p.Event(fmt.Sprintf(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": %q, "input": %s, %s`,
			tool, input, gatetest.Allowed)))
	}
	p.Read(p.Session(), events...)
}

func TestSignedAndLinkedCallsAreListedHoweverManyThereAre(t *testing.T) {
	p, c := changed(t)
	p.attempts(501, "search", `{}`)
	p.Ask("close", `{}`).Sign("reviewer", wire.Deny, "Not this one.")
	f := p.files(packfile.Query{})
	f.reads(t, packfile.Report, "Of the 503 calls, only those that were signed or are on a record are listed: 2.",
		"severity : minor (fetched) → major", "Checked.", "Not this one.")
	if before, proposed := f.cell(t, c.ID, "values_before"), f.cell(t, c.ID, "values_proposed"); before != `severity: "minor" (fetched)` ||
		proposed != `severity: "major"` {
		t.Errorf("calls.csv has %s, and then %s", before, proposed)
	}

	long := strings.Repeat("x", 4000)
	p.attempts(500, "update", fmt.Sprintf(`{"id": "DEV-2", "auto": true, "changes": {"a": %[1]q, "b": %[1]q}}`, long))
	zipped := p.export(packfile.Query{})
	f, _ = unzip(zipped)
	const further = packfile.CallPages + "000001.html"
	listed := strings.Count(f[packfile.Report]+f[further], `<section class="call">`)
	if _, err := verify(zipped, pack.Options{}); err != nil || listed != 502 || !strings.Contains(f[packfile.Report], `href="`+further) {
		t.Errorf("%d calls are listed in %q, want 502: %v", listed, f.names(), err)
	}
}

func TestEachTimeOfACallSaysWhatItIs(t *testing.T) {
	p, c := changed(t)
	f := p.files(ofRecord)
	f.reads(t, packfile.Report, "· executed {", "Attempted 2027-01-12 09:30:01 UTC", "Signed 2027-01-12 10:30:02 UTC",
		"Confirmed allow, 2027-01-12 10:30:03 UTC", "Result Success, 2027-01-12 10:30:04 UTC")
	if got := f.cell(t, c.ID, "result_at"); got != "2027-01-12T10:30:04.000000Z" {
		t.Errorf("the result is at %s", got)
	}
}

func TestErasedCallKeepsItsSigner(t *testing.T) {
	p, c := changed(t)
	p.Person("lead", "QA lead", "reviewer", "qa")
	c.Terminate()
	p.Retain(30, "lead", "reviewer")
	p.Pass(60 * gatetest.Day)
	p.Erase("reviewer", "lead")
	f := p.files(ofRecord)
	const signed = "The account reviewer signed allow at 2027-01-12 10:30:02 UTC."
	f.reads(t, packfile.Report, "Its content was erased", signed)
	f.reads(t, packfile.Twin(sessionEntries), signed)
	f.reads(t, packfile.ServicePages+"000001.html", "The account of QA reviewer (reviewer)")
	if got := f.cell(t, c.ID, "signatures"); got != signed {
		t.Errorf("calls.csv has %q", got)
	}
}

func TestChangeOfPricesIsToldWithWhoMadeIt(t *testing.T) {
	p, _ := changed(t)
	p.Must(p.Gate.SetPrices(service.Prices{
		From: time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC), SessionHour: 0.07, Searches: 9, Source: "Contract 14",
	}))
	p.files(packfile.Query{}).reads(t, packfile.ServicePages+"000001.html",
		"(host) Set the prices from 2027-02-01 00:00 +00:00 on: USD 0.07 for a session-hour, and USD 9 for 1,000 web searches. "+
			"Source: Contract 14")
}
