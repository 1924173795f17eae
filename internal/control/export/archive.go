package export

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// archive writes a zip, and lists its files. After its first failure it does nothing.
type archive struct {
	zip    *zip.Writer
	time   time.Time
	files  []packfile.File
	names  map[string]bool
	spools []*table
	err    error
}

func newArchive(w io.Writer, at time.Time) *archive {
	a := &archive{zip: zip.NewWriter(w), time: at, names: map[string]bool{}}
	compressor, _ := flate.NewWriter(nil, 3) // the level is a valid one
	a.zip.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		compressor.Reset(w)
		return compressor, nil
	})
	return a
}

func (a *archive) fail(err error) { a.err = cmp.Or(a.err, err) }

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func (a *archive) stream(name string, write func(io.Writer) error) {
	if a.err != nil {
		return
	}
	w, err := a.zip.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: a.time})
	if err != nil {
		a.fail(err)
		return
	}
	var size counter
	digest := sha256.New()
	a.fail(write(io.MultiWriter(w, digest, &size)))
	a.files = append(a.files, packfile.File{Digest: hex.EncodeToString(digest.Sum(nil)), Size: int64(size), Name: name})
	a.names[name] = true
}

func (a *archive) add(name string, content []byte) {
	if len(content) > packfile.MaxFile {
		a.fail(fmt.Errorf("%s would have %d MiB, and a pack's files may have %d", name, len(content)>>20, packfile.MaxFile>>20))
	}
	a.stream(name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func (a *archive) close() error { return cmp.Or(a.err, a.zip.Close()) }

// table holds rows in a temporary file, since a zip takes one file at a time.
type table struct {
	file *os.File
	csv  *csv.Writer
}

func (a *archive) spool() *table {
	f, err := os.CreateTemp("", "holdpoint-export-")
	if err != nil {
		a.fail(err)
		return &table{csv: csv.NewWriter(io.Discard)}
	}
	_ = os.Remove(f.Name()) // so that a kill leaves nothing behind, where the system allows it
	a.spools = append(a.spools, &table{f, csv.NewWriter(f)})
	return a.spools[len(a.spools)-1]
}

// maxCell is well within what a spreadsheet shows, in characters. maxValue is the same for one of a record's values.
const (
	maxCell  = 8000
	maxValue = 4000
)

func (t *table) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = visible.Cell(shorten(cell, maxCell))
	}
	_ = t.csv.Write(cells) // Error reports it
}

// table adds a CSV file with the rows of the given spools.
func (a *archive) table(name string, columns []string, spools ...*table) {
	a.stream(name, func(w io.Writer) error {
		if _, err := io.WriteString(w, packfile.ByteOrderMark); err != nil {
			return err
		}
		err := csv.NewWriter(w).WriteAll([][]string{columns})
		for _, t := range spools {
			t.csv.Flush()
			_, failed := io.Copy(w, io.NewSectionReader(t.file, 0, 1<<62))
			err = cmp.Or(err, t.csv.Error(), failed)
		}
		return err
	})
}

func (a *archive) discard() {
	for _, t := range a.spools {
		t.file.Close()
		os.Remove(t.file.Name())
	}
}

// shorten is cut for any text. It masks first, so that the cut leaves no part of a credential.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return cut(secret.Mask(text), limit)
}

// cut takes so many characters of a text that is masked already, as an item's is, and marks the cut.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if start, more := prose.Start(text, limit); more {
		return start + "… (shortened)"
	}
	return text
}
