// Package download sends files, for the console and the API alike.
package download

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

// File is a file as a response. A reader who stalls loses it.
type File struct {
	http.ResponseWriter
	Name, Type string
	begun      bool
}

func (f *File) Write(p []byte) (int, error) {
	if !f.begun {
		f.begun = true
		f.Header().Set("Content-Type", f.Type)
		f.Header().Set("Content-Disposition", `attachment; filename="`+f.Name+`"`)
	}
	// A host program's writer may take no deadline.
	_ = http.NewResponseController(f.ResponseWriter).SetWriteDeadline(time.Now().Add(time.Minute))
	return f.ResponseWriter.Write(p)
}

// ReportTypes has the media type of each format of a report.
var ReportTypes = map[string]string{
	"text": "text/plain; charset=utf-8", "html": "text/html; charset=utf-8", "csv": "text/csv; charset=utf-8", "json": "application/json",
}

// Report sends a report in one of ReportTypes. If it fails, nothing has been sent.
func Report(w http.ResponseWriter, r *report.Report, format string) error {
	var whole bytes.Buffer
	if err := r.Write(&whole, format); err != nil {
		return err
	}
	file := &File{ResponseWriter: w, Name: fmt.Sprintf("holdpoint-report-%d.%s", r.Entries, format), Type: ReportTypes[format]}
	_, _ = whole.WriteTo(file) // it fails only if the reader has gone
	return nil
}

// PackType is the media type of a pack.
const PackType = "application/zip"

// maxPacks is how many packs are made at once. Each takes a core from the gate.
const maxPacks = 2

// ErrBusy refuses one pack too many.
var ErrBusy = errors.New("other packs are being made. Try again when they are done")

// Packs makes a server's packs.
type Packs struct {
	Store  *store.Store
	making atomic.Int32
}

// Send completes the request's query, and sends its pack while it is being made. If it returns an error, nothing has
// been sent. A later failure is logged and aborts the response, so that no reader keeps half a pack.
func (p *Packs) Send(ctx context.Context, w http.ResponseWriter, request export.Request, log *slog.Logger) (err error) {
	request.Query, err = export.Complete(ctx, p.Store.Reader, request.Query)
	if err != nil {
		return err
	}
	making := p.making.Add(1)
	defer p.making.Add(-1)
	if making > maxPacks {
		return ErrBusy
	}
	name := "holdpoint-" + subject(request.Query) + p.Store.Now().Format("-20060102T150405Z") + ".zip"
	file := &File{ResponseWriter: w, Name: name, Type: PackType}
	err = export.Write(ctx, p.Store, file, request)
	if err == nil || !file.begun {
		return err
	}
	if ctx.Err() == nil {
		log.Error("a pack was not completed", "error", err)
	}
	panic(http.ErrAbortHandler)
}

func subject(q packfile.Query) string {
	switch {
	case q.Record != nil:
		return "record"
	case q.Session != "":
		return "session"
	}
	return "period"
}
