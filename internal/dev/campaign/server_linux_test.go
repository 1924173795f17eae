package campaign

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"
	_ "unsafe" // for drivers

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// clockVariable names the file that holds a server's clock offset. With it, the test binary is a server.
const clockVariable = "CAMPAIGN_CLOCK"

// systemVariable has the URL of the system behind the gateway.
const systemVariable = "CAMPAIGN_SYSTEM"

func TestMain(m *testing.M) {
	if os.Getenv(clockVariable) == "" {
		os.Exit(m.Run())
	}
	fmt.Fprintln(os.Stderr, serve(context.Background()))
	os.Exit(1)
}

// serve is holdpoint serve, with a clock that the campaign sets and shorter intervals for the watcher. It
// prints its three URLs, and each step of a commit to SQLite.
func serve(ctx context.Context) error {
	drivers["sqlite"] = askingDriver{drivers["sqlite"]}
	s, err := store.Open(ctx, store.Config{Dir: os.Getenv("HOLDPOINT_DATA"), Database: os.Getenv("HOLDPOINT_DATABASE"), Now: steppedNow})
	if err != nil {
		return err
	}
	p, err := policy.Parse("policy.yaml", fmt.Appendf(nil, rules, os.Getenv(systemVariable)))
	if err != nil {
		return err
	}
	running, err := server.Start(ctx, server.Config{
		Address:      server.Address{Listen: "127.0.0.1:0", ProxyListen: "127.0.0.1:0", GatewayListen: "127.0.0.1:0"},
		CallPatience: time.Second,
		Config: node.Config{
			Store: s, Platform: platform.New(), Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)), Policy: p,
			Watch: watch.Limits{ReadsPerMinute: simulator.DefaultReadsPerMinute, TimeScale: 4},
		},
	})
	if err != nil {
		return err
	}
	fmt.Println(running.URL, running.ProxyURL, running.GatewayURL)
	return running.Run(ctx)
}

func steppedNow() time.Time {
	text, readErr := os.ReadFile(os.Getenv(clockVariable))
	offset, err := time.ParseDuration(string(text))
	if err := errors.Join(readErr, err); err != nil {
		panic(err)
	}
	return time.Now().Add(offset)
}

// SQLite has no connection to cut, so its driver is wrapped where database/sql keeps it. That
// leaves the store without a switch for tests.
//
//go:linkname drivers database/sql.drivers
var drivers map[string]driver.Driver

// askingDriver stops before and after each commit that adds to the log, and asks the campaign
// whether to report a failure.
type askingDriver struct{ driver.Driver }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type askingConn struct {
	sqliteConn
	appended bool
}

type askingStmt struct {
	driver.Stmt
	driver.StmtQueryContext
	conn  *askingConn
	query string
}

func (d askingDriver) Open(name string) (driver.Conn, error) {
	conn, err := d.Driver.Open(name)
	if err != nil {
		return nil, err
	}
	return &askingConn{sqliteConn: conn.(sqliteConn)}, nil
}

func (c *askingConn) Prepare(query string) (driver.Stmt, error) {
	stmt, err := c.sqliteConn.Prepare(query)
	if err != nil {
		return nil, err
	}
	return askingStmt{stmt, stmt.(driver.StmtQueryContext), c, query}, nil
}

func (s askingStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	result, err := s.Stmt.(driver.StmtExecContext).ExecContext(ctx, args)
	if err != nil {
		return result, err
	}
	switch {
	case strings.HasPrefix(s.query, "UPDATE head"):
		s.conn.appended, err = true, ask(uncommitted)
	case s.query == "COMMIT" && s.conn.appended:
		s.conn.appended, err = false, ask(committed)
	}
	return result, err
}

// ask needs no lock, since a process has one writer.
func ask(step string) (err error) {
	var fail bool
	fmt.Println(step)
	_, err = fmt.Scanln(&fail)
	if fail {
		return errors.New("an injected failure, with the transaction " + step)
	}
	return err
}
