package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// searchStride is how many calls one statement of a search reads, so that none runs for long.
const searchStride = 2000

const latestFirst = `at DESC, seq DESC`

// search reads every call that w selects. It keeps only the page's hits, and counts the rest.
func (r Reader) search(ctx context.Context, w where, text string, page Page) ([]*call.Call, int, error) {
	byID := where{slices.Clone(w.terms), slices.Clone(w.args)}
	byID.add(`(id = ? OR session = ?)`, text)
	if calls, total, err := list[call.Call](ctx, r.q, `calls`, byID, callOrder, page); err != nil || total > 0 {
		return calls, total, err
	}

	found := hits{Page: page}
	if err := r.eachHit(ctx, w, newNeedle(text), found.add); err != nil {
		return nil, 0, err
	}
	found.moveCursor()
	calls := make([]*call.Call, len(found.kept))
	for i, h := range found.kept {
		var err error
		calls[i], err = r.Call(ctx, h.session, h.ID)
		if err != nil {
			return nil, 0, err
		}
	}
	return calls, found.total, nil
}

// eachHit visits, latest first, the calls that w selects and that have n.
func (r Reader) eachHit(ctx context.Context, w where, n needle, visit func(hit)) error {
	const query = `SELECT c.session, c.id, c.at, c.seq, c.tool, (SELECT body FROM entries e WHERE e.seq = c.seq)
		FROM (SELECT session, id, at, seq, tool FROM calls WHERE %s AND (at, seq) < ($%d, $%d) ORDER BY %s LIMIT %d) c ORDER BY %[4]s`
	stride := fmt.Sprintf(query, w.clause(), len(w.args)+1, len(w.args)+2, latestFirst, searchStride)
	last := hit{Cursor: Cursor{Rank: math.MaxInt64}}
	for read := searchStride; read == searchStride; {
		read = 0
		err := each(ctx, r.q, stride, slices.Concat(w.args, []any{last.Rank, last.Seq}), func(rows *sql.Rows) error {
			var tool string
			var event sql.RawBytes
			if err := rows.Scan(&last.session, &last.ID, &last.Rank, &last.Seq, &tool, &event); err != nil {
				return err
			}
			read++
			if shows(tool, n.lower) || n.inInput(event) {
				visit(last)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// needle is the text that a search seeks.
type needle struct {
	lower   string
	escaped []byte // lower, as it stands in a JSON string
	word    bool   // it can match only inside one string, which the event's own bytes then hold too
}

func newNeedle(text string) needle {
	lower := strings.ToLower(text)
	quoted, _ := jsontext.AppendQuote(nil, lower) // it replaces broken UTF-8, and says so
	escaped := quoted[1 : len(quoted)-1]
	numeric := strings.Trim(lower, "0123456789.e+-") == ""
	return needle{lower, escaped, !numeric && !bytes.ContainsAny(escaped, `{}[],:\`)}
}

// shows reports whether text has part, in any case, where a page would show it. If masked text could
// be found, a reader could spell out a credential letter by letter.
func shows(text, part string) bool {
	return strings.Contains(strings.ToLower(text), part) && strings.Contains(searchable(text), part)
}

// searchable is text as a search sees it.
func searchable(text string) string { return strings.ToLower(secret.Mask(text)) }

// inInput reports whether the input in a call's event has n, however its JSON is laid out.
func (n needle) inInput(event []byte) bool {
	spelledOut := !bytes.Contains(event, []byte(`\u`)) && !bytes.Contains(event, []byte(`\/`))
	if n.word && spelledOut && !bytes.Contains(bytes.ToLower(event), n.escaped) {
		return false // which spares most calls the parsing
	}
	attempted := wire.ParseEvent(event).Call
	return attempted != nil && shows(string(rawjson.Canonical(attempted.Input)), string(n.escaped))
}

// hit is a call that a search has found, and its place in callOrder.
type hit struct {
	session string
	Cursor
}

// hits takes all of a search's hits in order, and keeps those of one page.
type hits struct {
	Page
	kept  []hit
	total int
	more  bool // there are some after the page
}

func (all *hits) add(h hit) {
	all.total++
	c := all.Cursor
	beforeCursor := c != nil && c.Seq != 0 && cmp.Or(cmp.Compare(h.Rank, c.Rank), cmp.Compare(h.Seq, c.Seq)) >= 0
	if beforeCursor || all.total <= all.Offset {
		return
	}
	if len(all.kept) < all.limit() {
		all.kept = append(all.kept, h)
	} else {
		all.more = true
	}
}

func (all *hits) moveCursor() {
	if all.Cursor == nil {
		return
	}
	if n := len(all.kept); n > 0 {
		*all.Cursor = all.kept[n-1].Cursor
	}
	all.Cursor.More = all.more
}
