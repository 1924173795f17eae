package store

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// linked is the condition of the index calls_by_record, which SQLite uses only if a query repeats it.
const linked = `record <> ''`

const latestOnRecord = `NOT EXISTS (SELECT 1 FROM calls later
	WHERE later.record <> '' AND later.record = calls.record AND (later.at, later.seq) > (calls.at, calls.seq))`

// RecordFilter selects records. An empty field selects all.
type RecordFilter struct {
	Key    string
	Search string // text in the system's name or the id, in any case
}

// Records returns the latest call on each of a page of the selected records, latest first, and
// how many records there are.
func (r Reader) Records(ctx context.Context, f RecordFilter, page Page) ([]*call.Call, int, error) {
	w := where{terms: []string{linked, latestOnRecord}}
	w.add(`record = ?`, f.Key)
	w.add(`replace(named, ?, '') <> named`, strings.ToLower(f.Search))
	return list[call.Call](ctx, r.q, `calls`, w, callOrder, page)
}

// RecordsCalled returns the latest call on each record whose id, or whose system and id with a
// space between, is name in any case.
func (r Reader) RecordsCalled(ctx context.Context, name string) (found []*call.Call, err error) {
	name = searchable(name)
	w := where{terms: []string{linked, latestOnRecord}}
	w.add(`replace(named, ?, '') <> named`, name)
	err = eachDoc(ctx, r.q, `SELECT doc FROM calls WHERE `+w.clause()+` ORDER BY `+latestFirst, w.args, func(c *call.Call) {
		if name == searchable(c.Link.ID) || name == recordName(c) {
			found = append(found, c)
		}
	})
	return found, err
}

// Spelling is a record, with how many calls are on it and how many of those are erased.
type Spelling struct {
	Key           string
	Calls, Erased int
}

// Spellings returns a system's records whose id is id in any case.
func (r Reader) Spellings(ctx context.Context, system, id string) (all []Spelling, err error) {
	const query = `SELECT record, count(*), count(*) FILTER (WHERE erased = 1) FROM calls
		WHERE ` + linked + ` AND uncased = $1 GROUP BY record ORDER BY record`
	err = each(ctx, r.q, query, []any{call.RecordKey(system, strings.ToLower(id))}, func(rows *sql.Rows) error {
		var s Spelling
		err := rows.Scan(&s.Key, &s.Calls, &s.Erased)
		all = append(all, s)
		return err
	})
	return all, err
}

// CallsOn returns a page of the calls on a record, latest first, and how many there are.
func (r Reader) CallsOn(ctx context.Context, key string, page Page) ([]*call.Call, int, error) {
	return list[call.Call](ctx, r.q, `calls`, where{[]string{linked, `record = $1`}, []any{key}}, callOrder, page)
}

// CountCallsOn returns how many calls there are on a record.
func (r Reader) CountCallsOn(ctx context.Context, key string) (n int, err error) {
	err = one(ctx, r.q, `SELECT count(*) FROM calls WHERE `+linked+` AND record = $1`, []any{key}, &n)
	return n, err
}

// LookupsDue returns the calls whose records are due to be looked up, in one session or, for the
// empty one, in all.
func (r Reader) LookupsDue(ctx context.Context, session string, now time.Time) (map[CallKey]bool, error) {
	w := where{[]string{`lookup > 0 AND lookup <= $1`}, []any{now.UnixMicro()}}
	w.add(`session = ?`, session)
	return r.callKeys(ctx, w.clause(), w.args...)
}

// uncasedRecordKey is the same for records whose ids differ only in case.
func uncasedRecordKey(c *call.Call) string {
	if c.Link == nil {
		return ""
	}
	return call.RecordKey(c.Link.System, strings.ToLower(c.Link.ID))
}

// recordName is what a search for c's record looks in.
func recordName(c *call.Call) string {
	if c.RecordKey() == "" {
		return ""
	}
	return searchable(c.Link.System + " " + c.Link.ID)
}
