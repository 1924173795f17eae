package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/words"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Search selects calls by more than a CallFilter can. An empty field selects all.
type Search struct {
	CallFilter

	// Text is the id of a call or a session. Failing that, it is words of the tool's name, the input,
	// the record or what signers wrote. See package words.
	Text string

	Record      string // its key, its id, or its system and id with a space between; in any case
	Application string

	// One signature on the call has to fit both.
	SignedBy string
	SignedIn period.Period
}

// BeyondFilter reports whether the search asks for more than its CallFilter. It then takes no position.
func (q Search) BeyondFilter() bool {
	return q.Text != "" || q.Record != "" || q.Application != "" || q.SignedBy != "" || q.SignedIn.Bounded()
}

// needsIndex reports whether the search is beyond the indexes of the table calls.
func (q Search) needsIndex() bool {
	readsEveryCall := (q.State != "" || q.Owner != "") && q.At == 0
	return q.BeyondFilter() || readsEveryCall
}

// Found is a page of a search, latest first.
type Found struct {
	Calls []*call.Call
	Total int
}

// Search runs a search over all that has been committed. It gives the page to read, in a View.
func (s *Store) Search(ctx context.Context, q Search, page Page, read func(Reader, Found) error) error {
	if q.needsIndex() {
		if err := s.CatchUpIndex(ctx); err != nil {
			return fmt.Errorf("bringing the search index up to date: %w", err)
		}
	}
	return s.View(ctx, func(r Reader) (err error) {
		var found Found
		if q.needsIndex() {
			found, err = r.search(ctx, s.dialect, q, page)
		} else {
			found.Calls, found.Total, err = r.Calls(ctx, q.byDimensions(), page)
		}
		if err != nil {
			return err
		}
		return read(r, found)
	})
}

// byDimensions returns the filter in the form that an index can count.
func (f CallFilter) byDimensions() CallFilter {
	if f.Class == "" && f.Tool == "" && f.Workflow == "" {
		return f
	}
	rest := f
	rest.Class, rest.Tool, rest.Workflow = "", "", ""
	rest.Dimensions = func(d call.ReportDimensions) bool {
		return cmp.Or(f.Class, d.Class) == d.Class && cmp.Or(f.Tool, d.Tool) == d.Tool && verdict.InWorkflow(d.Workflow, f.Workflow) &&
			(f.Dimensions == nil || f.Dimensions(d))
	}
	return rest
}

func (r Reader) search(ctx context.Context, d *dialect, q Search, page Page) (found Found, err error) {
	q, err = r.takeID(ctx, q)
	if err != nil {
		return found, err
	}
	needs, err := r.needsOf(ctx, q)
	if err != nil {
		return found, err
	}
	w := where{}
	w.add(d.matches, d.spell(needs))
	q.narrow(&w)
	places, total, err := r.hits(ctx, d, w, page)
	if err != nil {
		return found, err
	}
	found.Total = total
	found.Calls, err = r.callsAtPlaces(ctx, d, places)
	return found, err
}

// takeID moves the text to the filter, if it is the id of a session or a call.
func (r Reader) takeID(ctx context.Context, q Search) (_ Search, err error) {
	if q.Text == "" {
		return q, nil
	}
	var isSession, isCall bool
	const query = `SELECT EXISTS (SELECT 1 FROM sessions WHERE session = $1), EXISTS (SELECT 1 FROM entries WHERE kind = 'event' AND key = $1)`
	err = one(ctx, r.q, query, []any{q.Text}, &isSession, &isCall)
	switch {
	case isSession && cmp.Or(q.Session, q.Text) == q.Text:
		q.Session, q.Text = q.Text, ""
	case isCall && cmp.Or(q.ID, q.Text) == q.Text:
		q.ID, q.Text = q.Text, ""
	}
	return q, err
}

// need is met by a row that has any of its terms.
type need []words.Sought

// impossible is a need that no row meets.
var impossible = need{{Term: facet("").tag("")}}

// needsOf returns what a row has to meet. There is at least one.
func (r Reader) needsOf(ctx context.Context, q Search) (needs []need, err error) {
	anyOf := func(f facet, values ...string) {
		n := slices.Clone(impossible)
		for _, value := range values {
			n = append(n, words.Sought{Term: f.tag(value)})
		}
		needs = append(needs, n[min(1, len(values)):])
	}
	for _, sought := range words.Seek(q.Text) {
		needs = append(needs, need{sought})
	}
	if q.Text != "" && len(needs) == 0 {
		needs = append(needs, impossible)
	}
	signer := q.SignedBy
	if signer == "" && q.SignedIn.Bounded() {
		signer = anySigner
	}
	for f, values := range map[facet][]string{
		ofApplication: {q.Application}, ofClass: {string(q.Class)}, ofOwner: {q.Owner}, ofRecord: {strings.ToLower(q.Record)},
		ofSession: {q.Session}, ofSigner: {signer, q.Signer}, ofState: {string(q.State)}, ofTool: {q.Tool},
		ofWorkflow: verdict.ParseWorkflows(q.Workflow),
	} {
		for _, value := range values {
			if value != "" {
				anyOf(f, value)
			}
		}
	}
	if reach := ReachOf(ctx); !reach.Everything {
		anyOf(ofWorkflow, reach.Workflows...)
	}
	if q.ID != "" {
		sessions, err := column[string](ctx, r.q, sessionsWithEvent("$1"), q.ID)
		if err != nil {
			return nil, err
		}
		anyOf(ofSession, sessions...)
	}
	if q.Dimensions != nil {
		keys, err := r.dimensionKeys(ctx, q.Dimensions)
		if err != nil {
			return nil, err
		}
		anyOf(ofDimensions, keys...)
	}
	return needs, nil
}

// narrow adds the conditions that terms cannot state.
func (q Search) narrow(w *where) {
	among := func(table, column string, inner where) {
		w.args = inner.args
		w.terms = append(w.terms, seqOfPlace+` IN (SELECT `+column+` FROM `+table+` WHERE `+inner.clause()+`)`)
	}
	if q.ID != "" {
		inner := where{terms: []string{`kind = 'event'`}, args: w.args}
		inner.add(`key = ?`, q.ID)
		among(`entries`, `seq`, inner)
	}
	if q.SignedIn.Bounded() {
		inner := where{args: w.args}
		inner.add(`signer = ?`, q.SignedBy)
		inner.within(q.SignedIn, "")
		among(`signatures`, `call`, inner)
	}
	if q.Signer != "" {
		inner := where{args: w.args}
		inner.add(`signer = ?`, q.Signer)
		inner.add(`decision = ?`, q.Decision)
		among(`signers`, `seq`, inner)
	}
	// A place has only the second, so the calls in the wrong part of a bound's second are left out by name.
	leaveOut := func(from, until time.Time) {
		if from.Before(until) {
			const format = `%s NOT IN (SELECT seq FROM calls WHERE at >= %d AND at < %d)`
			w.terms = append(w.terms, fmt.Sprintf(format, seqOfPlace, from.UnixMicro(), until.UnixMicro()))
		}
	}
	if !q.From.IsZero() {
		w.terms = append(w.terms, fmt.Sprint(`rowid >= `, placeOf(q.From, 0)))
		leaveOut(q.From.Truncate(time.Second), q.From)
	}
	if !q.Until.IsZero() {
		end := q.Until.Add(time.Second - 1).Truncate(time.Second)
		w.terms = append(w.terms, fmt.Sprint(`rowid < `, placeOf(end, 0)))
		leaveOut(q.Until, end)
	}
}

// hits returns the places of a page of the rows that w selects, and how many rows there are.
func (r Reader) hits(ctx context.Context, d *dialect, w where, page Page) (places []int64, total int, err error) {
	if _, err := column[string](ctx, r.q, d.tuneSearch); err != nil {
		return nil, 0, err
	}
	from := ` FROM search WHERE ` + w.clause()
	if !page.Uncounted {
		if err := one(ctx, r.q, `SELECT count(*)`+from, w.args, &total); err != nil {
			return nil, 0, err
		}
	}
	before := int64(math.MaxInt64)
	if page.Cursor != nil && page.Cursor.Seq != 0 {
		before, page.Offset = page.Cursor.Rank, 0
	}
	part := Page{Offset: page.Offset, Limit: page.limit() + 1}
	places, err = column[int64](ctx, r.q, fmt.Sprintf(`SELECT rowid%s AND rowid < %d ORDER BY rowid DESC%s`, from, before, part.clause()), w.args...)
	more := len(places) > page.limit()
	places = places[:min(len(places), page.limit())]
	if page.Cursor != nil {
		page.Cursor.More = more
		if n := len(places); n > 0 {
			page.Cursor.Rank, page.Cursor.Seq = places[n-1], seqAt(places[n-1])
		}
	}
	return places, total, err
}

func seqAt(place int64) int64 { return place & (1<<seqBits - 1) }

// callsAtPlaces leaves out a call that has ceased to count since it was indexed.
func (r Reader) callsAtPlaces(ctx context.Context, d *dialect, places []int64) (calls []*call.Call, err error) {
	seqs := make([]int64, len(places))
	for i, place := range places {
		seqs[i] = seqAt(place)
	}
	bySeq := map[int64]*call.Call{}
	query := `SELECT (SELECT doc FROM calls c WHERE c.session = e.session AND c.id = e.key) FROM entries e WHERE seq IN (` + d.eachNumber + `)`
	err = each(ctx, r.q, query, []any{numbers(seqs)}, func(rows *sql.Rows) error {
		var raw sql.RawBytes
		c := new(call.Call)
		if err := rows.Scan(&raw); err != nil {
			return err
		}
		err := decode(raw, c)
		bySeq[c.Seq] = c
		return err
	})
	for _, seq := range seqs {
		if c := bySeq[seq]; c != nil && c.Class != "" {
			calls = append(calls, c)
		}
	}
	return calls, err
}
