package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// CallFilter selects calls. An empty field selects all.
type CallFilter struct {
	ID       string
	Session  string
	Class    call.Class
	State    call.State
	Tool     string
	Workflow string
	Owner    string

	From, Until time.Time // attempted at From or later, and before Until

	Dimensions       func(call.ReportDimensions) bool
	Signer, Decision string // who signed it, and what; Decision needs Signer

	// At is a position of the log, at which the calls are selected and given as they then stood. It
	// needs a View, and does not go with a cursor.
	At int64
}

// WithTool narrows the filter to a tool. A bare name is that of a built-in tool, a custom one, or one on any server.
func (f CallFilter) WithTool(typed string) CallFilter {
	if typed == "" || strings.Contains(typed, ":") {
		f.Tool = typed
		return f
	}
	others := f.Dimensions
	f.Dimensions = func(d call.ReportDimensions) bool {
		named := d.Tool == typed || strings.HasSuffix(d.Tool, "/"+typed) || strings.HasSuffix(d.Tool, ":"+typed)
		return named && (others == nil || others(d))
	}
	return f
}

// Calls returns a page of the selected calls, latest first, and how many there are in all.
func (r Reader) Calls(ctx context.Context, f CallFilter, page Page) ([]*call.Call, int, error) {
	w := where{terms: []string{`cell <> ''`}}
	w.add(`id = ? AND session IN (`+sessionsWithEvent("?")+`)`, f.ID)
	w.add(`session = ?`, f.Session)
	w.add(`class = ?`, string(f.Class))
	w.add(`state = ?`, string(f.State))
	w.add(`tool = ?`, f.Tool)
	w.add(`owner = ?`, f.Owner)
	w.within(period.Period{From: f.From, Until: f.Until}, f.Workflow)
	if f.Signer != "" {
		w.args = append(w.args, f.Signer, f.Decision)
		const signed = `seq IN (SELECT seq FROM signers WHERE signer = $%d AND $%d IN ('', decision))`
		w.terms = append(w.terms, fmt.Sprintf(signed, len(w.args)-1, len(w.args)))
	}
	if selects := f.Dimensions; selects != nil {
		// The keys keep to the reach, so that their index can count without reading each call's workflow.
		reach := ReachOf(ctx)
		f.Dimensions = func(d call.ReportDimensions) bool { return reach.Has(d.Workflow) && selects(d) }
		ctx = Unlimited(ctx)
		keys, err := r.dimensionKeys(ctx, f.Dimensions)
		if err != nil {
			return nil, 0, err
		}
		w.terms = append(w.terms, inCells(keys))
	}
	if f.At != 0 {
		return r.callsAt(ctx, f, w, page)
	}
	return list[call.Call](ctx, r.q, `calls`, w, callOrder, page)
}

// inCells is the condition that a call has one of these keys of its dimensions.
func inCells(keys []string) string {
	quoted := make([]string, len(keys))
	for i, key := range keys { // a key is read from the index, so it is quoted like any other text
		quoted[i] = strings.ReplaceAll(key, `'`, `''`)
	}
	return `cell IN ('` + strings.Join(quoted, `', '`) + `')`
}

// sessionsWithEvent is a query that finds, by an index, the sessions that can have the call whose id is in a placeholder.
func sessionsWithEvent(placeholder string) string {
	return `SELECT session FROM entries WHERE kind = 'event' AND key = ` + placeholder
}

func (r Reader) dimensionKeys(ctx context.Context, match func(call.ReportDimensions) bool) ([]string, error) {
	byKey, err := r.dimensions(ctx, match)
	return slices.Sorted(maps.Keys(byKey)), err
}

// selects is the condition of Calls, for a call that is not in the index.
func (f CallFilter) selects(c *call.Call) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	signed := func(s call.Signer) bool { return s.User == f.Signer && is(f.Decision, s.Decision) }
	return c.Class != "" && is(f.ID, c.ID) && is(f.Session, c.Session) && is(f.Tool, c.Tool.String()) && is(f.Owner, c.Owner) &&
		is(string(f.Class), string(c.Class)) && is(string(f.State), string(c.State)) &&
		verdict.InWorkflow(c.Workflow, f.Workflow) && period.Period{From: f.From, Until: f.Until}.Contains(c.When()) &&
		(f.Signer == "" || slices.ContainsFunc(c.Signers(), signed)) && (f.Dimensions == nil || f.Dimensions(c.ReportDimensions()))
}

// Queue returns a page of the calls that wait for people, most urgent first, and how many wait.
func (r Reader) Queue(ctx context.Context, page Page) ([]*call.Call, int, error) {
	return r.QueueOf(ctx, "", page)
}

// QueueOf is Queue for the calls of one owner. The empty owner selects all.
func (r Reader) QueueOf(ctx context.Context, owner string, page Page) ([]*call.Call, int, error) {
	w := where{terms: []string{hasDuty(waiting)}}
	w.add(`owner = ?`, owner)
	return list[call.Call](ctx, r.q, `calls`, w, queueOrder, page)
}

// UngovernedQueue returns a page of the calls that wait in sessions outside every workflow, oldest
// first, and how many wait.
func (r Reader) UngovernedQueue(ctx context.Context, page Page) ([]*call.Call, int, error) {
	return list[call.Call](ctx, r.q, `calls`, where{terms: []string{hasDuty(ungoverned)}}, queueOrder, page)
}

// realSessions leaves out the imports that have joined another session, and the gateway's stand-ins.
const realSessions = `merged = 0 AND session NOT LIKE '` + call.StandInPrefix + `%'`

// SessionFilter selects sessions. An empty field selects all.
type SessionFilter struct {
	Workflow string
	Search   string // an id, or text in the title, in any case
}

// Sessions returns a page of the selected sessions, the last heard from first, and how many there are.
func (r Reader) Sessions(ctx context.Context, f SessionFilter, page Page) ([]*call.Session, int, error) {
	w := where{terms: []string{realSessions}}
	w.within(period.Period{}, f.Workflow)
	// The two databases share no function that finds text, and LIKE would read it as a pattern.
	w.add(`(lower(session) = ? OR replace(title, ?, '') <> title)`, strings.ToLower(f.Search))
	return list[call.Session](ctx, r.q, `sessions`, w, sessionOrder, page)
}

// ExceptionFilter selects exceptions. An empty field selects all.
type ExceptionFilter struct {
	Session string
	Cause   call.Cause
	Owner   string
	Open    bool // only those that need a disposition
}

const unmerged = `session NOT IN (SELECT session FROM sessions WHERE merged = 1)`

// Exceptions returns a page of the selected exceptions, the open and the latest first, and how many there are.
func (r Reader) Exceptions(ctx context.Context, f ExceptionFilter, page Page) ([]*call.Exception, int, error) {
	w := where{terms: []string{unmerged}}
	w.add(`session = ?`, f.Session)
	w.add(`cause = ?`, string(f.Cause))
	w.add(`owner = ?`, f.Owner)
	if f.Open {
		w.terms = append(w.terms, `open = 1`)
	}
	return list[call.Exception](ctx, r.q, `exceptions`, w, exceptionOrder, page)
}

// Coverage says how much of what is known to exist has been read.
type Coverage struct {
	Sessions   int `json:"sessions"`
	Imported   int `json:"imported_sessions"` // of Sessions, those that only an import has shown
	Behind     int `json:"sessions_behind"`   // of Sessions, those with events that history has yet to show
	Exceptions int `json:"open_exceptions"`
}

// Coverage counts the sessions and exceptions.
func (r Reader) Coverage(ctx context.Context) (c Coverage, err error) {
	err = one(ctx, r.q, `SELECT count(*), count(*) FILTER (WHERE live = 0),
			count(*) FILTER (WHERE behind = 1 OR session IN (SELECT session FROM calls WHERE duty > 0 AND unsettled = 1)),
			(SELECT count(*) FROM exceptions WHERE open = 1 AND `+unmerged+`)
		FROM sessions WHERE `+realSessions, nil, &c.Sessions, &c.Imported, &c.Behind, &c.Exceptions)
	return c, err
}

// maxLiveSessions is how many sessions LatestLiveSessions names.
const maxLiveSessions = 20

// LatestLiveSessions returns the latest sessions that the platform has shown and not deleted. A workspace
// that has none of them is unlikely to be this log's.
func (r Reader) LatestLiveSessions(ctx context.Context) (ids []string, err error) {
	latest, _, err := r.Sessions(ctx, SessionFilter{}, Page{Limit: 1000})
	for _, s := range latest {
		if s.Live && !s.Deleted() && len(ids) < maxLiveSessions {
			ids = append(ids, s.ID)
		}
	}
	return ids, err
}
