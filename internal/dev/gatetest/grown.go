package gatetest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// A grown store's calls lie between these times, unless it has a YearOfCalls.
var (
	GrownFrom  = time.Date(2026, 9, 15, 0, 0, 0, 0, time.UTC)
	GrownUntil = GrownFrom.AddDate(0, 0, 105)
)

// YearOfCalls is the size from which a grown store covers the year up to GrownUntil, with twelve
// reviewers and two applications.
const YearOfCalls = 1_000_000

const keepIn = "HOLDPOINT_BENCH_DIR"

// BusyRecord is the record, of the system qms, that about 100 of a large grown store's calls are on.
const BusyRecord = "DEV-BUSY"

// Grown returns the place of an SQLite store that Grow has filled. If HOLDPOINT_BENCH_DIR names a
// folder, the store is kept there for later runs, until the schema changes.
func Grown(t testing.TB, calls int) store.Config {
	t.Helper()
	return keep(t, strconv.Itoa(calls), func(config store.Config) { Grow(t, config, calls) })
}

// GrownSession is Grown for a store whose calls are all in one session. Their inputs and results have about 1 kB each.
func GrownSession(t testing.TB, calls int) store.Config {
	t.Helper()
	return keep(t, fmt.Sprint("session-", calls), func(config store.Config) { grow(t, config, &grower{calls: calls, long: true}) })
}

// GrownSigned is Grown for a store in which every call goes to a reviewer.
func GrownSigned(t testing.TB, calls int) store.Config {
	t.Helper()
	return keep(t, fmt.Sprint("signed-", calls), func(config store.Config) { grow(t, config, &grower{calls: calls, signed: true}) })
}

func keep(t testing.TB, name string, fill func(store.Config)) store.Config {
	t.Helper()
	fresh, kept := storetest.SQLite(t), os.Getenv(keepIn)
	if kept == "" {
		fill(fresh)
		return fresh
	}
	f := &Stage{t: t}
	f.Must(storetest.Open(t, fresh).Close())
	var schema []byte
	f.Must(storetest.SQL(t, fresh).QueryRow(`SELECT group_concat(sql) FROM sqlite_schema`).Scan(&schema))
	config := store.Config{Dir: filepath.Join(kept, fmt.Sprintf("%s-%.8s", name, wire.Digest(schema)))}
	if _, err := os.Stat(config.Dir); err != nil {
		f.Must(os.MkdirAll(kept, 0o700))
		growing, err := os.MkdirTemp(kept, "growing-")
		f.Must(err)
		defer os.RemoveAll(growing)
		fill(store.Config{Dir: growing})
		f.Must(os.Rename(growing, config.Dir))
	}
	return config
}

// Grow fills a new store with a pilot of so many calls, in sessions of 100 of which six are open
// at once. It appends what the gate would, many calls to a transaction.
func Grow(t testing.TB, config store.Config, calls int) {
	t.Helper()
	grow(t, config, &grower{calls: calls})
}

func grow(t testing.TB, config store.Config, g *grower) {
	t.Helper()
	g.from, g.reviewers, g.writer = GrownFrom, 3, newWriter()
	g.random = rand.New(rand.NewPCG(1, 2)) //nolint:gosec // it has to repeat
	if g.calls >= YearOfCalls {
		g.from, g.reviewers = GrownUntil.AddDate(-1, 0, 0), 12
	}
	g.now = g.from
	config.Now = func() time.Time { return g.now }
	s := storetest.Open(t, config)
	f := On(t, s, nil)
	f.Start(grownPolicy, false)
	for i := range g.reviewers {
		f.Person(fmt.Sprint("qa-", i+1), fmt.Sprint("QA reviewer ", i+1), "qa")
	}
	var err error
	g.policy, err = policy.Parse("policy.yaml", []byte(grownPolicy))
	f.Must(err)
	for g.made < g.calls {
		f.Must(s.Update(g.sessions))
	}
	f.Must(s.CatchUpIndex(t.Context()))
	f.Must(s.Close())
}
