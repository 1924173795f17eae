package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// Section is a part of the report as people read it, on a page or in a terminal.
type Section struct {
	Key, Title, Note string
	Tables           []Table
}

// Table is a list of rows with the same figures.
type Table struct {
	Title, Note string
	Head        []string // of the names, then of each figure
	Rows        []Row
	Bars        bool // each row's Share is drawn
	Wide        bool // it has too many figures for a narrow page
}

// Heading is the i-th of Head as a page shows it, with a class by its label.
func (t Table) Heading(i int) string { return cmp.Or(call.Class(t.Head[i]).Label(), t.Head[i]) }

// Row is a name, which may be an agent's text, and its figures.
type Row struct {
	Name, Hint string
	Label      string     // what a page shows in place of a Name that is a code; may be empty
	Class      call.Class // if the row is about one
	Figures    []Figure
	Share      float64
	Sum        bool
}

// Figure is a number in words.
type Figure struct {
	Text  string
	Share string     // shown beside Text; may be empty
	Calls *Selection // nil if it is about no calls
	Count int        // of Calls

	Sessions *Sum // nil if no session adds to it
}

// IsZero reports whether the figure counts nothing.
func (f Figure) IsZero() bool { return f.Text == "0" }

func counted(n int, calls *Selection) Figure {
	if n == 0 {
		calls = nil
	}
	return Figure{Text: number(n), Calls: calls, Count: n}
}

// shareRow is a row for n out of total.
func shareRow(name string, n, total int, calls *Selection) Row {
	row := Row{Name: name, Figures: []Figure{counted(n, calls), {}}}
	if total > 0 {
		row.Share, row.Figures[1].Text = float64(n)/float64(total), percent(n, total)+" of "+number(total)
	}
	return row
}

// classRow is the shareRow of a class.
func classRow(c call.Class, n, total int, calls *Selection) Row {
	row := shareRow(string(c), n, total, calls)
	row.Class, row.Label = c, c.Label()
	return row
}

func sumRow(row Row) Row {
	row.Sum = true
	return row
}

// number groups digits in threes.
func number[T int | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// percent never rounds some to none, or most to all.
func percent(n, total int) string {
	text := fmt.Sprintf("%.1f%%", 100*float64(n)/float64(total))
	switch {
	case text == "0.0%" && n > 0:
		return "<0.1%"
	case text == "100.0%" && n < total:
		return ">99.9%"
	}
	return text
}

// duration is prose.Duration, but keeps to hours, in which time is charged and added up.
func duration(millis int64) string {
	if s := millis / 1000; s >= 3600 {
		return fmt.Sprintf("%s h %d min", number(s/3600), s%3600/60)
	}
	return prose.Duration(time.Duration(millis) * time.Millisecond)
}

func dollars(cents int64) string {
	if cents < 0 {
		return "-" + dollars(-cents)
	}
	return fmt.Sprintf("$%s.%02d", number(cents/100), cents%100)
}

// Price shows dollars with as many decimals as they have, and at least two.
func Price(usd float64) string {
	if usd == math.Round(usd*100)/100 {
		return dollars(int64(math.Round(usd * 100)))
	}
	return "$" + strconv.FormatFloat(usd, 'f', -1, 64)
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

// localTime shows a time in the report's zone.
func (r *Report) localTime(t time.Time) string {
	return prose.Time(t, zoneOf(r.Period))
}

// Subject names the report's period, and its workflow if it has one.
func (r *Report) Subject() string {
	if r.Workflow != "" {
		return capital(r.Period.String()) + " in the workflow " + r.Workflow
	}
	return capital(r.Period.String())
}

// Scope says in a sentence what the report is about, and as of when.
func (r *Report) Scope() string {
	return fmt.Sprintf("%s, as of log position %d (%s).", r.Subject(), r.Entries, r.localTime(r.Time))
}
