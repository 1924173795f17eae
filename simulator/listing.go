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

// A place orders items by time, in microseconds, and then by arrival.
type place struct{ time, sequence int64 }

// queuedTime sorts an event that has no time yet after all that have one.
const queuedTime = math.MaxInt64 - 1

func (sim *Simulator) placeAt(t time.Time) place {
	sim.sequence++
	if t.IsZero() {
		return place{queuedTime, sim.sequence}
	}
	return place{t.UnixMicro(), sim.sequence}
}

func (p place) position() place { return p }

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.time, q.time), cmp.Compare(p.sequence, q.sequence))
}

type item interface {
	position() place
	json() []byte
}

// A listing is what a list route pages through, in order of place.
type listing[T item] []T

// index returns the number of items before p.
func (l listing[T]) index(p place) int {
	i, _ := slices.BinarySearchFunc(l, p, func(x T, p place) int { return x.position().compare(p) })
	return i
}

func (l *listing[T]) insert(x T) { *l = slices.Insert(*l, l.index(x.position()), x) }

func (l *listing[T]) remove(x T) {
	if i := l.index(x.position()); i < len(*l) && (*l)[i].position() == x.position() {
		*l = slices.Delete(*l, i, i+1)
	}
}

// A cursor names a place, not an index, so later arrivals do not shift a pass.
type cursor struct {
	past       place // zero at the start of the list
	descending bool
	backwards  bool // it came as prev_page
	padded     bool // the empty page that the quirk asks for has been served
}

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
		if q.limit, err = strconv.Atoi(query.Get("limit")); err != nil || q.limit < 1 || q.limit > p.maxLimit {
			return q, invalid("limit: must be from 1 to %d", p.maxLimit)
		}
	}
	page := query.Get("page")
	if page != "" {
		if q.cursor, err = parseCursor(page); err != nil {
			return q, err
		}
	}
	if !p.filtered {
		return q, nil
	}
	if order := query.Get("order"); order != "" {
		if order != "asc" && order != "desc" {
			return q, invalid("order: must be asc or desc")
		}
		if page != "" && q.descending != (order == "desc") {
			return q, invalid("order: differs from the cursor's")
		}
		q.descending = order == "desc"
	}
	for _, bound := range []string{"gt", "gte", "lt", "lte"} {
		name := "created_at[" + bound + "]"
		if !query.Has(name) {
			continue
		}
		t, err := time.Parse(time.RFC3339, query.Get(name))
		if err != nil {
			return q, invalid("%s: not an RFC 3339 time", name)
		}
		edge := t.UnixMicro()
		if bound == "gt" || bound == "lte" {
			edge++
		}
		if bound[0] == 'g' {
			q.from = max(q.from, edge)
		} else {
			q.to = min(q.to, edge)
		}
	}
	if q.past != (place{}) && (q.past.time < q.from || q.past.time >= q.to) {
		return q, invalid("created_at: excludes the cursor")
	}
	return q, nil
}

// scan returns up to q.limit kept items as it meets them, and whether more follow.
func (l listing[T]) scan(q pageQuery, keep func(T) bool) (found []T, more bool) {
	low, high := l.index(place{time: q.from}), l.index(place{time: q.to})
	down := q.descending != q.backwards
	if q.past != (place{}) {
		if down {
			high = l.index(q.past)
		} else {
			low = l.index(place{q.past.time, q.past.sequence + 1})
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
		var after bool
		found, after = l.scan(q, keep)
		before := q.past != (place{})
		if q.backwards {
			slices.Reverse(found)
			before, after = after, before
		}
		if after && len(found) > 0 {
			next = cursor{past: found[len(found)-1].position(), descending: q.descending}.String()
		}
		if before && len(found) > 0 {
			previous = cursor{past: found[0].position(), descending: q.descending, backwards: true}.String()
		}
	}
	bodies := make([][]byte, len(found))
	for i, x := range found {
		bodies[i] = x.json()
	}
	f := data(bodies).optional("next_page", next)
	if p.bidirectional {
		f = f.optional("prev_page", previous)
	}
	return f.object(), nil
}

func data(items [][]byte) fields {
	return slices.Concat([]byte(`,"data":[`), bytes.Join(items, []byte{','}), []byte{']'})
}

// admits reports whether a repeated query parameter, if given, lists value.
func admits(filter []string, value string) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}
