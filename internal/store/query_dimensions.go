package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Calls with the same traits share a cell. The index calls_by_cell keeps a cell's calls together
// and in order of time, so counting them for any period reads no row.

// cellOf is empty for a call that is not counted.
func cellOf(c *call.Call) (string, error) {
	if c.Class == "" {
		return "", nil
	}
	traits, err := encode(c.ReportDimensions())
	digest := sha256.Sum256(traits)
	return base64.RawURLEncoding.EncodeToString(digest[:15]), err
}

// everyCell steps through the index from one cell to the next, which neither database does unasked.
const everyCell = `WITH RECURSIVE steps(cell) AS (
		SELECT min(cell) FROM calls WHERE cell > ''
		UNION ALL SELECT (SELECT min(cell) FROM calls WHERE calls.cell > steps.cell) FROM steps WHERE cell IS NOT NULL
	), cells AS (SELECT cell FROM steps WHERE cell IS NOT NULL)`

// cells returns the traits of each cell that match selects, as one of its calls shows them.
func (r Reader) cells(ctx context.Context, match func(call.ReportDimensions) bool) (map[string]call.ReportDimensions, error) {
	all := map[string]call.ReportDimensions{}
	const query = everyCell + ` SELECT cell, (SELECT doc FROM calls WHERE calls.cell >= cells.cell ORDER BY calls.cell LIMIT 1) FROM cells`
	return all, each(ctx, r.q, query, nil, func(rows *sql.Rows) error {
		var cell string
		var raw sql.RawBytes
		var c call.Call
		if err := rows.Scan(&cell, &raw); err != nil {
			return err
		}
		err := json.Unmarshal(raw, &c)
		if t := c.ReportDimensions(); match(t) {
			all[cell] = t
		}
		return err
	})
}

// Tally calls add with the number of a workflow's calls that have the same traits and lie in the same one of parts.
func (m *AsOf) Tally(ctx context.Context, parts []period.Period, workflow string, add func(t call.ReportDimensions, part, n int)) error {
	cells, err := m.r.cells(ctx, func(t call.ReportDimensions) bool { return verdict.InWorkflow(t.Workflow, workflow) })
	if err != nil {
		return err
	}
	var values []string
	for i, p := range parts {
		from, until := bounds(p)
		values = append(values, fmt.Sprintf(`(%d, %d, %d)`, i, from, until))
	}
	query := everyCell + `, parts(part, since, until) AS (VALUES ` + strings.Join(values, ", ") + `),
		extents AS MATERIALIZED (SELECT cell,
			(SELECT at FROM calls WHERE calls.cell >= cells.cell ORDER BY calls.cell, at LIMIT 1) AS earliest,
			(SELECT at FROM calls WHERE calls.cell <= cells.cell ORDER BY calls.cell DESC, at DESC LIMIT 1) AS latest FROM cells)
		SELECT cell, part, (SELECT count(*) FROM calls WHERE calls.cell = extents.cell AND at >= since AND at < until AND ` + m.still() + `)
		FROM extents CROSS JOIN parts WHERE since <= latest AND until > earliest`
	return each(ctx, m.r.q, query, nil, func(rows *sql.Rows) error {
		var cell string
		var part, n int
		err := rows.Scan(&cell, &part, &n)
		if t, ok := cells[cell]; ok && n > 0 {
			add(t, part, n)
		}
		return err
	})
}
