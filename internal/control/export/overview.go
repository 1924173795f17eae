package export

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/view/report"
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
	downtime    report.DowntimeFold
}

type policyVersion struct {
	service.Policy
	File        string
	From, Until time.Time
}

type configuration struct {
	call.Config
	Calls   int
	HasFile bool // false if all those calls are erased
}

type pageLink struct{ Name, First, Last string }

func (o *overview) addTime(t time.Time) {
	if o.first.IsZero() || t.Before(o.first) {
		o.first = t
	}
	o.last = clock.Later(o.last, t)
}

func (o *overview) addSession(s *call.Session, missesHistory bool) {
	if s.MergedInto == "" && (s.Behind || missesHistory) {
		o.Behind++
	}
	if s.Lost != "" || s.ThreadsLost {
		o.Lost++
	}
}

func (o *overview) addCall(c *call.Call) {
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
		o.Configurations[c.Config.Hash].HasFile = true
	}
	if c.Imported {
		o.Imported++
	}
}

func (o *overview) addException(x *call.Exception) {
	if x.Open() {
		o.OpenExceptions++
	}
	o.AllExceptions++
	if o.AllExceptions <= maxListed {
		o.Exceptions = append(o.Exceptions, x)
	}
}

func (o *overview) addServiceEntry(e evidence.Entry) {
	_ = o.downtime.Next(e) // the store's fold has read it
	if e.Kind != service.KindPolicy {
		return
	}
	if n := len(o.Policies); n > 0 {
		o.Policies[n-1].Until = e.Time
	}
	policy := fold.Read[service.Policy](e.Data)
	o.Policies = append(o.Policies, policyVersion{Policy: policy, File: packfile.PolicyFile(e.Seq), From: e.Time})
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
		"HowCountsDiffer": report.HowCountsDiffer,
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
	"short":      func(text string) string { return visible.Text(sheet.Shorten(text, maxInput)) },
	"value":      func(text string) string { return visible.Text(sheet.Shorten(text, maxValue)) },
	"keptSigner": call.Signer.Words,
	"percent":    func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
}).ParseFS(templateFiles, "templates/*.html"))

func when(t time.Time) string {
	if t.IsZero() {
		return "time not known"
	}
	return prose.UTC(t)
}

func (x *exporter) render(name, template string, data any) {
	var html bytes.Buffer
	x.archive.fail(templates.ExecuteTemplate(&html, template, data))
	x.archive.add(name, html.Bytes())
}
