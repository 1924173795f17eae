package backup_test

import (
	"bytes"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestAnUnfinishedErasureWaitsForAPersonAfterARestore(t *testing.T) {
	t.Parallel()
	config, ctx := storetest.SQLite(t), t.Context()
	f := gatetest.New(t, config).Start(gatetest.Policy, false)
	f.Person("owner", "Process owner", "reviewer")
	f.Person("qa", "QA reviewer", "reviewer")
	c := f.Attempt(f.Session(), "search", `{}`, gatetest.Allowed).Result(false).Terminate()
	f.Retain(30, "owner", "qa")
	f.Pass(40 * gatetest.Day)
	_, err := storetest.SQL(t, config).Exec(`ALTER TABLE search RENAME TO away`) // so that the erasure fails
	must(t, err)
	f.Erase("owner", "qa")
	_, err = storetest.SQL(t, config).Exec(`ALTER TABLE away RENAME TO search`)
	must(t, err)

	into := storetest.SQLite(t)
	into.Now = f.Store.Now
	_, err = backup.Restore(ctx, backup.Request{From: bytes.NewReader(take(t, f.Store, backup.Options{})), Into: into})
	must(t, err)
	restored := storetest.Open(t, into)
	check := func(wantErased bool) {
		t.Helper()
		session, err := restored.Session(ctx, c.Session)
		must(t, err)
		unfinished, err := gate.ErasureUnfinished(ctx, restored.Reader)
		must(t, err)
		if erased := session.Erased != nil; erased != wantErased || unfinished == wantErased {
			t.Fatalf("the session is erased: %t, and the erasure unfinished: %t", erased, unfinished)
		}
	}
	must(t, gate.New(restored).ResumeErasures(ctx))
	check(false)
	must(t, gate.New(restored).FinishErasures(ctx))
	check(true)
}
