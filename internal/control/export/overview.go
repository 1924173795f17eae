package export

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// maxListed is the most exceptions that the report lists, and the most calls unless they are notable. The tables have all.
const maxListed = 500

// overview gathers what the report says beyond the counts.
type overview struct {
	Listing        listing
	Exceptions     []*call.Exception
	Imported       int
	AllExceptions  int
	OpenExceptions int
	Behind, Lost   int // sessions

	Policies       []policyVersion
	Judged         map[string]int // calls, by policy version
	Configurations map[string]*configuration
	Pages          []pageLink

	first, last time.Time // of the sessions' entries
	watched     time.Time // the first start
	lapses      []lapse
	outage      time.Time // since when the platform is out of reach
	observing   time.Time
}

type policyVersion struct {
	service.Policy
	File        string
	From, Until time.Time
}

type configuration struct {
	call.Config
	Calls int
	Held  bool // the pack has its file, which it lacks if all those calls are erased
}

type pageLink struct{ Name, First, Last string }

// lapse is a time in which Holdpoint did not answer calls.
type lapse struct {
	what        string
	from, until time.Time
}

func (o *overview) spans(t time.Time) {
	if o.first.IsZero() || t.Before(o.first) {
		o.first = t
	}
	if t.After(o.last) {
		o.last = t
	}
}

func (o *overview) session(s *call.Session, calls []*call.Call) {
	if s.MergedInto == "" && (s.Behind || slices.ContainsFunc(calls, (*call.Call).MissingFromHistory)) {
		o.Behind++
	}
	if s.Lost != "" || s.ThreadsLost {
		o.Lost++
	}
}

func (o *overview) call(c *call.Call) {
	if o.Judged == nil {
		o.Judged, o.Configurations = map[string]int{}, map[string]*configuration{}
	}
	if c.Verdict != nil {
		o.Judged[c.Verdict.Policy]++
	}
	if o.Configurations[c.Config.Hash] == nil {
		o.Configurations[c.Config.Hash] = &configuration{Config: c.Config}
	}
	o.Configurations[c.Config.Hash].Calls++
	if c.Erased == nil {
		o.Configurations[c.Config.Hash].Held = true
	}
	if c.Imported {
		o.Imported++
	}
}

func (o *overview) exception(x *call.Exception) {
	if x.Open() {
		o.OpenExceptions++
	}
	if o.AllExceptions++; o.AllExceptions <= maxListed {
		o.Exceptions = append(o.Exceptions, x)
	}
}

// The kinds of lapse.
const (
	notRunning  = "Holdpoint was not running"
	unreachable = "The platform could not be reached"
	observing   = "Holdpoint only observed, and answered nothing,"
)

func (o *overview) service(e evidence.Entry, p period.Period) {
	switch e.Kind { // the store's fold has read each
	case service.KindPolicy:
		if n := len(o.Policies); n > 0 {
			o.Policies[n-1].Until = e.Time
		}
		_ = fold.With(e, func(p service.Policy) {
			o.Policies = append(o.Policies, policyVersion{Policy: p, File: packfile.PolicyFile(e.Seq), From: e.Time})
		})
	case service.KindStart:
		o.watched = cmp.Or(o.watched, e.Time)
		_ = fold.With(e, func(start service.Start) {
			o.lapsed(p, notRunning, start.DownSince, e.Time)
			o.toggle(p, observing, &o.observing, start.Observing, e.Time)
		})
	case service.KindRestore:
		_ = fold.With(e, func(r evidence.Restore) {
			if !r.Move {
				o.lapsed(p, "A restore from a backup lost what was recorded", r.Taken, e.Time)
			}
		})
	case service.KindOutage:
		_ = fold.With(e, func(outage service.Outage) { o.toggle(p, unreachable, &o.outage, outage.Cause != "", e.Time) })
	}
}

func (o *overview) toggle(p period.Period, what string, since *time.Time, on bool, now time.Time) {
	if on {
		*since = cmp.Or(*since, now)
		return
	}
	o.lapsed(p, what, *since, now)
	*since = time.Time{}
}

// lapsed notes a lapse that overlaps the period or, failing that, the sessions.
func (o *overview) lapsed(p period.Period, what string, from, until time.Time) {
	if !from.IsZero() && until.After(cmp.Or(p.From, o.first)) && from.Before(cmp.Or(p.Until, o.last, until)) {
		o.lapses = append(o.lapses, lapse{what, from, until})
	}
}

// blindSpots says what this pack does not show, and then what none does.
func (x *exporter) blindSpots() (spots []string) {
	o, p, made := &x.overview, x.Query.Period, x.checkpoint.Time
	say := func(when bool, format string, args ...any) {
		if when {
			spots = append(spots, fmt.Sprintf(format, args...))
		}
	}
	early := x.Query.Early(made)
	say(early != "", "%s", early)
	say(o.watched.IsZero(), "Holdpoint had never watched the platform.")
	say(o.watched.After(p.From), "Holdpoint began to watch on %s. It gated no earlier call, and has only those that it read from history or a file afterwards.", when(o.watched))
	for _, erasure := range x.Erasures {
		say(true, "%s", erasure)
	}
	say(o.Behind > 0, "The counts are provisional: history had yet to be read in full for %d of the sessions.", o.Behind)
	say(o.Lost > 0, "The platform no longer gave the whole history of %d of the sessions.", o.Lost)
	say(o.Imported > 0, "%d of the calls were imported from files. Holdpoint did not see them happen, and did not gate them.", o.Imported)
	say(o.OpenExceptions > 0, "%d of the exceptions had no disposition.", o.OpenExceptions)
	o.toggle(p, observing, &o.observing, false, made)
	o.toggle(p, unreachable, &o.outage, false, made)
	for _, l := range o.lapses[:min(len(o.lapses), 20)] {
		say(true, "%s from %s until %s.", l.what, when(l.from), when(l.until))
	}
	say(len(o.lapses) > 20, "There were %d more such times. The service's timeline has each.", len(o.lapses)-20)
	return slices.Concat(spots, x.Query.Limits(), []string{
		"A call that the platform allowed unasked was recorded, not gated. An accepted confirmation does not prove that a call ran or that a record changed.",
		"A session that was deleted from the platform before Holdpoint read it left no trace.",
		"A signature by password or by an identity provider rests on Holdpoint's record of the check. Only one by passkey can be checked against its signer's own key.",
		"Whoever holds the log's key can rebuild the log and make a pack of it. Only a checkpoint that was held elsewhere exposes that, and only up to where it was taken.",
	})
}

const readMe = `This is a Holdpoint inspection pack of %s.

To read it, open report.html in a browser. To search it, open calls.csv,
signatures.csv or exceptions.csv in a spreadsheet. blind-spots.txt says what
it does not show.

To check it, with no server and no network:

    holdpoint verify PACK.zip --key KEY --checkpoint FILE

Take the key, and any checkpoints, from someone other than whoever gave you
the pack. Check the zip before you open its files in programs that may save
them again.

The pack has what agents and people wrote, exactly as it was received. That
can include confidential text, and secrets of a kind that Holdpoint does not
recognise.
`

func (x *exporter) writeOverview() {
	o, spots := &x.overview, x.blindSpots()
	x.endCallPage()
	o.Listing.Calls = inTimeOrder(o.Listing.Calls)
	checkpoint, err := evidence.OpenCheckpoint(x.checkpoint.Body, x.publicKey)
	x.archive.fail(err)
	x.render(packfile.Report, "report.html", map[string]any{
		"Pack": x.Contents, "Overview": o, "BlindSpots": spots, "Checkpoint": checkpoint, "Key": x.publicKey, "Classes": call.CustomClasses,
	})
	x.archive.add(packfile.BlindSpots, []byte(strings.Join(spots, "\n\n")+"\n"))
	text := fmt.Sprintf(readMe, visible.Line(x.Query.String()))
	if x.IncludesSecrets {
		text += "\n" + x.SecretsNote() + "\n"
	}
	x.archive.add(packfile.ReadMe, []byte(text))
}

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"text": visible.Text, "line": visible.Line, "when": when, "configuration": packfile.ConfigurationFile,
	"short":      func(text string) string { return visible.Text(shorten(text, maxInput)) },
	"value":      func(text string) string { return visible.Text(shorten(text, maxValue)) },
	"keptSigner": call.Signer.Words,
	"percent":    func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
}).ParseFS(templateFiles, "templates/*.html"))

func when(t time.Time) string {
	if t.IsZero() {
		return "time not known"
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}

func (x *exporter) render(name, template string, data any) {
	var html bytes.Buffer
	x.archive.fail(templates.ExecuteTemplate(&html, template, data))
	x.archive.add(name, html.Bytes())
}
