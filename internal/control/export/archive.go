package export

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// archive writes a zip, and lists its files. After its first failure it does nothing.
type archive struct {
	zip    *zip.Writer
	time   time.Time
	files  []packfile.File
	names  map[string]bool
	tables []*table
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

// table holds rows until their turn, since a zip takes one file at a time.
type table struct {
	rows spool.Spool
	sheet.Writer
}

func (a *archive) newTable() *table {
	t := &table{}
	t.Writer = sheet.NewWriter(&t.rows)
	a.tables = append(a.tables, t)
	return t
}

// maxValue is how many characters of one of a record's values are shown.
const maxValue = 4000

// table adds a CSV file with the rows of the given tables.
func (a *archive) table(name string, columns []string, tables ...*table) {
	a.stream(name, func(w io.Writer) error {
		_, err := sheet.Begin(w, columns)
		for _, t := range tables {
			unwritten := t.Flush()
			_, failed := io.Copy(w, t.rows.Reader())
			err = cmp.Or(err, unwritten, failed)
		}
		return err
	})
}

func (a *archive) discard() {
	for _, t := range a.tables {
		t.rows.Close()
	}
}
