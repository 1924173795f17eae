package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
)

// Cursor is a reader's place in a list: the last item that it was given. The zero value is the
// start, and each read moves it on. Unlike an offset, it is not shifted by items that come or go.
type Cursor struct {
	Rank int64  `json:"r,omitzero"`
	Seq  int64  `json:"s,omitzero"` // an entry of the log, so 0 only at the start
	ID   string `json:"i,omitzero"`
	More bool   `json:"-"` // the last read left items after this place
}

// order is how a list is sorted. A cursor needs values that stay as they are, so it goes by the
// integers rank and seq, and then by id.
type order struct {
	byOffset   string
	rank, seq  string
	descending bool
}

const latestFirst = `at DESC, seq DESC`

const firstEntry = `(SELECT min(seq) FROM entries WHERE entries.session = sessions.session)`

var (
	callOrder      = order{latestFirst, `at`, `seq`, true}
	queueOrder     = order{`urgency, seq`, `urgency`, `seq`, false}
	sessionOrder   = order{`heard DESC, session`, `merged`, firstEntry, true}
	exceptionOrder = order{`open DESC, opened DESC, id`, `opened`, `opened`, true}
)

// listAfterCursor reads the page after page.Cursor, and moves that on.
func listAfterCursor[T any](ctx context.Context, q queryer, table string, w where, o order, page Page) (items []*T, err error) {
	cursor, limit := page.Cursor, cmp.Or(page.Limit, defaultLimit)
	beyond, direction := `>`, ``
	if o.descending {
		beyond, direction = `<`, ` DESC`
	}
	key, condition, args := o.rank+`, `+o.seq+`, id`, w.clause(), w.args
	if cursor.Seq != 0 {
		args = append(args, cursor.Rank, cursor.Seq, cursor.ID)
		condition += fmt.Sprintf(` AND (%s) %s ($%d, $%d, $%d)`, key, beyond, len(args)-2, len(args)-1, len(args))
	}
	const format = `SELECT %s, doc FROM %s WHERE %s ORDER BY %s LIMIT %d`
	sorted := fmt.Sprintf(`1%s, 2%[1]s, 3%[1]s`, direction)
	if o == callOrder { // it has no ties, and its indexes lack the id
		sorted = latestFirst
	}
	query := fmt.Sprintf(format, key, table, condition, sorted, limit+1)
	cursor.More = false
	err = each(ctx, q, query, args, func(rows *sql.Rows) error {
		cursor.More = len(items) == limit
		if cursor.More {
			return nil
		}
		var raw sql.RawBytes
		if err := rows.Scan(&cursor.Rank, &cursor.Seq, &cursor.ID, &raw); err != nil {
			return err
		}
		items = append(items, new(T))
		return json.Unmarshal(raw, items[len(items)-1])
	})
	return items, err
}

// Page selects part of a list. A Limit of 0 means 100.
type Page struct {
	Offset, Limit int
	Cursor        *Cursor // in place of Offset; sessions and exceptions then come in the order of their first entries
	Uncounted     bool    // the reader has no use for the total, which may then be 0
}

const defaultLimit = 100

func (p Page) limit() int {
	if p.Limit <= 0 {
		return defaultLimit
	}
	return p.Limit
}

func (p Page) clause() string {
	return ` LIMIT ` + strconv.Itoa(p.limit()) + ` OFFSET ` + strconv.Itoa(max(p.Offset, 0))
}

// list returns a page of the rows that w selects, and how many there are in all.
func list[T any](ctx context.Context, q queryer, table string, w where, o order, page Page) (items []*T, total int, err error) {
	from := ` FROM ` + table + ` WHERE ` + w.clause()
	if !page.Uncounted {
		if err := one(ctx, q, `SELECT count(*)`+from, w.args, &total); err != nil {
			return nil, 0, err
		}
	}
	switch {
	case page.Cursor != nil:
		items, err = listAfterCursor[T](ctx, q, table, w, o, page)
	case page.Offset > 0 && table == `calls` && o == callOrder: // or else SQLite would read and sort the calls that it skips
		keys := `SELECT at, seq` + from + ` ORDER BY ` + latestFirst + page.clause()
		items, err = docs[T](ctx, q, `SELECT doc FROM calls WHERE (at, seq) IN (`+keys+`) ORDER BY `+latestFirst, w.args...)
	default:
		items, err = docs[T](ctx, q, `SELECT doc`+from+` ORDER BY `+o.byOffset+page.clause(), w.args...)
	}
	return items, total, err
}
