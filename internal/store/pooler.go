package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/stdlib"
)

var errPooler = errors.New("the database URL leads to a pooler in transaction or statement mode, such as PgBouncer, " +
	"which would hand the connections that Holdpoint's leases and settings rest on to others; " +
	"connect to PostgreSQL itself, or set pool_mode = session")

// checkNoPooler fails unless each of our connections keeps a process of the server to itself. A pooler that
// takes processes back gives an idle connection's to the next that asks, or gives the first one another.
func (s *Store) checkNoPooler(ctx context.Context) (err error) {
	if s.dialect != postgres {
		return nil
	}
	d := newDeadline(ctx, readLimit, nil)
	defer func() { err = d.end(err) }()
	first, err := s.db.Conn(d.ctx)
	if err != nil {
		return err
	}
	defer first.Close()
	before, announced, err := backendOf(d.ctx, first, "")
	if err != nil || before == announced { // only the server itself announces its process
		return err
	}
	second, err := s.db.Conn(d.ctx)
	if err != nil {
		return err
	}
	defer discard(second)
	other, _, err := backendOf(d.ctx, second, "BEGIN;")
	if _, state := codesOf(err); other == before || state == protocolViolation { // statement mode refuses a BEGIN
		return errPooler
	}
	if err != nil {
		return err
	}
	after, _, err := backendOf(d.ctx, first, "")
	if err == nil && after != before {
		return errPooler
	}
	return err
}

const protocolViolation = "08P01"

// backendOf returns the process that answers on conn after some statements, and the one that was announced on connecting.
// It prepares nothing, which such a pooler would leave behind for its other clients.
func backendOf(ctx context.Context, conn *sql.Conn, statements string) (answering, announced string, _ error) {
	err := conn.Raw(func(driverConn any) error {
		pg := driverConn.(*stdlib.Conn).Conn().PgConn()
		results, err := pg.Exec(ctx, statements+`SELECT pg_backend_pid()`).ReadAll()
		if err == nil {
			answering, announced = string(results[len(results)-1].Rows[0][0]), fmt.Sprint(pg.PID())
		}
		return err
	})
	return answering, announced, err
}
