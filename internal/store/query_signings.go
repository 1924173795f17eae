package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// These queries find what people did by when they did it, whenever the call was made.

// SQLite uses the index signings_by_time only if a query repeats one of these.
const (
	isSignature = `kind = '` + evidence.KindSignature + `'`
	isRefusal   = `kind = '` + call.KindRefusal + `'`
)

// Refusals returns the attempts to decide a call that were turned away, from an entry on.
func (r Reader) Refusals(ctx context.Context, from int64) ([]evidence.Entry, error) {
	return r.entries(ctx, `WHERE `+isRefusal+` AND `+unerased+` AND +seq >= $1 ORDER BY time, seq`, from)
}

// EachCallSettledIn visits the calls of a scope's workflow and record that EachCallIn leaves out, but
// that were signed in its period, or had waited for people and may have been settled without them
// in it. visit must not read the store.
func (r Reader) EachCallSettledIn(ctx context.Context, s service.Scope, visit func(*call.Call)) error {
	from, until := bounds(s.Period)
	w := where{terms: []string{fmt.Sprintf(`(class = '' OR at < %d OR at >= %d) AND (session, id) IN (
		SELECT session, key FROM entries WHERE %s AND time >= %[1]d AND time < %[2]d
		UNION SELECT session, id FROM calls WHERE queued > 0 AND at < %[1]d AND class NOT IN ('%[4]s', '%[5]s'))`,
		from, until, isSignature, call.HumanAllowed, call.HumanDenied)}}
	w.within(period.Period{}, s.Workflow)
	w.add(`record = ?`, s.Record)
	return eachDoc(ctx, r.q, `SELECT doc FROM calls WHERE `+w.clause(), w.args, visit)
}

// Signing is a signature that decides a call or disposes of an exception.
type Signing struct {
	Seq       int64
	Time      time.Time
	Session   string
	Workflow  string    // of its session
	Attempted time.Time // of its call; zero for a disposition
}

// EachSigning visits all that are not erased. visit must not read the store.
func (r Reader) EachSigning(ctx context.Context, visit func(Signing)) error {
	const query = `SELECT s.session, workflow, seq, at, attempted FROM sessions s CROSS JOIN signatures g
		WHERE g.session = s.session AND erased = 0 AND act IN ('` + evidence.ActDecide + `', '` + evidence.ActDispose + `')`
	var s Signing
	var at, attempted int64
	return each(ctx, r.q, string(query), nil, func(rows *sql.Rows) error {
		if err := rows.Scan(&s.Session, &s.Workflow, &s.Seq, &at, &attempted); err != nil {
			return err
		}
		s.Time, s.Attempted = time.UnixMicro(at).UTC(), time.Time{}
		if attempted != 0 {
			s.Attempted = time.UnixMicro(attempted)
		}
		visit(s)
		return nil
	})
}
