package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// AsOf is the log as it stood when it had Position entries. The indexes still hold for the sessions that
// have had no entry since. The methods that read the indexes leave the other sessions to EachMoved.
type AsOf struct {
	Position int64
	Time     time.Time // of its last entry

	r       Reader
	moved   []string // the sessions that had entries by then, and have had more since
	unmoved string   // the condition on a call's seq under which its index row is as it was then
	latest  bool
}

// NoPosition is the error for a position that the log has not reached.
type NoPosition struct{ Asked, Size int64 }

func (e *NoPosition) Error() string {
	return fmt.Sprintf("the log has no position %d; its positions run from 1 to %d", e.Asked, e.Size)
}

// At returns the log as of a position, or as it is now for 0. r must be that of a View.
func (r Reader) At(ctx context.Context, position int64) (*AsOf, error) {
	size, err := r.Size(ctx)
	if err != nil {
		return nil, err
	}
	position = cmp.Or(position, size)
	if position < 1 || position > size {
		return nil, &NoPosition{position, size}
	}
	last, err := r.Entry(Unlimited(ctx), position-1)
	if err != nil {
		return nil, err
	}
	m := &AsOf{Position: position, Time: last.Time, r: r, unmoved: `1 = 1`, latest: position == size}
	if !m.latest {
		err = m.findMoved(ctx)
	}
	return m, err
}

// findMoved lists the moved sessions' calls in the condition itself. Asked for them in one query,
// PostgreSQL expects a quarter of all sessions, and reads every call.
func (m *AsOf) findMoved(ctx context.Context) (err error) {
	m.moved, err = column[string](ctx, m.r.q, `SELECT session FROM sessions WHERE first < $1 AND last >= $1`, m.Position)
	if err != nil {
		return err
	}
	earliest, list := m.Position, strconv.AppendInt(nil, m.Position, 10)
	for _, session := range m.moved {
		calls, err := column[int64](ctx, m.r.q, `SELECT seq FROM calls WHERE session = $1`, session)
		if err != nil {
			return err
		}
		for _, seq := range calls {
			if seq < m.Position {
				earliest, list = min(earliest, seq), strconv.AppendInt(append(list, ','), seq, 10)
			}
		}
	}
	// Most calls are older than every moved one, and so are spared the list.
	m.unmoved = fmt.Sprintf(`seq < %d AND (seq < %d OR seq NOT IN (%s))`, m.Position, earliest, list)
	return nil
}

// EachMoved visits, as they stood, the sessions that had entries by then and have had more since.
// A call that other events had only named has no class. Of a session that was erased since, the
// calls that it had made are given as they ended.
func (m *AsOf) EachMoved(ctx context.Context, visit func(call.Changes) error) error {
	for _, session := range m.moved {
		then, err := m.r.replay(ctx, session, m.Position)
		if err != nil {
			return err
		}
		if then.Session.MergedInto != "" {
			continue
		}
		then.Calls = slices.DeleteFunc(then.Calls, func(c *call.Call) bool { return c.Seq >= m.Position })
		then.Exceptions = slices.DeleteFunc(then.Exceptions, func(x *call.Exception) bool { return x.Opened.Seq >= m.Position })
		if err := visit(then); err != nil {
			return err
		}
	}
	return nil
}

// EachEntry visits a session's entries in order, and then what any later erasure kept of them.
func (m *AsOf) EachEntry(ctx context.Context, session string, visit func(evidence.Entry) error) error {
	return m.r.eachAt(ctx, session, m.Position, visit)
}

// ServiceEntries returns the entries of one kind about the service, in order.
func (m *AsOf) ServiceEntries(ctx context.Context, kind string) ([]evidence.Entry, error) {
	return m.r.entries(ctx, `WHERE session = '' AND kind = $1 AND seq < $2 ORDER BY seq`, kind, m.Position)
}

// Outline is what a report needs of a session.
type Outline struct {
	ID         string     `json:"-"`
	Workflow   string     `json:"workflow,omitzero"`
	Active     call.Span  `json:"active,omitzero"`
	Live       bool       `json:"live,omitzero"`
	Unread     bool       `json:"unread,omitzero"` // history has never been read to its end
	Behind     bool       `json:"behind,omitzero"`
	Lost       bool       `json:"lost,omitzero"` // some of its history can no longer be read
	Meter      call.Meter `json:"meter,omitzero"`
	Exceptions int        `json:"-"` // open ones
	Gaps       int        `json:"-"` // exceptions for a gap in history, open or not
}

func outline(s *call.Session) Outline {
	return Outline{
		ID: s.ID, Workflow: s.Workflow, Active: s.Active, Live: s.Live, Meter: s.Meter,
		Unread: !s.Read, Behind: s.Behind, Lost: s.Lost != "" || s.ThreadsLost,
	}
}

// OutlineOf returns the outline of a session that has been folded whole.
func OutlineOf(whole call.Changes) Outline {
	o := outline(whole.Session)
	o.Behind = o.Behind || slices.ContainsFunc(whole.Calls, (*call.Call).NeedsRecheck)
	for _, x := range whole.Exceptions {
		o.count(x.Cause, x.Open())
	}
	return o
}

func (o *Outline) count(cause call.Cause, open bool) {
	if open {
		o.Exceptions++
	}
	if cause == call.CauseGap {
		o.Gaps++
	}
}

// Outlines returns those of the sessions that have not moved.
func (m *AsOf) Outlines(ctx context.Context) (map[string]*Outline, error) {
	all := map[string]*Outline{}
	const outlines = `SELECT session, outline FROM sessions WHERE merged = 0 AND last < $1`
	err := each(ctx, m.r.q, outlines, []any{m.Position}, func(rows *sql.Rows) error {
		var raw sql.RawBytes
		o := &Outline{}
		if err := rows.Scan(&o.ID, &raw); err != nil {
			return err
		}
		all[o.ID] = o
		return json.Unmarshal(raw, o)
	})
	if err != nil {
		return nil, err
	}
	behind, err := m.r.sessionsWith(ctx, dutyUpTo(needsRecheck)+` AND unsettled = 1`)
	if err != nil {
		return nil, err
	}
	for _, session := range behind {
		if o := all[session]; o != nil {
			o.Behind = true
		}
	}
	const exceptions = `SELECT session, cause, open FROM exceptions WHERE open = 1 OR cause = $1`
	return all, each(ctx, m.r.q, exceptions, []any{string(call.CauseGap)}, func(rows *sql.Rows) error {
		var session, cause string
		var open bool
		err := rows.Scan(&session, &cause, &open)
		if o := all[session]; o != nil {
			o.count(call.Cause(cause), open)
		}
		return err
	})
}

func (m *AsOf) where(p period.Period, workflow string, terms ...string) (string, []any) {
	w := where{terms: append(terms, m.unmoved)}
	w.within(p, workflow)
	return ` WHERE ` + w.clause(), w.args
}

// Pending returns when each pending call was attempted.
func (m *AsOf) Pending(ctx context.Context, p period.Period, workflow string) ([]time.Time, error) {
	where, args := m.where(period.Period{}, workflow, dutyUpTo(awaitsResult), `class = '`+string(call.Pending)+`'`)
	all, err := column[int64](ctx, m.r.q, `SELECT at FROM calls`+where, args...)
	var times []time.Time
	for _, at := range all { // given the period, SQLite would go through all of its calls
		if t := time.UnixMicro(at).UTC(); p.Contains(t) {
			times = append(times, t)
		}
	}
	return times, err
}

// QueueMillis adds up the calls' queue times, each in whole milliseconds.
func (m *AsOf) QueueMillis(ctx context.Context, p period.Period, workflow string) (sum int64, err error) {
	where, args := m.where(p, workflow, `queued > 0`)
	err = one(ctx, m.r.q, `SELECT CAST(coalesce(sum(queued), 0) AS BIGINT) FROM calls`+where, args, &sum)
	return sum, err
}

// EachSigner visits the signers of each call.
func (m *AsOf) EachSigner(ctx context.Context, p period.Period, workflow string, visit func(call.Signer)) error {
	where, args := m.where(p, workflow)
	var s call.Signer
	var queued, signed int64
	into := []any{&s.User, &s.Decision, &queued, &signed}
	return each(ctx, m.r.q, `SELECT signer, decision, queued, signed FROM signers`+where, args, func(rows *sql.Rows) error {
		err := rows.Scan(into...)
		s.Queued, s.Signed = time.UnixMicro(queued), time.UnixMicro(signed)
		visit(s)
		return err
	})
}

// callsAt is Calls for a position. w is the filter's condition on the index.
func (r Reader) callsAt(ctx context.Context, f CallFilter, w where, page Page) (calls []*call.Call, total int, err error) {
	m, err := r.At(ctx, f.At)
	if err != nil {
		return nil, 0, err
	}
	w.terms = append(w.terms, m.unmoved)
	if m.latest {
		return list[call.Call](ctx, r.q, `calls`, w, callOrder, page)
	}
	type place struct {
		at, seq int64
		call    *call.Call // nil if the index has it
	}
	var places []place
	page.Offset = max(page.Offset, 0)
	reach := page.Offset + page.limit()
	keepLatest := func() {
		slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(b.at, a.at), cmp.Compare(b.seq, a.seq)) })
		places = slices.Delete(places, min(reach, len(places)), len(places))
	}
	from := ` FROM calls WHERE ` + w.clause()
	if err := one(ctx, r.q, `SELECT count(*)`+from, w.args, &total); err != nil {
		return nil, 0, err
	}
	err = each(ctx, r.q, `SELECT at, seq`+from+` ORDER BY `+latestFirst+Page{Limit: reach}.clause(), w.args, func(rows *sql.Rows) error {
		var p place
		err := rows.Scan(&p.at, &p.seq)
		places = append(places, p)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	err = m.EachMoved(ctx, func(then call.Changes) error {
		for _, c := range then.Calls {
			if f.selects(c) {
				places = append(places, place{micros(c.When()), c.Seq, c})
				total++
			}
		}
		if len(places) > 2*reach {
			keepLatest()
		}
		return nil
	})
	keepLatest()
	for _, p := range places[min(page.Offset, len(places)):] {
		if p.call == nil && err == nil {
			p.call, err = doc[call.Call](ctx, r.q, `SELECT doc FROM calls WHERE at = $1 AND seq = $2`, p.at, p.seq)
		}
		calls = append(calls, p.call)
	}
	return calls, total, err
}
