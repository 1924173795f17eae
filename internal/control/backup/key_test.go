package backup_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

func keyOf(t *testing.T, s *store.Store) string {
	custody, err := s.Custody(t.Context())
	must(t, err)
	return custody.Key()
}

func packOf(t *testing.T, s *store.Store) string {
	var zipped bytes.Buffer
	must(t, export.Write(t.Context(), s, &zipped, export.Request{By: "qa"}))
	path := filepath.Join(t.TempDir(), "pack.zip")
	must(t, os.WriteFile(path, zipped.Bytes(), 0o600))
	return path
}

func TestLogGoesOnUnderANewKeyAndOriginAfterALoss(t *testing.T) {
	t.Parallel()
	old := started(t, storetest.SQLite(t))
	first, before := keyOf(t, old.Store), hold(t, old.Store)
	file := take(t, old.Store, backup.Options{})
	for range 5 {
		old.Ask("search", `{}`)
	}
	lost := hold(t, old.Store)
	old.Pass(time.Minute)
	lostPack := packOf(t, old.Store)

	// The same backup is restored twice, and the first of those stores is lost too.
	held := []evidence.Held{before, lost}
	origins := map[string]bool{evidence.Origin(first): true}
	var s *store.Store
	for _, into := range []store.Config{storetest.Postgres(t), storetest.SQLite(t)} {
		old.Pass(time.Hour)
		into.Now = old.Store.Now
		_, err := backup.Restore(t.Context(), backup.Request{From: bytes.NewReader(file), Into: into, Key: first, Held: held})
		must(t, err)
		s = storetest.Open(t, into)
		old.Pass(time.Minute)
		after := hold(t, s)
		origin, _, _ := strings.Cut(string(after.Signed), "\n")
		if origins[origin] || origin != evidence.Origin(keyOf(t, s)) {
			t.Fatalf("a restored log signs as %s, after %v", origin, origins)
		}
		origins[origin], held = true, append(held, after)
	}
	old.Pass(time.Minute)
	latest := packOf(t, s)

	_, err := pack.Verify(t.Context(), latest, pack.Options{Key: first, Held: held})
	gone, explained := errors.AsType[*evidence.LostError](err)
	if !explained {
		t.Fatalf("before the restore is accepted, the pack gives %v", err)
	}
	accepted := []string{gone.Restore.ID}
	for _, pinned := range []string{first, keyOf(t, s)} {
		r, err := pack.Verify(t.Context(), latest, pack.Options{Key: pinned, Held: held, Accepted: accepted})
		if err != nil || len(r.Held) != 2 || len(r.Lost) != 2 {
			t.Errorf("the new pack gives %+v, %v", r, err)
		}
	}
	if r, err := pack.Verify(t.Context(), lostPack, pack.Options{Key: first, Held: held}); err != nil || len(r.Held) != 2 || r.Later != 2 {
		t.Errorf("the pack of the lost time gives %+v, %v", r, err)
	}
	// An old service that went on running is no loss that a restore could excuse.
	_, err = pack.Verify(t.Context(), latest, pack.Options{Held: []evidence.Held{hold(t, old.Store)}, Accepted: accepted})
	if err == nil || !strings.Contains(err.Error(), "retired") {
		t.Errorf("a later checkpoint of the old store gives %v", err)
	}
}

func TestMoveKeepsTheKeyAndMayKeepTheFolder(t *testing.T) {
	t.Parallel()
	from, into := storetest.SQLite(t), storetest.Postgres(t)
	f := started(t, from)
	must(t, f.Store.CloseForMove())
	file := take(t, f.Store, backup.Options{WithoutKey: true})
	move := func(into store.Config) error {
		into.Dir, into.Now = from.Dir, f.Store.Now
		_, err := backup.Restore(t.Context(), backup.Request{From: bytes.NewReader(file), Into: into, Move: true})
		return err
	}
	must(t, move(into))
	into.Dir = from.Dir
	moved := storetest.Open(t, into)
	if hold(t, moved); keyOf(t, moved) != keyOf(t, f.Store) {
		t.Error("the key has changed")
	}
	if err := move(storetest.Postgres(t)); err == nil || !strings.Contains(err.Error(), "name a new data folder") {
		t.Errorf("a second move from that folder gave %v", err)
	}
}

func TestRestoreTakesAStoresFolderOnlyIfItsLogIsGone(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	s := storetest.Open(t, config)
	hold(t, s)
	file, key := take(t, s, backup.Options{WithoutKey: true}), keyOf(t, s)
	restore := func(into store.Config) error {
		_, err := backup.Restore(t.Context(), backup.Request{From: bytes.NewReader(file), Into: into})
		return err
	}
	err := restore(store.Config{Dir: config.Dir, Database: storetest.Postgres(t).Database})
	if err == nil || !strings.Contains(err.Error(), "name a new data folder") {
		t.Errorf("beside a log that is there, got %v", err)
	}
	hold(t, s)

	must(t, errors.Join(s.Close(), os.Remove(filepath.Join(config.Dir, "holdpoint.db"))))
	must(t, restore(config))
	restored := gatetest.New(t, config).Store
	hold(t, restored)
	kept, err := os.ReadFile(filepath.Join(config.Dir, "retired-"+strings.Split(key, "+")[1]+".key"))
	if must(t, err); !strings.Contains(string(kept), key) || keyOf(t, restored) == key {
		t.Error("the old key was not kept for its other backups, or is still in force")
	}
}
