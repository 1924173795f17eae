package store_test

import (
	"bytes"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestADamagedPageNamesItsRemedy(t *testing.T) {
	for _, tree := range []string{"sqlite_schema", "head", "entries", "calls"} {
		config := storetest.SQLite(t)
		must(t, filled(t, config).Close())
		db, page := storetest.SQL(t, config), 1
		if tree != "sqlite_schema" {
			must(t, db.QueryRow(`SELECT rootpage FROM sqlite_schema WHERE name = $1`, tree).Scan(&page))
		}
		must(t, db.Close())
		file, err := os.OpenFile(filepath.Join(config.Dir, "holdpoint.db"), os.O_WRONLY, 0)
		must(t, err)
		_, err = file.WriteAt(bytes.Repeat([]byte{0xAA}, 4096), int64(page-1)*4096)
		must(t, err)
		must(t, file.Close())
		s, err := store.OpenExisting(t.Context(), config)
		if err == nil {
			_, err = s.Verify(t.Context())
			must(t, s.Close())
		}
		if err == nil || strings.Count(err.Error(), "restore the latest backup") != 1 {
			t.Errorf("with %s damaged, got %v", tree, err)
		}
	}
}

// pooled runs PgBouncer before a store's database, and returns the store's place through it.
func pooled(t *testing.T, config store.Config, mode string) store.Config {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		storetest.Missing(t, "pgbouncer on the PATH")
	}
	server, err := pgx.ParseConfig(config.Database)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	address := listener.Addr().(*net.TCPAddr)
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s connect_query='SET search_path = %s'",
		server.Host, server.Port, server.Database, server.User, server.RuntimeParams["search_path"])
	if server.Password != "" {
		target += " password=" + server.Password
	}
	settings := fmt.Sprintf("[databases]\nstore = %s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\n"+
		"auth_type = any\npool_mode = %s\n", target, address.Port, mode)
	if os.Geteuid() == 0 { // as which it refuses to run
		settings += "user = nobody\n"
	}
	path := filepath.Join(t.TempDir(), "pgbouncer.ini")
	must(t, os.WriteFile(path, []byte(settings), 0o600))
	process := exec.Command(program, path)
	must(t, process.Start())
	t.Cleanup(func() { _, _ = process.Process.Kill(), process.Wait() })
	for range 1000 {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			conn.Close()
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	through := url.URL{Scheme: "postgres", User: url.User(server.User), Host: address.String(), Path: "/store"}
	return store.Config{Dir: config.Dir, Database: through.String()}
}

func TestAPoolerIsRefusedUnlessItKeepsSessions(t *testing.T) {
	t.Parallel()
	config := storetest.Postgres(t)
	for _, mode := range []string{"transaction", "transaction\nserver_round_robin = 1", "statement"} {
		through := pooled(t, config, mode)
		_, openErr := store.Open(t.Context(), through)
		_, examineErr := store.Examine(t.Context(), through)
		for _, err := range []error{openErr, examineErr} {
			if err == nil || !strings.Contains(err.Error(), "pool_mode = session") {
				t.Errorf("in %s mode, got %v", mode, err)
			}
		}
	}
	verified(t, filled(t, pooled(t, config, "session")), 10)
}
