package report_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

// feed's clock starts at 09:30 UTC on 12 January 2027.
type feed struct {
	*gatetest.Stage
	t *testing.T
}

func newFeed(t *testing.T, config store.Config, policy string) feed {
	f := feed{gatetest.New(t, config).Start(policy, false), t}
	f.Person("reviewer", "QA reviewer", "reviewer", "qa")
	return f
}

func (f feed) days(from, to, zone string) period.Period {
	p, err := period.Parse(from, to, zone)
	f.Must(err)
	return p
}

func (f feed) report(q report.Query) *report.Report {
	f.t.Helper()
	r, err := report.For(f.t.Context(), f.Store, q)
	f.Must(err)
	return r
}

// usage states so many of everything: a hundred tokens, an hour, ten searches and a dollar each.
func (f feed) usage(n int) wire.Event {
	return f.Event(fmt.Sprintf(`"type": "session.usage", "usage": {"input_tokens": %d00, "output_tokens": %[1]d,
		"cache_read_input_tokens": 0,
		"cache_creation": {"ephemeral_5m_input_tokens": %[1]d, "ephemeral_1h_input_tokens": %[1]d}, "active_seconds": %d,
		"list_cost": {"amount": "%[1]d00", "currency": "USD"}, "server_tool_use": {"web_search_requests": %[1]d0}}`, n, 3600*n))
}

func written(t testing.TB, r *report.Report, format string) string {
	var b strings.Builder
	if err := r.Write(&b, format); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func shows(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("nothing matches %q in:\n%s", pattern, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestAnEmptyPeriodHasZeroCountsAndNoShares(t *testing.T) {
	f := newFeed(t, storetest.SQLite(t), gatetest.Policy)
	f.Ask("search", `{}`).Deliver()
	for _, p := range []period.Period{
		f.days("2026-12", "2026-12", "UTC"), f.days("2027-02", "", "UTC"), f.days("", "1971-01-01", "Asia/Tokyo"),
		f.days("9998-12", "9998-12", "UTC"),
	} {
		r := f.report(report.Query{Period: p})
		equal(t, "attempted", r.Attempted+r.Sessions+len(r.Calls.Shares)+len(r.Custom.Shares)+len(r.Timeline), 0)
		equal(t, "classes", len(r.Calls.Classes), len(call.Classes))
		for format, share := range map[string]string{"text": `%`, "html": `\d\.\d%`, "csv": `\d\.\d{4},`, "json": `"share"`} {
			if text := written(t, r, format); regexp.MustCompile(share).MatchString(text) || strings.Contains(text, "NaN") {
				t.Errorf("the %s report has a share:\n%s", format, text)
			}
		}
	}
	for _, at := range []int64{-1, 1000} {
		if _, err := report.For(t.Context(), f.Store, report.Query{At: at}); !errors.As(err, new(*store.NoPosition)) {
			t.Errorf("position %d: %v", at, err)
		}
	}
}

func TestAgentTextStaysText(t *testing.T) {
	f := newFeed(t, storetest.SQLite(t), gatetest.Policy)
	session := f.Session(`"agent": {"id": "agent_1", "name": "@SUM(A1)<img src=x>", "version": 1}`)
	f.Read(session, f.Event(`"type": "agent.tool_use", "name": "=cmd|\"x\",\n\u001b[2J\u202e<script>", "input": {}, `+gatetest.Allowed))
	f.Must(f.Gate.Outage("+1 <b>"))
	f.Pass(time.Minute)
	f.Must(f.Gate.Outage(""))
	r := f.report(report.Query{})
	for _, format := range []string{"text", "json", "csv", "html"} {
		text := written(t, r, format)
		if !strings.Contains(text, "=cmd|") || strings.ContainsAny(text, "\x1b\u202e") ||
			format == "html" && regexp.MustCompile(`<(script|img|b)\b`).MatchString(text) {
			t.Errorf("the %s report is:\n%q", format, text)
		}
	}
	lines, err := csv.NewReader(strings.NewReader(written(t, r, "csv"))).ReadAll()
	f.Must(err)
	for _, cell := range slices.Concat(lines...) {
		if strings.IndexAny(cell, "=+@-") == 0 {
			t.Errorf("a spreadsheet would run %q", cell)
		}
	}
}

func TestACallBelongsToTheDayOfItsZoneOrElseOfItsRecording(t *testing.T) {
	f := newFeed(t, storetest.SQLite(t), gatetest.Policy)
	f.Pass(9*time.Hour - 2*time.Second)
	session := f.Session()
	f.Attempt(session, "get", `{}`, gatetest.Allowed) // the last second of the 12th in India
	f.Attempt(session, "get", `{}`, gatetest.Allowed)
	f.Read(session, wire.ParseEvent([]byte(`{"id": "sevt_undated", "type": "agent.tool_use", "name": "read", `+gatetest.Allowed+`}`)))
	for want, p := range []period.Period{
		f.days("2027-01-13", "", "UTC"), f.days("", "2027-01-12", "Asia/Kolkata"), f.days("2027-01-13", "2027-01-13", "Asia/Kolkata"),
		f.days("2027-01", "2027-01", "UTC"),
	} {
		equal(t, p.String(), f.report(report.Query{Period: p}).Attempted, want)
	}
}

func TestTheTimelineFollowsTheCalendar(t *testing.T) {
	f := newFeed(t, storetest.SQLite(t), gatetest.Policy)
	f.Pass(61 * 24 * time.Hour) // the day on which Havana's clocks skip midnight
	f.Ask("search", `{}`)
	for _, c := range []struct {
		from, to, zone, first string
		parts                 int
	}{
		{"2027-03-14", "2027-03-14", "America/Havana", "2027-03-14 01:00 -04:00", 23},
		{"2027-03", "2027-03", "America/Havana", "2027-03-01", 31},
		{"2027-01", "2027-03", "UTC", "week of 2026-12-28", 14}, {"2026-01", "2027-12", "UTC", "2026-01", 24},
		{"2020-06", "2029-01", "UTC", "2020", 10},
	} {
		r := f.report(report.Query{Period: f.days(c.from, c.to, c.zone)})
		equal(t, "parts", len(r.Timeline), c.parts)
		equal(t, "the first", r.Timeline[0].Name, c.first)
	}
	equal(t, "calls in eight thousand years", f.report(report.Query{Period: f.days("1971-01", "9998-12", "UTC")}).Timeline[0].Attempted, 1)
}

func TestCoverageCountsWhatWasNotReadAndTheTimeNobodyWatched(t *testing.T) {
	f := newFeed(t, storetest.SQLite(t), gatetest.Policy)
	f.Ask("search", `{}`)
	f.Import("search", `{}`)
	f.Session(`"created_at": "2026-11-02T10:00:00Z"`)
	f.Must(f.Gate.Lost(f.Ask("search", `{}`).Session, call.Lost{Cause: "403"}))
	f.Pulse(health.Pulse{})
	f.Pass(time.Hour)
	f.Must(f.Gate.Outage("503"))
	f.Pass(23 * time.Hour)
	f.Start(gatetest.Policy, false).Pass(time.Hour)
	f.Must(f.Gate.Outage(""))

	all := f.report(report.Query{})
	equal(t, "sessions", [...]int{all.Sessions, all.Read, all.Behind, all.Lost, all.Imported, all.Gaps, all.Exceptions},
		[...]int{4, 2, 1, 1, 1, 1, 1})
	equal(t, "downtime", all.DownMillis, 25*time.Hour.Milliseconds())
	next := f.report(report.Query{Period: f.days("2027-01-13", "", "UTC")})
	equal(t, "downtime on the next day", next.DownMillis, (10*time.Hour + 30*time.Minute + 3*time.Second).Milliseconds())
	equal(t, "an unread session makes any later period provisional", next.Provisional && next.Sessions == 1, true)
	equal(t, "but no earlier one", f.report(report.Query{Period: f.days("", "2026-10", "UTC")}).Provisional, false)
}

func TestWaitsAndPeoplesTime(t *testing.T) {
	f := newFeed(t, storetest.SQLite(t), gatetest.Policy)
	first, second := f.Ask("close", `{}`), f.Ask("close", `{}`)
	f.Pass(598 * time.Second)
	first.Sign("reviewer", wire.Allow, "Agrees.")            // after 600 s
	second.Sign("reviewer", wire.Deny, "Not yet.").Deliver() // after 600 s, of which 599 beside the first
	f.Ask("close", `{}`)
	f.Pass(2 * time.Hour)
	f.Ask("search", `{}`).Deliver().Result(false)

	r := f.report(report.Query{})
	equal(t, "the reviewer", r.Reviewers[0], report.Reviewer{
		User: "reviewer", Calls: 2, Denied: 1, MedianMillis: 600_000, P90Millis: 600_000, Millis: 601_000,
	})
	equal(t, "queue time", r.Costs.QueueMillis, 1_200_000)
	equal(t, "what is lacking",
		[...]int{r.Completeness.Joined, r.Completeness.Lacks[call.LacksDecision], r.Completeness.Lacks[call.LacksConfirmation]},
		[...]int{2, 1, 2})
	shows(t, written(t, r, "csv"), `pending,1 h to 4 h,1,1,`, `pause_to_confirmation,5 min to 15 min,1,1,1.0000,false,people`,
		`pause_to_confirmation,1 s to 10 s,1,1,1.0000,false,rules`)
}

func TestUsageIsCumulativeAndPricedByItsDate(t *testing.T) {
	f := newFeed(t, storetest.SQLite(t), gatetest.Policy)
	session := f.Session()
	early, late := f.usage(1), f.usage(2)
	f.Pass(24 * time.Hour)
	f.Read(session, f.usage(5), late, early)
	read := f.Gate.BeginRead(session, false)
	f.Must(read.Page("sthr_sub", []wire.Event{f.usage(70)}))
	f.Read(f.Session(), f.Event(`"type": "session.usage", "usage": {"input_tokens": 7, "output_tokens": 1e300, `+
		`"list_cost": {"amount": "5", "currency": "EUR"}}`))
	f.Ask("search", `{}`)
	before := f.report(report.Query{})
	next := f.days("2027-01-13", "", "UTC")
	f.Must(f.Gate.SetPrices(service.Prices{From: next.From, SessionHour: 9, Searches: 9, Source: "A slip"}))
	f.Must(f.Gate.SetPrices(service.Prices{From: next.From, SessionHour: 0.125, Searches: 20, Source: "Contract 7"}))

	all := f.report(report.Query{})
	equal(t, "usage", all.Costs.Usage, wire.Usage{
		InputTokens: 507, OutputTokens: 5, CacheWriteTokens: 10, ActiveMillis: 5 * 3_600_000, WebSearches: 50, ListCents: 500,
	})
	equal(t, "sessions with no usage, and with part", [...]int{all.Costs.Unmetered, all.Costs.Partial}, [...]int{1, 1})
	shows(t, written(t, all, "text"), `Runtime +2 h 0 min +\$0.08 an hour +\$0.16`, `Web searches +20 +\$10.00 per 1,000 +\$0.20`,
		`Runtime +3 h 0 min +\$0.125 an hour +\$0.38`, `Web searches +30 +\$20.00 per 1,000 +\$0.60`, `list cost +\$5.00`)
	equal(t, "tokens on the next day", f.report(report.Query{Period: next}).Costs.InputTokens, 307)
	equal(t, "runtime before the prices were set", f.report(before.Query()).Costs.Charges[0].RuntimeCents, 40)
}

func TestAFigureThatIsLeftOutStandsAsItWas(t *testing.T) {
	f := newFeed(t, storetest.SQLite(t), gatetest.Policy)
	session := f.Session()
	f.Read(session, f.usage(5))
	f.Pass(24 * time.Hour)
	f.Read(session, f.Event(`"type": "session.usage", "usage": {"input_tokens": 600, "list_cost": null}`))
	equal(t, "list cost so far", f.report(report.Query{}).Costs.ListCents, 500)
	f.Pass(24 * time.Hour)
	f.Read(session, f.usage(7))
	for day, want := range map[string][3]int64{"2027-01-12": {500, 500, 40}, "2027-01-13": {100, 0, 0}, "2027-01-14": {100, 200, 16}} {
		c := f.report(report.Query{Period: f.days(day, day, "UTC")}).Costs
		equal(t, day, [...]int64{c.InputTokens, c.ListCents, c.Charges[0].RuntimeCents}, want)
	}
}

func TestWhatIsNotKnownDoesNotReadAsZero(t *testing.T) {
	f := newFeed(t, storetest.SQLite(t), gatetest.Policy)
	f.Ask("close", `{}`)
	f.Must(f.Gate.Outage("503"))
	shows(t, written(t, f.report(report.Query{}), "text"), `An outage that began on 2027-01-12 09:30`, `Downtime +0 s so far`,
		`Runtime +not stated +\$0.08 an hour +not stated`, `answered by people: 0`)
	shows(t, written(t, f.report(report.Query{}), "csv"), `scope,unreachable_since,.*2027-01-12`, `scope,watched_since,.*2027-01-12`,
		`scope,oldest_pending_since,.*2027-01-12`, `attempted,attempted,1,`, `price_sources,List prices`, `charged_usage,active_time,0,`)
	before := f.report(report.Query{Period: f.days("", "2026-12", "UTC")})
	shows(t, written(t, before, "text"), `Downtime +not watched`)
	equal(t, "the caveat on an earlier period", before.Caveat(), "")
	f.Must(f.Gate.Outage(""))
	equal(t, "the caveat once it has ended", f.report(report.Query{}).Caveat(), "")
}
