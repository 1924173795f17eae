package gatetest

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

// GrownOnBoth runs a benchmark on a grown store in each database.
func GrownOnBoth(b *testing.B, calls int, run func(*testing.B, store.Config)) {
	b.Run("sqlite", func(b *testing.B) { run(b, Grown(b, calls)) })
	b.Run("postgres", func(b *testing.B) { run(b, GrownInPostgres(b, calls)) })
}

// GrownInPostgres returns the place of a copy of Grown's store. If that is kept, so is the copy, in
// a schema that has the name of its folder.
func GrownInPostgres(t testing.TB, calls int) store.Config {
	t.Helper()
	f, source := &Stage{t: t}, Grown(t, calls)
	if os.Getenv(keepIn) == "" {
		config := storetest.Postgres(t)
		f.copyStore(source, config)
		return config
	}
	schema := "grown_" + strings.ReplaceAll(filepath.Base(source.Dir), "-", "_")
	config := store.Config{Dir: filepath.Join(filepath.Dir(source.Dir), schema), Database: storetest.InSchema(t, schema)}
	if !store.Exists(config.Dir) {
		_, err := storetest.SQL(t, config).Exec(`DROP SCHEMA IF EXISTS ` + schema + ` CASCADE; CREATE SCHEMA ` + schema)
		f.Must(err)
		f.copyStore(source, config)
	}
	return config
}

// copyStore copies the tables in bulk, and the key last. A restore would derive each row again, which is far slower.
func (f *Stage) copyStore(from, to store.Config) {
	ctx := f.t.Context()
	f.Must(storetest.Open(f.t, store.Config{Dir: f.t.TempDir(), Database: to.Database}).Close())
	conn, err := pgx.Connect(ctx, to.Database)
	f.Must(err)
	defer conn.Close(ctx)
	exec := func(statement string) {
		_, err := conn.Exec(ctx, statement)
		f.Must(err)
	}
	pairs := func(query string) map[string]string {
		var all map[string]string
		f.Must(conn.QueryRow(ctx, `SELECT json_object_agg(name, value) FROM (`+query+`) pairs (name, value)`).Scan(&all))
		return all
	}
	indexes := pairs(`SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = current_schema() AND indexname NOT LIKE '%_pkey'`)
	tables := pairs(`SELECT table_name, string_agg(column_name, ',') FROM information_schema.columns
		WHERE table_schema = current_schema() AND table_name <> 'leases' AND is_generated = 'NEVER' GROUP BY 1`)
	exec(`SET maintenance_work_mem = '512MB'`)
	for name := range indexes {
		exec(`DROP INDEX ` + name)
	}
	source := storetest.SQL(f.t, from)
	for name, columns := range tables {
		exec(`TRUNCATE ` + name)
		f.Must(f.copyTable(source, conn, name, strings.Split(columns, ",")))
	}
	for _, definition := range indexes {
		exec(definition)
	}
	for name := range tables {
		exec(`VACUUM ANALYZE ` + name)
	}
	key, err := os.ReadFile(filepath.Join(from.Dir, "signing.key"))
	f.Must(err)
	f.Must(os.MkdirAll(to.Dir, 0o700))
	f.Must(os.WriteFile(filepath.Join(to.Dir, "signing.key"), key, 0o600)) //nolint:gosec // the benchmark's own folder
}

func (f *Stage) copyTable(from *sql.DB, to *pgx.Conn, table string, columns []string) error {
	rows, err := from.Query(`SELECT ` + strings.Join(columns, ", ") + ` FROM ` + table) //nolint:gosec // the schema's own names
	if err != nil {
		return err
	}
	defer rows.Close()
	values, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	_, err = to.CopyFrom(f.t.Context(), pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(into...)
		for i, value := range values {
			if blob, ok := value.([]byte); ok && blob == nil { // which would be NULL
				values[i] = []byte{}
			}
		}
		return values, err
	}))
	return err
}

// CopyOf returns the place of a copy of a grown store that a benchmark may change.
func CopyOf(t testing.TB, source store.Config, inPostgres bool) store.Config {
	t.Helper()
	f := &Stage{t: t}
	if inPostgres {
		config := storetest.Postgres(t)
		f.copyStore(source, config)
		return config
	}
	config := storetest.SQLite(t)
	f.Must(os.CopyFS(config.Dir, os.DirFS(source.Dir)))
	return config
}
