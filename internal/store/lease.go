package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"sync"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// LeaseTerm is how long a lease outlasts its last renewal, by the database's clock.
const LeaseTerm = 3 * time.Second

const renewEvery = LeaseTerm / 6

// leaseSchema is for PostgreSQL only. client is the application_name of the holder's connections.
const leaseSchema = `
CREATE TABLE leases (
    name    TEXT PRIMARY KEY,
    holder  TEXT NOT NULL,
    client  TEXT NOT NULL,
    renewed TIMESTAMPTZ NOT NULL
);`

// The conditions on a row of leases. A process that has no connection left need not be waited
// for, and neither must a clock that has stepped back.
var (
	overdue   = fmt.Sprintf(`abs(extract(epoch FROM clock_timestamp() - leases.renewed)) > %g`, LeaseTerm.Seconds())
	connected = `EXISTS (SELECT FROM pg_stat_activity WHERE application_name = leases.client)`
	lapsed    = `(` + overdue + ` OR NOT ` + connected + `)`
)

// lease is a name that one process holds for as long as it renews it. Each of its statements
// commits by itself, so a process that freezes keeps no lock on the row.
type lease struct {
	store        *Store
	name, holder string

	mu      sync.Mutex
	conn    *sql.Conn // its own, so that busy readers cannot starve it
	renewed instant   // from before the statement that last succeeded
}

// instant is a moment by both of our clocks. The wall clock can be set back, and the monotonic one
// can stand still while the host is suspended.
type instant struct{ monotonic, wall time.Time }

func (s *Store) newLease(name string) *lease {
	return &lease{store: s, name: name, holder: rand.Text()}
}

// take gets the lease unless another process has it, in which case it returns ErrLocked.
func (l *lease) take(ctx context.Context) error {
	return l.claim(ctx, `INSERT INTO leases SELECT $1, $2, current_setting('application_name'), clock_timestamp()
		WHERE NOT EXISTS (SELECT FROM leases WHERE name = $1 AND holder <> $2 AND NOT `+lapsed+`)
		ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, client = excluded.client, renewed = excluded.renewed
		WHERE leases.holder = $2 OR `+lapsed)
}

// renew extends the lease, or returns ErrLocked if another process has had it since we took it.
func (l *lease) renew(ctx context.Context) error {
	return l.claim(ctx, `UPDATE leases SET renewed = clock_timestamp() WHERE name = $1 AND holder = $2`)
}

func (l *lease) claim(ctx context.Context, statement string) error {
	began := instant{time.Now(), l.store.Now()}
	// This comes first, since a lease that is taken over no longer names its last holder.
	if _, err := l.exec(ctx, evict); err != nil {
		return err
	}
	rows, err := l.exec(ctx, statement, l.name, l.holder)
	if err != nil {
		return err
	}
	if rows == 0 {
		return ErrLocked
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = began
	return nil
}

// evict rolls back the writes of other processes that have stopped renewing. One that froze inside
// a transaction would otherwise keep the head's lock, and so stop every writer.
var evict = `SELECT pg_terminate_backend(pid) FROM leases JOIN pg_stat_activity ON application_name = client
	WHERE ` + overdue + ` AND client <> current_setting('application_name') AND usename = current_user
	AND (backend_xid IS NOT NULL OR wait_event_type = 'Lock')`

func (l *lease) exec(ctx context.Context, statement string, args ...any) (rows int64, err error) {
	if l.store.givenUp.Load() {
		return 0, errGivenUp
	}
	l.mu.Lock()
	conn := l.conn
	l.conn = nil
	l.mu.Unlock()
	if conn == nil {
		connecting := newDeadline(ctx, 2*LeaseTerm, nil)
		conn, err = l.store.db.Conn(connecting.ctx)
		if err := connecting.end(err); err != nil {
			return 0, fmt.Errorf("connecting to the store: %w", err)
		}
	}
	// A lease is always being renewed, so it is the first to learn that connections have gone silent.
	d := newDeadline(ctx, 2*LeaseTerm, l.store.sockets.cut)
	result, err := conn.ExecContext(d.ctx, statement, args...)
	if err := d.end(err); err != nil {
		discard(conn)
		return 0, fmt.Errorf("keeping a lease in the store: %w", err)
	}
	l.setConn(conn)
	return result.RowsAffected()
}

// setConn makes conn the lease's own, and returns any that it had to the pool.
func (l *lease) setConn(conn *sql.Conn) {
	l.mu.Lock()
	conn, l.conn = l.conn, conn
	l.mu.Unlock()
	if conn != nil {
		conn.Close()
	}
}

// fresh reports whether the lease cannot have become overdue yet.
func (l *lease) fresh() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(time.Since(l.renewed.monotonic), l.store.Now().Sub(l.renewed.wall)) < LeaseTerm-renewEvery
}

// maintain calls renew at intervals until release is called, which gives the lease up.
func (l *lease) maintain(renew func(context.Context)) (release func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for clock.Sleep(ctx, renewEvery) {
			renew(ctx)
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		renewing.Wait()
		// If this fails, the lease runs out.
		_, _ = l.exec(context.Background(), `DELETE FROM leases WHERE name = $1 AND holder = $2`, l.name, l.holder)
		l.setConn(nil)
	})
}
