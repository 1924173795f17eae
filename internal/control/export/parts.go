package export

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
)

// partSize is about how much of the entries goes in one file, and so on one page of the timeline.
const partSize = 2 << 20

// parts writes entries into numbered files, each with the page that tells them in words.
type parts struct {
	x              *exporter
	entries, pages string // what their names begin with
	number         int
	lines          bytes.Buffer
	page           page
}

// page is a part of the timeline.
type page struct {
	Name     string
	Query    packfile.Query
	Sections []section
}

// section is what a page has of one session, or of the service.
type section struct {
	Session, Title string
	Items          []timeline.Item
}

func (x *exporter) newParts(entries, pages string) *parts {
	return &parts{x: x, entries: entries, pages: pages}
}

// How much a page shows of a message or a result, and of anything else, in characters. Escaping
// can make a text 17 times as long, and a page that is too large would make the pack impossible.
const (
	maxMessage = 2000
	maxShown   = 500_000
)

// add puts e in the pack, and returns the page that has its item.
func (p *parts) add(e evidence.Entry, title string, item timeline.Item) (string, error) {
	if err := cmp.Or(p.x.archive.err, p.x.noteSecrets(e)); err != nil {
		return "", err
	}
	line, err := packfile.EncodeEntry(e)
	if err != nil {
		return "", fmt.Errorf("entry %d: %w", e.Seq, err)
	}
	if p.lines.Len()+len(line) > partSize {
		p.flush()
	}
	if p.lines.Len() == 0 {
		p.number++
		p.page = page{Name: fmt.Sprintf("%s%06d.html", p.pages, p.number), Query: p.x.Query}
	}
	p.lines.Write(line)
	p.lines.WriteByte('\n')
	p.x.Entries++

	if n := len(p.page.Sections); n == 0 || p.page.Sections[n-1].Session != e.Session {
		p.page.Sections = append(p.page.Sections, section{Session: e.Session})
	}
	s := &p.page.Sections[len(p.page.Sections)-1]
	item.Text, item.Tool = sheet.Cut(item.Text, maxShown), sheet.Shorten(item.Tool, maxInput)
	s.Title = sheet.Shorten(title, maxInput)
	if item.Kind == timeline.Message || item.Kind == timeline.Result {
		item.Text = sheet.Cut(item.Text, maxMessage)
	}
	if item.Kind != "" {
		s.Items = append(s.Items, item)
	}
	return p.page.Name, nil
}

func (p *parts) flush() {
	if p.lines.Len() == 0 {
		return
	}
	p.x.archive.add(fmt.Sprintf("%s%06d.jsonl", p.entries, p.number), p.lines.Bytes())
	p.x.render(p.page.Name, "timeline.html", p.page)
	sections := p.page.Sections
	p.x.overview.Pages = append(p.x.overview.Pages, pageLink{p.page.Name, sections[0].Session, sections[len(sections)-1].Session})
	p.lines.Reset()
}
