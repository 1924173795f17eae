// Package storetest gives tests an empty store in either database.
package storetest

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/store"
)

// Missing skips a test for want of a program or a server. In CI it fails the test instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must provide %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// SQLite returns the place of a new store.
func SQLite(t testing.TB) store.Config { return store.Config{Dir: t.TempDir()} }

// Postgres returns the place of a new store, in a schema of its own.
func Postgres(t testing.TB) store.Config {
	t.Helper()
	schema := "test_" + strings.ToLower(rand.Text())
	database := InSchema(t, schema)
	db := connect(t, "pgx", database)
	if _, err := db.Exec(`CREATE SCHEMA ` + schema); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, err := db.Exec(`DROP SCHEMA ` + schema + ` CASCADE`); err != nil {
			t.Error(err)
		}
	})
	return store.Config{Dir: t.TempDir(), Database: database}
}

// InSchema returns the URL of a schema on the tests' PostgreSQL server.
func InSchema(t testing.TB, schema string) string {
	t.Helper()
	server := os.Getenv("HOLDPOINT_TEST_POSTGRES")
	if server == "" {
		Missing(t, "a PostgreSQL URL in HOLDPOINT_TEST_POSTGRES")
	}
	u, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}

// Both runs test once on each database.
func Both(t *testing.T, test func(*testing.T, store.Config)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Open opens a store until the test ends.
func Open(t testing.TB, config store.Config) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// SQL connects to a store's database behind the store's back.
func SQL(t testing.TB, config store.Config) *sql.DB {
	if config.Database != "" {
		return connect(t, "pgx", config.Database)
	}
	return connect(t, "sqlite", filepath.Join(config.Dir, "holdpoint.db")+"?_pragma=busy_timeout(30000)")
}

func connect(t testing.TB, driver, dsn string) *sql.DB {
	db, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}
