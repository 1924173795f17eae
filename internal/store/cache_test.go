package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Two handles on one store stand for two processes: they share no cache.

func write(t *testing.T, s *store.Store, change func(*store.Tx)) {
	t.Helper()
	must(t, s.Update(func(tx *store.Tx) error {
		change(tx)
		return nil
	}))
}

func appendAccount(tx *store.Tx, user, name string) {
	tx.Append(store.Record{Kind: service.KindAccount, Key: user, Data: service.Account{User: user, Name: name}})
}

func asJSON(v any) string {
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(text)
}

// checkCaches compares what a handle's reader and writer remember, of the service and of some
// sessions, with a fresh fold of the log. It leaves all of that in their caches.
func checkCaches(t *testing.T, s *store.Store, sessions ...string) {
	t.Helper()
	var differences []string
	compare := func(what string, cached, folded any) {
		if got, want := asJSON(cached), asJSON(folded); got != want {
			differences = append(differences, fmt.Sprintf("%s is\n%s\nand the log gives\n%s", what, got, want))
		}
	}
	var state service.State
	must(t, s.EachEntry(t.Context(), "", math.MaxInt64, state.Apply))
	read, err := s.Service(t.Context())
	must(t, err)
	compare("the reader's state", read, &state)
	write(t, s, func(tx *store.Tx) { compare("the writer's state", tx.Service(), &state) })
	for _, session := range sessions {
		folded, err := s.Folded(t.Context(), session)
		must(t, err)
		write(t, s, func(tx *store.Tx) {
			ledger := tx.Ledger(session)
			compare("the writer's session", &ledger.Session, folded.Session)
			for _, c := range folded.Calls {
				compare("the writer's call", ledger.Call(c.ID), c)
			}
		})
	}
	for _, difference := range differences {
		t.Error(difference)
	}
}

// rewrittenAccounts returns the accounts whose index rows act writes. It marks the rows by the sign of their seq.
func rewrittenAccounts(t *testing.T, s *store.Store, config store.Config, act func()) (users []string) {
	t.Helper()
	checkCaches(t, s) // so that act reads no marked row
	db := storetest.SQL(t, config)
	_, err := db.Exec(`UPDATE service SET seq = -seq WHERE id <> ''`)
	must(t, err)
	act()
	rows, err := db.Query(`SELECT id FROM service WHERE id <> '' AND seq > 0 ORDER BY id`)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var user string
		must(t, rows.Scan(&user))
		users = append(users, user)
	}
	_, err = db.Exec(`UPDATE service SET seq = -seq WHERE seq < 0`)
	must(t, errors.Join(err, rows.Err()))
	return users
}

func TestASignInRewritesNoAccountAndAChangeOnlyItsOwn(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config)
		f.Person("ann", "Ann", "qa")
		write(t, f.Store, func(tx *store.Tx) { appendAccount(tx, "bob", "Bob") })
		signIn := func() {
			_, err := f.Identity.SignIn(t.Context(), "ann", gatetest.Password)
			must(t, err)
		}
		if users := rewrittenAccounts(t, f.Store, config, signIn); len(users) > 0 {
			t.Errorf("a sign-in rewrote %v", users)
		}
		suspend := func() { must(t, f.Identity.Suspend("ann")) }
		if users := rewrittenAccounts(t, f.Store, config, suspend); !slices.Equal(users, []string{"ann"}) {
			t.Errorf("suspending ann rewrote %v", users)
		}
		checkCaches(t, f.Store)
	})
}

func TestARolledBackWriteLeavesNoTraceInACache(t *testing.T) {
	for name, fail := range map[string]func(*store.Tx) error{
		"error": func(*store.Tx) error { return errors.New("changed my mind") },
		"panic": func(*store.Tx) error { panic("a bug") },
		"refused entry": func(tx *store.Tx) error { //nolint:unparam // the table gives it its type
			tx.Append(store.Record{Kind: "unknown"})
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.Both(t, func(t *testing.T, config store.Config) {
				ours, theirs := filled(t, config), storetest.Open(t, config)
				write(t, ours, func(tx *store.Tx) { appendAccount(tx, "ann", "Ann") })
				checkCaches(t, ours, "sesn_1")
				err := ours.Update(func(tx *store.Tx) error {
					appendAccount(tx, "ann", "Never")
					appendAccount(tx, "ghost", "Never")
					appendCall(tx, "sesn_1", "sevt_never")
					if _, err := tx.Reader().Service(t.Context()); err != nil { // which writes the rows, and reads them back
						t.Error(err)
					}
					return fail(tx)
				})
				if err == nil {
					t.Fatal("the write succeeded")
				}
				// The other handle takes the positions that the failed entries had.
				write(t, theirs, func(tx *store.Tx) {
					appendAccount(tx, "bob", "Bob")
					appendAccount(tx, "cy", "Cy")
					appendCall(tx, "sesn_2", "sevt_9")
				})
				checkCaches(t, ours, "sesn_1", "sesn_2")
				verified(t, ours, 14)
			})
		})
	}
}

func TestAWriterKeepsTheLedgersThatAnotherHasNotTouched(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		ours, theirs := filled(t, config), storetest.Open(t, config)
		var untouched *call.Ledger
		write(t, ours, func(tx *store.Tx) {
			appendAccount(tx, "ann", "Ann")
			appendCall(tx, "sesn_2", "sevt_9")
			untouched = tx.Ledger("sesn_1")
		})
		write(t, theirs, func(tx *store.Tx) {
			appendAccount(tx, "bob", "Bob")
			appendCall(tx, "sesn_2", "sevt_10")
		})
		write(t, ours, func(tx *store.Tx) {
			if tx.Ledger("sesn_1") != untouched {
				t.Error("it read the ledger again")
			}
		})
		checkCaches(t, ours, "sesn_1", "sesn_2")
	})
}

func TestCachesCatchUpWithAnotherHandle(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		theirs := gatetest.New(t, config).Start(gatetest.Policy, false)
		ours := storetest.Open(t, config)
		theirs.Person("admin", "Administrator", service.Admin)
		theirs.Person("owner", "Process owner", "reviewer")
		theirs.Person("qa", "QA reviewer", "reviewer")
		c := theirs.Ask("close", `{}`)
		checkCaches(t, ours, c.Session)

		for _, step := range []struct {
			name string
			do   func()
		}{
			{"a decision", func() { c.Sign("qa", wire.Allow, "Checked.").Deliver().Result(false).Terminate() }},
			{"an invitation", func() {
				link, err := theirs.Identity.As("admin").Because("Asked for.").Reinvite("qa")
				theirs.Must(errors.Join(err, theirs.Identity.Accept(t.Context(), link, gatetest.Password)))
			}},
			{"a confirmation, which changes an account with no entry about it", func() {
				state, err := theirs.Store.Service(t.Context())
				theirs.Must(err)
				theirs.Must(gatetest.Sign(theirs.Gate, "owner", evidence.Statement{
					Act: evidence.ActConfirm, Subject: evidence.Subject{Account: "qa", Entry: state.Accounts["qa"].Entry},
					Decision: evidence.Confirm, Reason: "In person.",
				}))
			}},
			{"a rotation", func() {
				_, err := theirs.Store.Rotate("", "")
				theirs.Must(err)
			}},
			{"an erasure", func() {
				theirs.Retain(1, "owner", "qa")
				theirs.Pass(8 * gatetest.Day)
				theirs.Erase("owner", "qa")
			}},
			{"a reindex", func() { theirs.Must(theirs.Store.Reindex(t.Context())) }},
		} {
			t.Log("after", step.name)
			step.do()
			checkCaches(t, ours, c.Session)
			write(t, ours, func(tx *store.Tx) { appendAccount(tx, "bob", step.name) })
			checkCaches(t, theirs.Store, c.Session)
		}
		if c.Now().Erased == nil {
			t.Error("the call was not erased")
		}
	})
}

func TestAWriterFarBehindMissesNothing(t *testing.T) {
	const maxCatchUp = 10_000
	storetest.Both(t, func(t *testing.T, config store.Config) {
		ours, theirs := filled(t, config), storetest.Open(t, config)
		write(t, ours, func(tx *store.Tx) { appendAccount(tx, "ann", "Ann") })
		checkCaches(t, ours, "sesn_1")
		write(t, theirs, func(tx *store.Tx) {
			for range maxCatchUp {
				tx.Append(store.Record{Kind: call.KindCatchUp, Session: "sesn_2", Data: call.CatchUp{}})
			}
			appendAccount(tx, "ann", "Anne")
			appendCall(tx, "sesn_1", "sevt_9")
		})
		checkCaches(t, ours, "sesn_1")
	})
}

func TestAReindexMendsWhatWasCachedFromDamagedRows(t *testing.T) {
	for _, reindexer := range []string{"the same handle", "another handle"} {
		t.Run(reindexer, func(t *testing.T) {
			storetest.Both(t, func(t *testing.T, config store.Config) {
				theirs := filled(t, config)
				write(t, theirs, func(tx *store.Tx) { appendAccount(tx, "ann", "Ann") })
				db := storetest.SQL(t, config)
				for row, doc := range map[string]string{
					`service SET doc = $1 WHERE id = ''`:    `{"entry": 10, "workspace": "damaged"}`,
					`service SET doc = $1 WHERE id = 'ann'`: `{"user": "ann", "name": "damaged"}`,
					`sessions SET doc = $1`:                 `{"id": "sesn_1", "title": "damaged"}`,
				} {
					_, err := db.Exec(`UPDATE `+row, []byte(doc))
					must(t, err)
				}
				ours := storetest.Open(t, config)
				_, err := ours.Service(t.Context())
				must(t, err)
				write(t, ours, func(tx *store.Tx) {
					tx.Service()
					tx.Ledger("sesn_1")
				})

				if reindexer == "the same handle" {
					theirs = ours
				}
				must(t, theirs.Reindex(t.Context()))
				checkCaches(t, ours, "sesn_1")
				verified(t, ours, 12)
			})
		})
	}
}

// On SQLite a restore makes a new file, which a handle that is already open never sees.
func TestCachesForgetWhatARestoreHasLost(t *testing.T) {
	config := storetest.Postgres(t)
	ours := filled(t, config)
	write(t, ours, func(tx *store.Tx) { appendAccount(tx, "ann", "Ann") })
	var file bytes.Buffer
	_, err := backup.Write(t.Context(), ours, &file, backup.Options{})
	must(t, err)
	write(t, ours, func(tx *store.Tx) {
		appendCall(tx, "sesn_1", "sevt_lost")
		appendCall(tx, "sesn_1", "sevt_lost_too")
		appendAccount(tx, "lost", "Lost")
	})
	checkCaches(t, ours, "sesn_1")

	const tables = `entries, head, notes, revision, leases, service, sessions, threads, calls, signers, debits, exceptions, ` +
		`signatures, search, unindexed`
	_, err = storetest.SQL(t, config).Exec(`DROP TABLE ` + tables)
	must(t, err)
	_, err = backup.Restore(t.Context(), backup.Request{From: &file, Into: config})
	must(t, err)
	write(t, storetest.Open(t, config), func(tx *store.Tx) { // which takes the log past where it was
		appendAccount(tx, "bob", "Bob")
		appendAccount(tx, "cy", "Cy")
	})
	checkCaches(t, ours, "sesn_1")
}
