package store

import (
	"cmp"
	"context"
	"fmt"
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

	// Text is the id of a call or a session. Failing that, it is words of the tool's name, the input, the record,
	// the signers' names and what they wrote, the session's title and requester, or the last message before the call. See package words.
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
	if fewCalls := f.ID != "" || f.Session != ""; fewCalls {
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
	needs, err := r.needsOf(ctx, d, q)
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
	const query = `SELECT EXISTS (SELECT 1 FROM sessions WHERE session = $1),
		EXISTS (SELECT 1 FROM entries WHERE kind = 'event' AND key = $1)`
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

// maxEndings is up to how many terms a prefix is spelled out.
const maxEndings = 16

// spellOut replaces a prefix by the terms that begin with it, if they are few. For a prefix, SQLite first
// copies all of its hits, which is ten times slower than going through those of a term.
func (r Reader) spellOut(ctx context.Context, d *dialect, sought words.Sought) (need, error) {
	if !sought.Prefix || d.nextTerm == "" {
		return need{sought}, nil
	}
	terms := need{{Term: sought.Term}}
	for len(terms) <= maxEndings {
		next, err := column[string](ctx, r.q, d.nextTerm, terms[len(terms)-1].Term+"!") // which sorts before any term's next character
		if err != nil || len(next) == 0 || !strings.HasPrefix(next[0], sought.Term) {
			return terms, err
		}
		terms = append(terms, words.Sought{Term: next[0]})
	}
	return need{sought}, nil
}

// needsOf returns what a row has to meet. There is at least one.
func (r Reader) needsOf(ctx context.Context, d *dialect, q Search) (needs []need, err error) {
	anyOf := func(f facet, values ...string) {
		n := slices.Clone(impossible)
		for _, value := range values {
			n = append(n, words.Sought{Term: f.tag(value)})
		}
		needs = append(needs, n[min(1, len(values)):])
	}
	for _, sought := range words.Seek(q.Text) {
		n, err := r.spellOut(ctx, d, sought)
		if err != nil {
			return nil, err
		}
		needs = append(needs, n)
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
		keys, err := r.dimensionKeys(Unlimited(ctx), q.Dimensions)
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
