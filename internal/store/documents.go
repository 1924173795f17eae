package store

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Document is the heading of a document in the log, with its signatures. The entry has the rest.
type Document struct {
	Entry  int64
	Kind   string
	Digest string
	service.Heading
	Signatures []evidence.Signature
}

// Documents is a list of them, earliest first.
type Documents []*Document

// At returns the document in an entry, or ErrNotFound.
func (all Documents) At(entry int64) (*Document, error) {
	if i := slices.IndexFunc(all, func(d *Document) bool { return d.Entry == entry }); i >= 0 {
		return all[i], nil
	}
	return nil, ErrNotFound
}

// Following returns the addenda of a review, or the results of a plan. Entry 0 is no document, so
// those that follow it are the reviews and plans themselves.
func (all Documents) Following(entry int64) Documents {
	return slices.DeleteFunc(slices.Clone(all), func(d *Document) bool { return d.Follows != entry })
}

// Family returns a review and then its addenda.
func (all Documents) Family(review *Document) Documents {
	return append(Documents{review}, all.Following(review.Entry)...)
}

// Documents returns the documents of the given kinds from an entry on.
func (r Reader) Documents(ctx context.Context, from int64, kinds ...string) (all Documents, err error) {
	in, args := kindIn(kinds, from)
	err = each(ctx, r.q, `SELECT seq, kind, key, data FROM entries WHERE session = '' AND seq >= $1 AND `+in+` ORDER BY seq`, args, func(rows *sql.Rows) error {
		var d Document
		var data sql.RawBytes
		if err := rows.Scan(&d.Entry, &d.Kind, &d.Digest, &data); err != nil {
			return err
		}
		all = append(all, &d)
		return json.Unmarshal(data, &d.Heading)
	})
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return all, r.EachServiceEntry(ctx, all[0].Entry, []string{evidence.KindSignature}, func(e evidence.Entry) error {
		s, _, err := evidence.ParseSignature(e)
		if d, missing := all.At(s.Subject.Entry); missing == nil && s.Subject.Document == d.Digest {
			d.Signatures = append(d.Signatures, s)
		}
		return err
	})
}

// ReadDocument decodes the whole of d into v, from the bytes that its signatures are bound to.
func (r Reader) ReadDocument(ctx context.Context, d *Document, v any) error {
	e, err := r.Entry(ctx, d.Entry)
	if err != nil {
		return err
	}
	if wire.Digest(e.Body) != d.Digest {
		return fmt.Errorf("the document in entry %d does not have its digest; run holdpoint verify", d.Entry)
	}
	return json.Unmarshal(e.Body, v)
}

// kindIn returns the condition for an entry of one of kinds, and its arguments after the first.
func kindIn(kinds []string, first any) (condition string, args []any) {
	args = []any{first}
	for _, kind := range kinds {
		args = append(args, kind)
	}
	return `kind IN (` + places(2, len(kinds)) + `)`, args
}

// EachServiceEntry visits, in order, the entries about the service that have one of kinds, from an
// entry on. visit must not read the store.
func (r Reader) EachServiceEntry(ctx context.Context, from int64, kinds []string, visit func(evidence.Entry) error) error {
	in, args := kindIn(kinds, from)
	scan := entryScanner()
	return each(ctx, r.q, `SELECT `+entryColumns+` FROM entries WHERE session = '' AND seq >= $1 AND `+in+` ORDER BY seq`, args, func(rows *sql.Rows) error {
		e, err := scan(rows)
		if err != nil {
			return err
		}
		return visit(e)
	})
}

// Holds reports whether c is in a scope.
func Holds(s service.Scope, c *call.Call) bool {
	return s.Period.Contains(c.When()) && verdict.InWorkflow(c.Workflow, s.Workflow) && (s.Record == "" || s.Record == c.RecordKey())
}

func inScope(s service.Scope) (condition string, args []any) {
	w := where{terms: []string{`class <> ''`}}
	w.within(s.Period, s.Workflow)
	w.add(linked+` AND record = ?`, s.Record)
	return strings.Join(w.terms, ` AND `), w.args
}

// EachCallIn visits the calls in a scope in the order of their times. visit must not read the store.
func (r Reader) EachCallIn(ctx context.Context, s service.Scope, visit func(*call.Call)) error {
	condition, args := inScope(s)
	return eachDoc(ctx, r.q, `SELECT doc FROM calls WHERE `+condition+` ORDER BY at, seq`, args, visit)
}

// CallsSince counts the calls in a scope that were recorded at a position of the log or later.
func (r Reader) CallsSince(ctx context.Context, s service.Scope, position int64) (n int, err error) {
	condition, args := inScope(s)
	err = one(ctx, r.q, `SELECT count(*) FROM calls WHERE seq >= `+strconv.FormatInt(position, 10)+` AND `+condition, args, &n)
	return n, err
}

// JoinedSince returns the sessions that began before a position of the log, and came into a workflow
// there or later, each with the calls that it had made before.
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
		if _, known := joined[e.Session]; !known && verdict.InWorkflow(a.Workflow, workflow) {
			joined[e.Session] = e.Seq >= position
		}
	}
	maps.DeleteFunc(joined, func(_ string, since bool) bool { return !since })
	return joined, err
}

// AnyCallBefore reports whether a call in a scope was recorded before a position of the log.
func (r Reader) AnyCallBefore(ctx context.Context, s service.Scope, position int64) (bool, error) {
	condition, args := inScope(s)
	found, err := column[int64](ctx, r.q, `SELECT seq FROM calls WHERE seq < `+strconv.FormatInt(position, 10)+` AND `+condition+` LIMIT 1`, args...)
	return len(found) > 0, err
}

// EachException visits the exceptions of the sessions in a workflow, or of all for the empty one.
// Of an import that has joined a session, it visits those that were signed. visit must not read the store.
func (r Reader) EachException(ctx context.Context, workflow string, visit func(*call.Exception)) error {
	w := where{terms: []string{`(merged = 0 OR EXISTS (SELECT 1 FROM entries e WHERE e.session = x.session AND e.key = x.id AND e.` + isSignature + `))`}}
	w.within(period.Period{}, workflow)
	return eachDoc(ctx, r.q, `SELECT x.doc FROM exceptions x JOIN sessions s ON s.session = x.session WHERE `+strings.Join(w.terms, ` AND `), w.args, visit)
}

func eachDoc[T any](ctx context.Context, q queryer, query string, args []any, visit func(*T)) error {
	return each(ctx, q, query, args, func(rows *sql.Rows) error {
		var raw sql.RawBytes
		if err := rows.Scan(&raw); err != nil {
			return err
		}
		v := new(T)
		if err := json.Unmarshal(raw, v); err != nil {
			return fmt.Errorf("an index row is damaged; run holdpoint verify: %w", err)
		}
		visit(v)
		return nil
	})
}

// Reader reads as the transaction sees the store, its own entries included. For the state of the
// service there is Service.
func (tx *Tx) Reader() Reader {
	tx.flush()
	return Reader{q: tx.w, service: new(atomic.Pointer[service.State])}
}
