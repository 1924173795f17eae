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

// Calls with the same ReportDimensions share a dimension key, which is in the column cell. The index
// calls_by_cell keeps them together and in order of time, so counting them for any period reads no row.

// dimensionKey is empty for a call that is not counted.
func dimensionKey(c *call.Call) (string, error) {
	if c.Class == "" {
		return "", nil
	}
	dimensions, err := encode(c.ReportDimensions())
	digest := sha256.Sum256(dimensions)
	return base64.RawURLEncoding.EncodeToString(digest[:15]), err
}

// everyDimensionKey steps through the index from one key to the next, which neither database does unasked.
const everyDimensionKey = `WITH RECURSIVE steps(cell) AS (
		SELECT min(cell) FROM calls WHERE cell > ''
		UNION ALL SELECT (SELECT min(cell) FROM calls WHERE calls.cell > steps.cell) FROM steps WHERE cell IS NOT NULL
	), cells AS (SELECT cell FROM steps WHERE cell IS NOT NULL)`

// dimensions returns, by key, the dimensions that match selects. It decodes one call for each key.
func (r Reader) dimensions(ctx context.Context, match func(call.ReportDimensions) bool) (map[string]call.ReportDimensions, error) {
	all := map[string]call.ReportDimensions{}
	const query = everyDimensionKey + `
		SELECT cell, (SELECT doc FROM calls WHERE calls.cell >= cells.cell ORDER BY calls.cell LIMIT 1) FROM cells`
	return all, each(ctx, r.q, query, nil, func(rows *sql.Rows) error {
		var key string
		var raw sql.RawBytes
		var c call.Call
		if err := rows.Scan(&key, &raw); err != nil {
			return err
		}
		err := json.Unmarshal(raw, &c)
		if d := c.ReportDimensions(); match(d) {
			all[key] = d
		}
		return err
	})
}

// Tally calls add with the number of a workflow's calls that have the same dimensions and lie in the same one of parts.
func (m *AsOf) Tally(ctx context.Context, parts []period.Period, workflow string, add func(d call.ReportDimensions, part, n int)) error {
	byKey, err := m.r.dimensions(ctx, func(d call.ReportDimensions) bool { return verdict.InWorkflow(d.Workflow, workflow) })
	if err != nil {
		return err
	}
	var values []string
	for i, p := range parts {
		from, until := bounds(p)
		values = append(values, fmt.Sprintf(`(%d, %d, %d)`, i, from, until))
	}
	query := everyDimensionKey + `, parts(part, since, until) AS (VALUES ` + strings.Join(values, ", ") + `),
		extents AS MATERIALIZED (SELECT cell,
			(SELECT at FROM calls WHERE calls.cell >= cells.cell ORDER BY calls.cell, at LIMIT 1) AS earliest,
			(SELECT at FROM calls WHERE calls.cell <= cells.cell ORDER BY calls.cell DESC, at DESC LIMIT 1) AS latest FROM cells)
		SELECT cell, part, (SELECT count(*) FROM calls
			WHERE calls.cell = extents.cell AND at >= since AND at < until AND ` + m.unmoved + `)
		FROM extents CROSS JOIN parts WHERE since <= latest AND until > earliest`
	return each(ctx, m.r.q, query, nil, func(rows *sql.Rows) error {
		var key string
		var part, n int
		err := rows.Scan(&key, &part, &n)
		if d, ok := byKey[key]; ok && n > 0 {
			add(d, part, n)
		}
		return err
	})
}
