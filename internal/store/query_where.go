package store

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// where builds a condition.
type where struct {
	terms []string
	args  []any
}

// add requires term, in which ? stands for arg. An empty arg requires nothing.
func (w *where) add(term, arg string) {
	if arg != "" {
		w.args = append(w.args, arg)
		w.terms = append(w.terms, strings.ReplaceAll(term, "?", "$"+strconv.Itoa(len(w.args))))
	}
}

// clause joins the terms, for use after WHERE.
func (w *where) clause() string { return strings.Join(w.terms, ` AND `) }

// within requires a call, or a row about one, to be in a period and a workflow.
func (w *where) within(p period.Period, workflow string) {
	if from, until := bounds(p); p.Bounded() {
		w.terms = append(w.terms, fmt.Sprintf(`at >= %d AND at < %d`, from, until))
	}
	w.add(inWorkflow, workflow)
}

// inWorkflow is verdict.InWorkflow, for the column named workflow.
const inWorkflow = `replace('+' || workflow || '+', '+' || ? || '+', '') <> '+' || workflow || '+'`

// bounds returns a period in the terms of a column.
func bounds(p period.Period) (from, until int64) {
	from, until = -math.MaxInt64, math.MaxInt64
	if !p.From.IsZero() {
		from = p.From.UnixMicro()
	}
	if !p.Until.IsZero() {
		until = p.Until.UnixMicro()
	}
	return from, until
}
