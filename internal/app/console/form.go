package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

// maxForm holds the longest reason, message and password in their longest encoding.
const maxForm = 128 << 10

// upload is the file of a form. Only a policy is uploaded.
type upload struct {
	name    string
	content []byte
}

func (v *visit) parseForm() (err error) {
	tooLarge := problem{http.StatusRequestEntityTooLarge, "Form too large", "Nothing was done. Go back and shorten what you typed."}
	if v.Pattern == "POST /policy" {
		tooLarge.Text = "Nothing was done. A policy can have at most 1 MiB."
		err = v.parseUpload("policy", yamltree.MaxBytes+4<<10)
	} else {
		v.Body = http.MaxBytesReader(v.w, v.Body, maxForm)
		err = v.ParseForm()
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge
	}
	if err != nil {
		return problem{http.StatusBadRequest, "Request not understood", "The address or the form is malformed, so nothing was done."}
	}
	return nil
}

func (v *visit) parseUpload(field string, limit int64) error {
	v.Body = http.MaxBytesReader(v.w, v.Body, limit)
	f, header, err := v.FormFile(field)
	if errors.Is(err, http.ErrMissingFile) || errors.Is(err, http.ErrNotMultipart) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	v.upload.name, _ = prose.Start(header.Filename, maxPreview)
	v.upload.content, err = io.ReadAll(f)
	return err
}

// typed returns a field of the form or the query.
func (v *visit) typed(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.Form.Get(name), "\r\n", "\n"))
}

// period returns the period in the fields from, to and zone. The default zone is the visitor's.
func (v *visit) period() (period.Period, error) { return v.periodIn("from", "to") }

func (v *visit) periodIn(from, to string) (period.Period, error) {
	p, err := period.Parse(v.typed(from), v.typed(to), cmp.Or(v.typed("zone"), v.zone().String()))
	if err != nil {
		return p, problem{http.StatusBadRequest, "Period not understood", "The period cannot be used: " + err.Error() + "."}
	}
	return p, nil
}

// monthFields fills in the fields of a period with one whole month.
func monthFields(year int, month time.Month, zone *time.Location) url.Values {
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	last := first.AddDate(0, 1, -1)
	return url.Values{"from": {first.Format(time.DateOnly)}, "to": {last.Format(time.DateOnly)}, "zone": {zone.String()}}
}

// query returns the report's query in the fields from, to, zone, workflow and at.
func (v *visit) query() (q report.Query, err error) {
	q.Period, err = v.period()
	if err != nil {
		return q, err
	}
	q.Workflow = v.typed("workflow")
	if v.typed("at") == "" {
		return q, nil
	}
	q.At, err = strconv.ParseInt(v.typed("at"), 10, 64)
	if err != nil || q.At < 1 {
		return q, problem{http.StatusBadRequest, "Position not understood", "A log position is a whole number from 1 up."}
	}
	return q, nil
}

// selection is query, with the terms in the fields named only.
func (v *visit) selection() (s report.Selection, err error) {
	s.Query, err = v.query()
	if err != nil {
		return s, err
	}
	s.Terms, err = report.ParseTerms(v.Form["only"])
	if err != nil {
		return s, badFilter(err)
	}
	return s, nil
}

// mistakeIn returns what is wrong with a page's filter, which is then shown again. It is empty for
// any other error, and for a download, which has no form.
func (v *visit) mistakeIn(err error) string {
	if p, ok := errors.AsType[problem](err); ok && p.Status == http.StatusBadRequest && v.download == nil {
		return p.Text
	}
	return ""
}

func badFilter(cause error) error {
	return problem{http.StatusBadRequest, "Filter not understood", "The list cannot be shown: " + cause.Error() + "."}
}

// explainPosition gives a position that the log has not reached its own page.
func explainPosition(err error) error {
	if none, ok := errors.AsType[*store.NoPosition](err); ok {
		text := fmt.Sprintf("The log has %d entries, so it has no position %d.", none.Size, none.Asked)
		return problem{http.StatusBadRequest, "No such position", text}
	}
	return err
}

// lines returns the lines of a field that have something on them.
func (v *visit) lines(name string) (lines []string) {
	for line := range strings.Lines(v.typed(name)) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// entry returns the entry that the address names. Anything else is entry 0, which holds no document.
func (v *visit) entry() int64 {
	seq, _ := strconv.ParseInt(v.PathValue("entry"), 10, 64)
	return seq
}
