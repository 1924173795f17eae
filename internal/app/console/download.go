package console

import (
	"fmt"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
	"github.com/holdpoint/holdpoint/internal/store"
)

// A list is downloaded by asking for its own page with download=csv. Its handler then runs once for each
// part of the list, and render writes the rows in place of the page. So the file has the page's
// filter, and shows no more than the visitor may read.

// downloadPart is how many rows are read at a time.
const downloadPart = 1000

// lister is a page that is a list. The pages' columns are in download_columns.go.
type lister interface{ list() table }

// table is part of a list as text.
type table struct {
	columns []string
	rows    [][]string
}

// column is a heading, and how a row gives its cell. That is a text, a number, a flag or a time.
type column[Row any] struct {
	name string
	cell func(Row) any
}

func tableOf[Row any](rows []Row, columns ...column[Row]) (t table) {
	t.rows = make([][]string, len(rows))
	for _, c := range columns {
		t.columns = append(t.columns, c.name)
		for i, row := range rows {
			t.rows[i] = append(t.rows[i], cellText(c.cell(row)))
		}
	}
	return t
}

func cellText(value any) string {
	t, isTime := value.(time.Time)
	switch {
	case !isTime:
		return fmt.Sprint(value)
	case t.IsZero():
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// listDownload is the state of one.
type listDownload struct {
	file   *download.File // nil until the first part has been read
	rows   sheet.Writer
	cursor store.Cursor // for the lists that take one, which are then not shifted by new rows
	offset int
	paged  bool // the handler reads the list a part at a time
	more   bool
}

func (d *listDownload) nextPart() store.Page {
	d.paged = true
	return store.Page{Offset: d.offset, Limit: downloadPart, Cursor: &d.cursor, Uncounted: true}
}

// downloadPath is the address of the whole of the list that the visitor is looking at.
func (v *visit) downloadPath() string {
	query := v.URL.Query()
	query.Del("offset")
	query.Set("download", "csv")
	return v.URL.EscapedPath() + "?" + query.Encode()
}

func (c *console) downloadList(v *visit, serve func(*visit) error) (err error) {
	d := &listDownload{more: true}
	v.download = d
	for d.more && err == nil {
		d.more = false
		err = serve(v)
	}
	v.download = nil
	if err == nil || d.file == nil {
		return err
	}
	if v.Context().Err() == nil {
		c.Logger.Error("a list was not downloaded to its end", "page", v.Pattern, "error", err)
	}
	panic(http.ErrAbortHandler) // so that the browser reports a failed download, and keeps no half
}

// writePart is render, for a download.
func (c *console) writePart(v *visit, status int, name string, page any) (err error) {
	l, isList := page.(lister)
	if !isList || status != http.StatusOK {
		return problem{http.StatusBadRequest, "Nothing to download", "This address gives no list. Open it as a page first."}
	}
	d, part := v.download, l.list()
	if d.file == nil {
		name = "holdpoint-" + name + c.Store.Now().Format("-20060102T150405Z") + ".csv"
		d.file = &download.File{ResponseWriter: v.w, Name: name, Type: "text/csv; charset=utf-8"}
		d.rows, err = sheet.Begin(d.file, part.columns)
		if err != nil {
			return err
		}
	}
	for _, row := range part.rows {
		d.rows.Add(row...)
	}
	d.offset += len(part.rows)
	d.more = d.paged && (d.cursor.More || len(part.rows) == downloadPart)
	d.cursor.More = false
	return d.rows.Flush()
}
