package pack

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strconv"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// maxDifferences is how many differing cells are told one by one.
const maxDifferences = 20

// comparison sets the tables of a pack that another revision of the fold wrote beside what this
// one makes of the same entries.
type comparison struct {
	cells      int       // of calls.csv that differ
	told       []string  // the first of them
	exceptions hash.Hash // of the rows that this revision would write
}

func newComparison() *comparison { return &comparison{exceptions: sha256.New()} }

// checkCall checks c's row, and returns what the pack says in the columns that depend on the fold.
func (v *verifier) checkCall(c *call.Call) (class call.Class, configuration string, err error) {
	cells := packfile.CallCells(c)
	if v.comparison == nil {
		return c.Class, c.Config.Hash, v.calls.expect(cells)
	}
	row, err := v.calls.expectExcept(cells, packfile.ClassColumn, packfile.ConfigurationColumn)
	if err != nil {
		return "", "", err
	}
	for _, column := range []int{packfile.ClassColumn, packfile.ConfigurationColumn} {
		if row[column] != cells[column] {
			v.comparison.note(c, packfile.CallColumns[column], row[column], cells[column])
		}
	}
	return call.Class(row[packfile.ClassColumn]), row[packfile.ConfigurationColumn], nil
}

func (p *comparison) note(c *call.Call, column, stated, derived string) {
	p.cells++
	if p.cells <= maxDifferences {
		const words = "The pack gives the call %s (entry %d) the %s %.80q. This release reads it as %q."
		p.told = append(p.told, visible.Line(fmt.Sprintf(words, c.ID, c.Seq, column, stated, derived)))
	}
}

func (v *verifier) checkException(x *call.Exception) error {
	cells := packfile.ExceptionCells(x)
	if v.comparison == nil {
		return v.exceptions.expect(cells)
	}
	for i, cell := range cells {
		cells[i] = visible.Cell(cell)
	}
	fmt.Fprintf(v.comparison.exceptions, "%q", cells)
	return nil
}

// endExceptions checks the rest of exceptions.csv, and words what differs from another revision's tables.
func (v *verifier) endExceptions() error {
	p := v.comparison
	if p == nil {
		return v.exceptions.end()
	}
	v.Differences = p.told
	if p.cells > maxDifferences {
		v.Differences = append(v.Differences, fmt.Sprintf("Further such differences in %s: %d.", packfile.Calls, p.cells-maxDifferences))
	}
	stated, listed, open := sha256.New(), 0, 0
	for {
		row, err := v.exceptions.next()
		if err != nil {
			return err
		}
		if row == nil {
			break
		}
		fmt.Fprintf(stated, "%q", row[:len(packfile.ExceptionColumns)])
		listed++
		if row[packfile.OpenColumn] == strconv.FormatBool(true) {
			open++
		}
	}
	if !slices.Equal(stated.Sum(nil), p.exceptions.Sum(nil)) {
		const words = "The exceptions differ. The pack lists %d, with %d open. This release finds %d, with %d open."
		v.Differences = append(v.Differences, fmt.Sprintf(words, listed, open, v.Exceptions, v.OpenExceptions))
	}
	return nil
}

// Notes returns what a reader of the pack should be told beside its counts, as sentences.
func (r *Result) Notes() (notes []string) {
	if r.IncludesSecrets {
		notes = append(notes, r.SecretsNote())
	}
	if r.Revision == fold.Revision {
		return notes
	}
	written := fmt.Sprintf("Another release wrote the pack: it read entries by revision %d of the rules for classes and exceptions, "+
		"and this one reads them by revision %d.", r.Revision, fold.Revision)
	if len(r.Differences) == 0 {
		return append(notes, written+" Both give the same classes and exceptions.")
	}
	notes = append(notes, written+" They differ as follows. The counts above are this release's, and the pack's own files show the others.")
	for _, difference := range r.Differences {
		notes = append(notes, "  - "+difference)
	}
	return notes
}
