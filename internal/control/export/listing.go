package export

import (
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// listSize is about how much text of calls goes on one page, in bytes. A call counts as callSize, and each
// of its record's fields as fieldSize and its text.
const (
	listSize  = 4 << 20
	callSize  = 2 << 10
	fieldSize = 100
)

// listedCall is a call as the report and calls.csv tell it.
type listedCall struct {
	dossier.Summary
	callEvent
	Call *call.Call
	attribution
}

// attribution is who started a call's session.
type attribution struct {
	Application, StartedBy string
	Basis                  call.Basis
}

func attributionOf(s *call.Session) attribution {
	d := dossier.SessionOf(s)
	return attribution{d.Application, sheet.Shorten(d.StartedBy, maxInput), d.StartedByBasis}
}

// Notable reports whether a call is listed however many the pack has: someone signed it, or it is on a record.
func (c listedCall) Notable() bool {
	return c.Record != nil || len(c.Call.Signers()) > 0 || len(c.Call.Notes) > 0
}

// Confirmed is when the platform processed the confirmation that settled the call. It is zero if that is not known.
func (c listedCall) Confirmed() time.Time {
	if first := c.Call.EffectiveConfirmation(); first != nil {
		return first.At
	}
	return time.Time{}
}

// Result is the first of the call's results, or nil.
func (c listedCall) Result() *call.Result {
	if len(c.Call.Results) == 0 {
		return nil
	}
	return &c.Call.Results[0]
}

func (c listedCall) size() int {
	size := callSize
	if c.Record != nil {
		for _, f := range c.Record.Fields {
			size += fieldSize + len(f.Name) + min(len(f.Current.Text), maxValue) + min(len(f.Proposed), maxValue)
		}
	}
	return size
}

// listing gathers the calls that the report tells one by one. The notable ones that do not fit in
// it go on further pages.
type listing struct {
	All, Notable int
	Calls        []listedCall // those in the report itself
	Pages        []string

	size int          // of all that is on the page being filled
	full bool         // the report takes no more
	next []listedCall // the page being filled, once it is full
}

// Whole reports whether every call is listed, and not only the notable ones.
func (l listing) Whole() bool { return l.All <= maxListed }

func (x *exporter) list(c listedCall) {
	l := &x.overview.Listing
	l.All++
	if l.All == maxListed+1 {
		l.Calls = slices.DeleteFunc(l.Calls, func(c listedCall) bool { return !c.Notable() })
	}
	if c.Notable() {
		l.Notable++
		l.size += c.size()
	} else if !l.Whole() {
		return
	}
	if l.full && c.Notable() {
		l.next = append(l.next, c)
	} else {
		l.Calls = append(l.Calls, c)
	}
	if l.size > listSize {
		x.endCallPage()
	}
}

// endCallPage writes the further page that is being filled, if there is one.
func (x *exporter) endCallPage() {
	l := &x.overview.Listing
	if len(l.next) > 0 {
		name := fmt.Sprintf("%s%06d.html", packfile.CallPages, len(l.Pages)+1)
		x.render(name, "calls.html", map[string]any{"Query": x.Query, "Calls": inTimeOrder(l.next)})
		l.Pages = append(l.Pages, name)
	}
	l.size, l.full, l.next = 0, true, nil
}

func inTimeOrder(calls []listedCall) []listedCall {
	slices.SortStableFunc(calls, func(a, b listedCall) int { return a.Call.When().Compare(b.Call.When()) })
	return calls
}
