package store

import (
	"context"
	"maps"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// InScope reports whether c is in a scope.
func InScope(s service.Scope, c *call.Call) bool {
	return s.Period.Contains(c.When()) && verdict.InWorkflow(c.Workflow, s.Workflow) && (s.Record == "" || s.Record == c.RecordKey())
}

func scopeCondition(s service.Scope) (condition string, args []any) {
	w := where{terms: []string{`class <> ''`}}
	w.within(s.Period, s.Workflow)
	w.add(linked+` AND record = ?`, s.Record)
	return w.clause(), w.args
}

// EachCallIn visits the calls in a scope in the order of their times. visit must not read the store.
func (r Reader) EachCallIn(ctx context.Context, s service.Scope, visit func(*call.Call)) error {
	condition, args := scopeCondition(s)
	return eachDoc(ctx, r.q, `SELECT doc FROM calls WHERE `+condition+` ORDER BY at, seq`, args, visit)
}

// CallsSince counts the calls in a scope that were recorded at a position of the log or later.
func (r Reader) CallsSince(ctx context.Context, s service.Scope, position int64) (n int, err error) {
	condition, args := scopeCondition(s)
	err = one(ctx, r.q, `SELECT count(*) FROM calls WHERE seq >= `+strconv.FormatInt(position, 10)+` AND `+condition, args, &n)
	return n, err
}

// JoinedSince returns the sessions that began before a position of the log, and came into a workflow
// there or later, each with the calls that it had made before. An assignment in parts counts from its last.
func (r Reader) JoinedSince(ctx context.Context, workflow string, position int64) (map[string]bool, error) {
	if workflow == "" {
		return map[string]bool{}, nil
	}
	assignments, err := r.entries(ctx, `WHERE kind = $1 AND `+unerased+`
		AND session IN (SELECT session FROM sessions WHERE first < $2 AND last >= $2) ORDER BY seq`, call.KindAssignment, position)
	joined := map[string]bool{}
	for _, e := range assignments {
		var a call.Assignment
		if err := json.Unmarshal(e.Data, &a); err != nil {
			return nil, err
		}
		if _, known := joined[e.Session]; !known && !a.Part && verdict.InWorkflow(a.Workflow, workflow) {
			joined[e.Session] = e.Seq >= position
		}
	}
	maps.DeleteFunc(joined, func(_ string, since bool) bool { return !since })
	return joined, err
}

// AnyCallBefore reports whether a call in a scope was recorded before a position of the log.
func (r Reader) AnyCallBefore(ctx context.Context, s service.Scope, position int64) (bool, error) {
	condition, args := scopeCondition(s)
	query := `SELECT seq FROM calls WHERE seq < ` + strconv.FormatInt(position, 10) + ` AND ` + condition + ` LIMIT 1`
	found, err := column[int64](ctx, r.q, query, args...)
	return len(found) > 0, err
}

// EachException visits the exceptions of the sessions in a workflow, or of all for the empty one.
// Of an import that has joined a session, it visits those that were signed. visit must not read the store.
func (r Reader) EachException(ctx context.Context, workflow string, visit func(*call.Exception)) error {
	const signed = `EXISTS (SELECT 1 FROM entries e WHERE e.session = x.session AND e.key = x.id AND e.` + isSignature + `)`
	w := where{terms: []string{`(merged = 0 OR ` + signed + `)`}}
	w.within(period.Period{}, workflow)
	return eachDoc(ctx, r.q, `SELECT x.doc FROM exceptions x JOIN sessions s ON s.session = x.session WHERE `+w.clause(), w.args, visit)
}
