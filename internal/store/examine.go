package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// Condition is what can be seen of a store without changing it.
type Condition struct {
	Server *Server // nil for SQLite

	// Refusal is why Open would not take the folder and the database together.
	Refusal error

	// The rest is zero if there is no log yet.
	Entries int64
	Latest  time.Time // of the last entry
	Moved   bool      // it was closed for a move
	Service *service.State
	Policy  []byte // the one in force
	Key     error  // why the folder's key could not sign the next entry

	Outdated           bool // an earlier release made its indexes
	LatestLiveSessions []string
	Proxy              ProxyShare // of the last ShareDays; zero if it is Outdated
}

// ShareDays is how far back a Condition counts the sessions that came through the proxy.
const ShareDays = 30

// Server is what PostgreSQL says of itself, and of our connection.
type Server struct {
	Version  string
	Ahead    time.Duration // its clock, of this machine's
	Unsynced bool          // fsync or full_page_writes is off
	Writable bool          // by this user
	InClear  bool          // the connection leaves this machine without TLS
}

// Files lists the data folder and those of its files that hold evidence or the key. Any may be missing.
func Files(dir string) []string {
	db := filepath.Join(dir, databaseFile)
	return []string{dir, filepath.Join(dir, keyFile), db, db + "-wal"}
}

// Examine reads a store's condition. Unlike Open, it creates, locks and writes nothing. If there
// is a log, each of more reads on from it.
func Examine(ctx context.Context, config Config, more ...func(Reader, *service.State) error) (c Condition, err error) {
	f, err := readFolder(config.Dir)
	if err != nil {
		return c, err
	}
	c.Refusal = f.checkKind(config)
	if c.Refusal != nil {
		return c, nil
	}
	s := &Store{config: config, dialect: postgres}
	if config.Database != "" {
		s.db, _, err = openPostgres(config.Database, &s.sockets)
	} else {
		s.dialect = sqlite
		s.db, err = peekSQLite(config.Dir)
		if errors.Is(err, os.ErrNotExist) {
			return Condition{Refusal: f.checkUnused(config)}, nil
		}
	}
	if err != nil {
		return c, err
	}
	defer s.db.Close()
	if err := s.checkNoPooler(ctx); err != nil {
		return c, err
	}
	err = s.View(ctx, func(r Reader) error {
		err := s.examineLog(ctx, r, f, &c)
		for _, read := range more {
			if err == nil && c.Service != nil {
				err = read(r, c.Service)
			}
		}
		return err
	})
	if err == nil && c.Entries == 0 {
		c.Refusal = f.checkUnused(config)
	}
	if err == nil && s.dialect == postgres {
		c.Server, err = s.examineServer(ctx) // outside View, whose transaction is always read-only
	}
	return c, err
}

func (s *Store) examineLog(ctx context.Context, r Reader, f folder, c *Condition) (err error) {
	if hasLog, err := s.hasTable(ctx, r.q, "head"); err != nil || !hasLog {
		return err
	}
	var format int
	if err := one(ctx, r.q, `SELECT format FROM head`, nil, &format); err != nil {
		return fmt.Errorf("reading the log's head: %w", err)
	}
	if format != Format {
		return fmt.Errorf("it has format %d and this build reads format %d", format, Format)
	}
	c.Entries, err = r.Size(ctx)
	if err != nil {
		return err
	}
	last, err := r.Entry(ctx, c.Entries-1)
	if err != nil {
		return err
	}
	c.Latest, c.Key = last.Time, s.checkCanAppend(ctx, r, f, c.Entries)
	c.Moved, err = r.Moved(ctx)
	if err != nil {
		return err
	}
	found, err := s.indexRevision(ctx, r.q)
	if err != nil {
		return err
	}
	c.Outdated = found < revision
	c.Service, err = r.Service(ctx)
	if err != nil {
		return err
	}
	if !c.Outdated {
		c.Proxy, err = r.ProxyShare(ctx, period.Period{From: time.Now().AddDate(0, 0, -ShareDays)}, "")
		if err != nil {
			return err
		}
	}
	c.LatestLiveSessions, err = r.LatestLiveSessions(ctx)
	if err != nil {
		return err
	}
	if c.Service.Policy == "" {
		return nil
	}
	inForce, err := r.Entry(ctx, c.Service.PolicyEntry)
	c.Policy = inForce.Body
	return err
}

// checkCanAppend checks the key and the head as a writer does.
func (s *Store) checkCanAppend(ctx context.Context, r Reader, f folder, entries int64) error {
	key, _, err := s.keyInForce(ctx, r)
	if err != nil {
		return err
	}
	if err := cmp.Or(f.checkLog(ctx, r), f.label.checkMark(ctx, r, key)); err != nil {
		return err
	}
	head, _, err := r.openHead(ctx)
	if err == nil && head.Checkpoint.Size != entries {
		err = fmt.Errorf("the log's head is signed for %d entries, and it has %d", head.Checkpoint.Size, entries)
	}
	return err
}

func (s *Store) examineServer(ctx context.Context) (*Server, error) {
	var server Server
	var now time.Time
	err := one(ctx, s.db, `SELECT split_part(current_setting('server_version'), ' ', 1), clock_timestamp(),
		'off' IN (current_setting('fsync'), current_setting('full_page_writes')),
		current_setting('transaction_read_only') = 'off' AND coalesce(
			has_table_privilege(to_regclass('entries'), 'INSERT') AND has_table_privilege(to_regclass('head'), 'UPDATE'),
			has_schema_privilege(current_schema(), 'CREATE'), false),
		coalesce(NOT (inet_server_addr() <<= '127.0.0.0/8' OR inet_server_addr() = '::1'), false)
			AND NOT EXISTS (SELECT FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl)`,
		nil, &server.Version, &now, &server.Unsynced, &server.Writable, &server.InClear)
	server.Ahead = time.Until(now)
	return &server, err
}
