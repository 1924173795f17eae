package store

import (
	"bytes"
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/wire"
)

// SearchDepth is the number of calls whose inputs one search reads.
const SearchDepth = 5000

const latestCall = `at DESC, seq DESC`

func (r Reader) search(ctx context.Context, w where, text string, page Page) ([]*call.Call, int, error) {
	byID := where{slices.Clone(w.terms), slices.Clone(w.args)}
	byID.add(`(id = ? OR session = ?)`, text)
	if calls, total, err := list[call.Call](ctx, r.q, `calls`, byID, callOrder, page); err != nil || total > 0 {
		return calls, total, err
	}

	text = strings.ToLower(text)
	quoted, _ := jsontext.AppendQuote(nil, text) // it replaces broken UTF-8, and says so
	var found []hit
	query := `SELECT c.session, c.id, c.at, c.seq, c.tool, (SELECT body FROM entries e WHERE e.seq = c.seq) FROM calls c WHERE ` +
		strings.Join(w.terms, ` AND `) + ` ORDER BY ` + latestCall + ` LIMIT ` + strconv.Itoa(SearchDepth)
	err := each(ctx, r.q, query, w.args, func(rows *sql.Rows) error {
		var key hit
		var tool string
		var event sql.RawBytes
		err := rows.Scan(&key.session, &key.ID, &key.Rank, &key.Seq, &tool, &event)
		if strings.Contains(strings.ToLower(tool), text) || inputHas(event, quoted[1:len(quoted)-1]) {
			found = append(found, key)
		}
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	rest := page.cut(found)
	calls := make([]*call.Call, len(rest))
	for i := range calls {
		if calls[i], err = r.Call(ctx, rest[i].session, rest[i].ID); err != nil {
			return nil, 0, err
		}
	}
	return calls, len(found), nil
}

// inputHas reports whether a call's input has text, which is in lower case and escaped as in JSON.
func inputHas(event, text []byte) bool {
	attempted := wire.ParseEvent(event).Call
	return attempted != nil && bytes.Contains(bytes.ToLower(wire.Canonical(attempted.Input)), text)
}
