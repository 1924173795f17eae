package simulator

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// A sortKey orders items by time, in microseconds, and then by arrival.
type sortKey struct{ time, sequence int64 }

// queuedTime sorts an event that has no time yet after all that have one.
const queuedTime = math.MaxInt64 - 1

func (sim *Simulator) sortKeyAt(t time.Time) sortKey {
	sim.sequence++
	if t.IsZero() {
		return sortKey{queuedTime, sim.sequence}
	}
	return sortKey{t.UnixMicro(), sim.sequence}
}

func (p sortKey) key() sortKey { return p }

func (p sortKey) compare(q sortKey) int {
	return cmp.Or(cmp.Compare(p.time, q.time), cmp.Compare(p.sequence, q.sequence))
}

type item interface {
	key() sortKey
	json() []byte
}

// A listing is what a list route pages through, in order of their keys.
type listing[T item] []T

// index returns the number of items before p.
func (l listing[T]) index(p sortKey) int {
	i, _ := slices.BinarySearchFunc(l, p, func(x T, p sortKey) int { return x.key().compare(p) })
	return i
}

func (l *listing[T]) insert(x T) { *l = slices.Insert(*l, l.index(x.key()), x) }

func (l *listing[T]) remove(x T) {
	if i := l.index(x.key()); i < len(*l) && (*l)[i].key() == x.key() {
		*l = slices.Delete(*l, i, i+1)
	}
}

// A cursor holds a sort key and not an index, so items that arrive later do not shift the pages.
type cursor struct {
	past       sortKey // the page starts beyond this key; zero at the start of the list
	descending bool
	backwards  bool // it came as prev_page
	padded     bool // the empty page that the quirk asks for has been served
}

func (c cursor) atStart() bool { return c.past == sortKey{} }

const cursorFormat = "%d %d %t %t %t"

func (c cursor) String() string {
	text := fmt.Appendf(nil, cursorFormat, c.past.time, c.past.sequence, c.descending, c.backwards, c.padded)
	return base64.RawURLEncoding.EncodeToString(text)
}

func parseCursor(page string) (c cursor, err error) {
	text, err := base64.RawURLEncoding.DecodeString(page)
	if err == nil {
		_, err = fmt.Sscanf(string(text), cursorFormat, &c.past.time, &c.past.sequence, &c.descending, &c.backwards, &c.padded)
	}
	if err != nil {
		return c, invalid("page: not a cursor of this list")
	}
	return c, nil
}

// paging is how one route pages.
type paging struct {
	limit, maxLimit int
	descending      bool // the default order
	filtered        bool // it takes order and created_at
	bidirectional   bool // it answers prev_page
}

// A pageQuery selects the items after cursor whose time is in [from, to).
type pageQuery struct {
	cursor
	limit    int
	from, to int64
}

func (p paging) parse(query url.Values) (q pageQuery, err error) {
	q = pageQuery{cursor: cursor{descending: p.descending}, limit: p.limit, from: math.MinInt64, to: math.MaxInt64}
	if query.Has("limit") {
		q.limit, err = strconv.Atoi(query.Get("limit"))
		if err != nil || q.limit < 1 || q.limit > p.maxLimit {
			return q, invalid("limit: must be from 1 to %d", p.maxLimit)
		}
	}
	if page := query.Get("page"); page != "" {
		q.cursor, err = parseCursor(page)
		if err != nil {
			return q, err
		}
	}
	if !p.filtered {
		return q, nil
	}
	if err := q.parseOrder(query); err != nil {
		return q, err
	}
	err = q.parseTimes(query)
	return q, err
}

func (q *pageQuery) parseOrder(query url.Values) error {
	order := query.Get("order")
	descending := order == "desc"
	switch {
	case order == "":
		return nil
	case order != "asc" && order != "desc":
		return invalid("order: must be asc or desc")
	case query.Get("page") != "" && descending != q.descending:
		return invalid("order: differs from the cursor's")
	}
	q.descending = descending
	return nil
}

func (q *pageQuery) parseTimes(query url.Values) error {
	for _, bound := range []string{"gt", "gte", "lt", "lte"} {
		name := "created_at[" + bound + "]"
		if !query.Has(name) {
			continue
		}
		t, err := time.Parse(time.RFC3339, query.Get(name))
		if err != nil {
			return invalid("%s: not an RFC 3339 time", name)
		}
		switch bound {
		case "gt":
			q.from = max(q.from, t.UnixMicro()+1)
		case "gte":
			q.from = max(q.from, t.UnixMicro())
		case "lt":
			q.to = min(q.to, t.UnixMicro())
		case "lte":
			q.to = min(q.to, t.UnixMicro()+1)
		}
	}
	if !q.atStart() && (q.past.time < q.from || q.past.time >= q.to) {
		return invalid("created_at: excludes the cursor")
	}
	return nil
}

// scan returns up to q.limit kept items as it meets them, and whether more follow.
func (l listing[T]) scan(q pageQuery, keep func(T) bool) (found []T, more bool) {
	low, high := l.index(sortKey{time: q.from}), l.index(sortKey{time: q.to})
	down := q.descending != q.backwards
	if !q.atStart() {
		if down {
			high = l.index(q.past)
		} else {
			low = l.index(sortKey{q.past.time, q.past.sequence + 1})
		}
	}
	for n := range high - low {
		x := l[low+n]
		if down {
			x = l[high-1-n]
		}
		if keep != nil && !keep(x) {
			continue
		}
		if len(found) == q.limit {
			return found, true
		}
		found = append(found, x)
	}
	return found, false
}

// selectPage returns a page's items in order, and the cursors of the pages beside it, if there are any.
func (l listing[T]) selectPage(q pageQuery, keep func(T) bool) (found []T, next, previous string) {
	found, more := l.scan(q, keep)
	if len(found) == 0 {
		return nil, "", ""
	}
	hasNext, hasPrevious := more, !q.atStart()
	if q.backwards {
		slices.Reverse(found)
		hasNext, hasPrevious = hasPrevious, hasNext
	}
	if hasNext {
		next = cursor{past: found[len(found)-1].key(), descending: q.descending}.String()
	}
	if hasPrevious {
		previous = cursor{past: found[0].key(), descending: q.descending, backwards: true}.String()
	}
	return found, next, previous
}

// page answers a list request. A nil keep keeps everything.
func (l listing[T]) page(query url.Values, p paging, quirks Quirks, keep func(T) bool) ([]byte, error) {
	q, err := p.parse(query)
	if err != nil {
		return nil, err
	}
	if quirks.PageSize > 0 {
		q.limit = min(q.limit, quirks.PageSize)
	}
	var found []T
	var next, previous string
	if quirks.EmptyPages && !q.padded && !q.backwards {
		q.padded = true
		next = q.String()
	} else {
		found, next, previous = l.selectPage(q, keep)
	}
	bodies := make([][]byte, len(found))
	for i, x := range found {
		bodies[i] = x.json()
	}
	f := dataField(bodies).textOrNull("next_page", next)
	if p.bidirectional {
		f = f.textOrNull("prev_page", previous)
	}
	return f.object(), nil
}

func dataField(items [][]byte) fields {
	return slices.Concat([]byte(`,"data":[`), bytes.Join(items, []byte{','}), []byte{']'})
}

// inFilter reports whether a repeated query parameter, if given, lists value.
func inFilter(filter []string, value string) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}
