// Package sheet writes CSV that is safe to open in a spreadsheet.
package sheet

import (
	"encoding/csv"
	"io"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// ByteOrderMark begins each table, so that a spreadsheet reads it as UTF-8.
const ByteOrderMark = "\uFEFF"

// MaxCell is well within what a spreadsheet shows, in characters.
const MaxCell = 8000

// Writer writes rows. After its first failure it does nothing, and Flush reports that.
type Writer struct{ csv *csv.Writer }

// NewWriter returns a writer for rows whose heading is written apart.
func NewWriter(w io.Writer) Writer { return Writer{csv.NewWriter(w)} }

// Begin writes the start of a table, and returns a writer for its rows.
func Begin(w io.Writer, columns []string) (Writer, error) {
	rows := NewWriter(w)
	if _, err := io.WriteString(w, ByteOrderMark); err != nil {
		return rows, err
	}
	return rows, rows.csv.WriteAll([][]string{columns})
}

// Add writes a row. Its cells are masked, kept from being formulas, and shortened if they are very long.
func (w Writer) Add(cells ...string) {
	for i, cell := range cells {
		cells[i] = visible.Cell(Shorten(cell, MaxCell))
	}
	_ = w.csv.Write(cells) // Flush reports it
}

// Flush writes what is still buffered.
func (w Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// Shorten is Cut for any text. It masks first, so that the cut leaves no part of a credential.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Cut(secret.Mask(text), limit)
}

// Cut takes so many characters of a text that is masked already, and marks the cut.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if start, more := prose.Start(text, limit); more {
		return start + "… (shortened)"
	}
	return text
}
