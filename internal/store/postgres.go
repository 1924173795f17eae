package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	connectLimit = 4 * time.Second // for each of the URL's hosts, unless it has connect_timeout
	pingLimit    = 2 * time.Second
)

// openPostgres returns a pool whose connections are in open, and its place in words that hold no secret.
func openPostgres(dsn string, open *sockets) (db *sql.DB, place string, err error) {
	config, err := pgx.ParseConfig(dsn)
	if err != nil {
		// The parser's message can quote the password.
		return nil, "", errors.New("the database URL cannot be read; it looks like postgres://user@host/name")
	}
	// Other processes know this one's connections by their name.
	config.RuntimeParams["application_name"] = "holdpoint " + rand.Text()
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectLimit)
	config.DialFunc = open.track(config.DialFunc)
	place = inPostgreSQL + fmt.Sprintf("%s:%d/%s", config.Host, config.Port, cmp.Or(config.Database, config.User))
	return stdlib.OpenDB(*config, stdlib.OptionShouldPing(wentSilent)), place, nil
}

// wentSilent pings a connection that has been idle. The pool's own ping would spend the whole
// deadline of a statement on it. After ours has failed, that one fails at once, and the pool takes another.
func wentSilent(ctx context.Context, idle stdlib.ShouldPingParams) bool {
	if idle.IdleDuration < time.Second {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	return idle.Conn.Ping(ctx) != nil
}

// endLastWriter ends the server's side of the writer's last connection. If that went silent, the
// server has not noticed, and keeps the head locked for it.
func (w *writer) endLastWriter() error {
	var ended int
	return one(context.Background(), w, `SELECT pg_backend_pid(), count(pg_terminate_backend(pid)) FROM pg_stat_activity
		WHERE pid = $1 AND pid <> pg_backend_pid() AND application_name = current_setting('application_name')`,
		[]any{w.backend}, &w.backend, &ended)
}

// sockets are a store's open connections to PostgreSQL.
type sockets struct{ open sync.Map }

func (s *sockets) track(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		tracked := &socket{conn, s}
		s.open.Store(tracked, true)
		return tracked, nil
	}
}

// cut closes them all. Whatever waits on one fails at once, and the pool makes new ones.
func (s *sockets) cut() {
	for conn := range s.open.Range {
		conn.(*socket).Close()
	}
}

type socket struct {
	net.Conn
	pool *sockets
}

func (c *socket) Close() error {
	_, open := c.pool.open.LoadAndDelete(c)
	if !open {
		return nil
	}
	return c.Conn.Close()
}
