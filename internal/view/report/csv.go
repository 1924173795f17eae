package report

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// csvWriter writes a figure to a line.
type csvWriter struct {
	*csv.Writer
	provisional string
}

func (s csvWriter) line(group, name, count, denominator, share, of, unit string) {
	_ = s.Write([]string{group, visible.Cell(name), count, denominator, share, s.provisional, visible.Cell(of), unit}) // Error reports it
}

func (s csvWriter) amount(group, name, of string, n int64, unit string) {
	s.line(group, name, strconv.FormatInt(n, 10), "", "", of, unit)
}

func (s csvWriter) part(group, name, of string, n, total int) {
	share := ""
	if total > 0 {
		share = strconv.FormatFloat(float64(n)/float64(total), 'f', 4, 64)
	}
	s.line(group, name, strconv.Itoa(n), strconv.Itoa(total), share, of, "calls")
}

// census writes every class of the whole census, and of a slice those that have calls.
func (s csvWriter) census(c call.Census, suffix, of string) {
	for _, f := range families {
		counts := f.of(c)
		for _, class := range f.classes {
			if suffix == "" || counts.Classes[class] > 0 {
				s.part(f.key+suffix, string(class), of, counts.Classes[class], counts.Total)
			}
		}
		for _, code := range slices.Sorted(maps.Keys(counts.ServerDenials)) {
			s.part(f.key+"_server_denials"+suffix, code, of, counts.ServerDenials[code], counts.Classes[call.ServerDenied])
		}
	}
	if suffix == "" || c.NoPermission > 0 {
		s.amount("no_permission"+suffix, "no_permission", of, int64(c.NoPermission), "calls")
	}
}

func (s csvWriter) usage(group, of string, u wire.Usage) {
	for _, m := range usageMeasures {
		s.amount(group, m.key, of, m.in(u), m.unit)
	}
}

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

func (r *Report) writeCSV(w io.Writer) error {
	s := csvWriter{csv.NewWriter(w), strconv.FormatBool(r.Provisional)}
	_ = s.Write([]string{"group", "name", "count", "denominator", "share", "provisional", "of", "unit"}) // Error reports it
	s.amount("scope", "log_entries", "", r.Entries, "entries")
	for _, fact := range [][2]string{
		{"as_of", instant(r.Time)}, {"from", instant(r.Period.From)}, {"until", instant(r.Period.Until)}, {"zone", r.Period.Zone},
		{"workflow", r.Workflow}, {"watched_since", instant(r.WatchedSince)}, {"unreachable_since", instant(r.DownSince)},
		{"oldest_pending_since", instant(r.Pending.Oldest)},
	} {
		s.line("scope", fact[0], "", "", "", fact[1], "")
	}
	for i, count := range r.counts() {
		s.amount("coverage", coverageMeasures[i].key, "", int64(*count), coverageMeasures[i].unit)
	}
	s.amount("coverage", "sessions_without_usage", "", int64(r.Costs.Unmetered), sessions)
	s.amount("coverage", "sessions_with_partial_usage", "", int64(r.Costs.Partial), sessions)
	s.amount("coverage", "downtime", "", r.DownMillis, millis)
	for _, d := range r.Downtime {
		s.amount("downtime", d.Cause, instant(d.From), d.Until.Sub(d.From).Milliseconds(), millis)
	}
	s.amount("attempted", "attempted", "", int64(r.Attempted), "calls")
	s.census(r.Census, "", "")
	for _, d := range Dimensions {
		for _, slice := range r.By[d] {
			s.census(slice.Census, "_by_"+string(d), slice.Name)
		}
	}
	for _, slice := range r.Timeline {
		s.census(slice.Census, "_by_time", slice.Name)
	}
	r.waitsCSV(s)
	s.part("completeness", "joined", "", r.Completeness.Joined, r.Attempted)
	for _, lack := range call.Lacks {
		s.part("lacks", string(lack), "", r.Completeness.Lacks[lack], r.Attempted)
	}
	r.costsCSV(s)
	s.Flush()
	return s.Error()
}

func (r *Report) waitsCSV(s csvWriter) {
	for _, a := range r.Pending.Ages {
		s.part("pending", a.Band, "", a.Count, r.Pending.Count)
	}
	for _, by := range confirmers {
		for _, w := range r.Waits {
			s.part("pause_to_confirmation", w.Band, by, *w.by(by), r.confirmed(by))
		}
	}
	for _, p := range r.Reviewers {
		s.amount("reviewers", "signed", p.User, int64(p.Calls), "calls")
		s.part("reviewers", "denied", p.User, p.Denied, p.Calls)
		s.amount("reviewers", "median_time", p.User, p.MedianMillis, millis)
		s.amount("reviewers", "p90_time", p.User, p.P90Millis, millis)
		s.amount("reviewers", "time_at_most", p.User, p.Millis, millis)
	}
}

func (r *Report) costsCSV(s csvWriter) {
	c := r.Costs
	s.usage("usage", "", c.Usage)
	for _, name := range slices.Sorted(maps.Keys(c.ByWorkflow)) {
		s.usage("usage_by_workflow", name, c.ByWorkflow[name])
	}
	for _, k := range c.Charges {
		from := instant(k.Prices.From)
		s.line("prices", "session_hour", strconv.FormatFloat(k.Prices.SessionHour, 'f', -1, 64), "", "", from, "usd")
		s.line("prices", "1000_searches", strconv.FormatFloat(k.Prices.Searches, 'f', -1, 64), "", "", from, "usd")
		s.line("price_sources", k.Prices.Source, "", "", "", from, "")
		s.amount("charged_usage", "active_time", from, k.ActiveMillis, millis)
		s.amount("charged_usage", "web_searches", from, k.WebSearches, "searches")
		s.amount("charges", "runtime", from, k.RuntimeCents, cents)
		s.amount("charges", "web_searches", from, k.SearchCents, cents)
	}
	s.amount("people", "reviewer_time_at_most", "", c.ReviewerMillis, millis)
	s.amount("people", "queue_time", "", c.QueueMillis, millis)
	s.amount("people", "queued", "", int64(c.QueuedCalls), "calls")
}
