package pack

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// table compares a CSV file with the rows that the entries give.
type table struct {
	*checkedReader
	columns []string
	csv     *csv.Reader
	room    int // bytes that the present row may still take
	rows    int // read so far, the heading included
}

func newTable(f file, columns []string) *table {
	t := &table{checkedReader: f.reader(), columns: columns}
	t.csv = csv.NewReader(t)
	t.csv.ReuseRecord = true
	return t
}

func (t *table) Read(p []byte) (int, error) {
	t.room -= len(p)
	if t.room < 0 {
		return 0, errors.New("it is over 1 MiB long")
	}
	return t.checkedReader.Read(p)
}

// next returns the next row below the heading, or nil at the end.
func (t *table) next() ([]string, error) {
	t.room = packfile.MaxRow
	row, err := t.csv.Read()
	t.rows++
	switch {
	case err == io.EOF && t.rows > 1:
		return nil, nil
	case errors.As(err, new(*BadFile)):
		return nil, err
	case err != nil:
		return nil, t.blame("cannot be read at row %d: %v", t.rows, err)
	case t.rows > 1:
		return row, nil
	}
	row[0] = strings.TrimPrefix(row[0], packfile.ByteOrderMark)
	if len(row) < len(t.columns) || !slices.Equal(row[:len(t.columns)], t.columns) {
		return nil, t.blame("does not begin with the columns %s", strings.Join(t.columns, ", "))
	}
	return t.next()
}

// expect checks that the next row begins with cells, of which the first is an entry.
func (t *table) expect(cells []string) error {
	_, err := t.expectExcept(cells)
	return err
}

// expectExcept is expect for all but some columns. It returns the row, which lasts until the next is read.
func (t *table) expectExcept(cells []string, unchecked ...int) ([]string, error) {
	row, err := t.next()
	if err != nil {
		return nil, err
	}
	if row == nil {
		return nil, t.blame("lacks a row for entry %s", cells[0])
	}
	for i, want := range cells {
		if row[i] != want && row[i] != visible.Cell(want) && !slices.Contains(unchecked, i) {
			return nil, t.blame("gives row %d the %s %.80q, and the entries give %.80q", t.rows, t.columns[i], row[i], want)
		}
	}
	return row, nil
}

// end checks that no row is left.
func (t *table) end() error {
	row, err := t.next()
	if row != nil {
		return t.blame("has a row %d, which the entries do not give", t.rows)
	}
	return err
}
