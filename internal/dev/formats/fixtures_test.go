package formats_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

// fixture is a folder of testdata that is laid out as doc.go describes.
type fixture struct {
	name     string
	passkeys int // signatures made with one
	packs    int
}

var (
	rich     = fixture{name: "1-rich", passkeys: 61, packs: 10}
	campaign = fixture{name: "1-campaign", packs: 1}
)

func eachFixture(t *testing.T, test func(*testing.T, fixture)) {
	for _, f := range []fixture{rich, campaign} {
		t.Run(f.name, func(t *testing.T) { test(t, f) })
	}
}

func (f fixture) path(name string) string { return filepath.Join("testdata", f.name, name) }

func (f fixture) read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(f.path(name))
	must(t, err)
	return content
}

func (f fixture) text(t *testing.T, name string) string {
	t.Helper()
	return strings.TrimSpace(string(f.read(t, name)))
}

// held returns the checkpoints in one of the fixture's folders.
func (f fixture) held(t *testing.T, folder string) (all []evidence.Held) {
	t.Helper()
	files, err := os.ReadDir(f.path(folder))
	must(t, err)
	for _, file := range files {
		found, err := evidence.FindHeld(file.Name(), f.read(t, filepath.Join(folder, file.Name())))
		must(t, err)
		all = append(all, found...)
	}
	return all
}

// unpack returns the place of a copy of the fixture's store.
func (f fixture) unpack(t *testing.T) store.Config {
	t.Helper()
	zipped, err := gzip.NewReader(bytes.NewReader(f.read(t, "store/holdpoint.db.gz")))
	must(t, err)
	database, err := io.ReadAll(zipped)
	must(t, err)
	config := storetest.SQLite(t)
	must(t, os.WriteFile(filepath.Join(config.Dir, "holdpoint.db"), database, 0o600))
	must(t, os.WriteFile(filepath.Join(config.Dir, "signing.key"), f.read(t, "store/signing.key"), 0o600))
	return config
}

// check fails the test unless s has all that the fixture was made with, and can go on.
func (f fixture) check(t *testing.T, s *store.Store) {
	t.Helper()
	v, err := s.Verify(t.Context())
	if err != nil {
		t.Fatalf("%v; if an index or a fold has changed, raise the revision in package store", err)
	}
	if v.Passkeys != f.passkeys {
		t.Errorf("it has %d passkey signatures, want %d", v.Passkeys, f.passkeys)
	}
	custody, err := s.Custody(t.Context())
	must(t, err)
	rootAt := func(size int64) (evidence.Hash, error) { return s.Root(t.Context(), size) }
	for _, h := range f.held(t, "checkpoints") {
		_, err := custody.Check(h, v.Checkpoint.Size, rootAt)
		must(t, err)
	}
	checkFacts(t, f, s)
	must(t, identity.New(s).Authenticate(t.Context(), "owner", "owner", gatetest.Password))
	_, err = publish.Now(s, "qa")
	must(t, err)
}

func TestEachStoreOpens(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) { f.check(t, storetest.Open(t, f.unpack(t))) })
}

func TestEachStoreOpensAfterARebuild(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		config := f.unpack(t)
		_, err := storetest.SQL(t, config).Exec(`UPDATE revision SET indexes = 0; DELETE FROM calls; DELETE FROM exceptions`)
		must(t, err)
		f.check(t, storetest.Open(t, config))
	})
}

func TestEachBackupRestores(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		storetest.Both(t, func(t *testing.T, config store.Config) {
			from := bytes.NewReader(f.read(t, "store.backup"))
			request := backup.Request{From: from, Into: config, Key: f.text(t, "first-key.txt"), Held: f.held(t, "checkpoints")}
			_, err := backup.Restore(t.Context(), request)
			must(t, err)
			f.check(t, storetest.Open(t, config))
		})
	})
}

func TestEachPackVerifies(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		packs, err := filepath.Glob(f.path("packs/*.zip"))
		if err != nil || len(packs) != f.packs {
			t.Fatalf("found %d packs, want %d: %v", len(packs), f.packs, err)
		}
		for _, path := range packs {
			t.Run(filepath.Base(path), func(t *testing.T) {
				r, err := pack.Verify(t.Context(), path, pack.Options{Key: f.text(t, "first-key.txt"), Held: f.held(t, "checkpoints")})
				must(t, err)
				if len(r.Held) == 0 {
					t.Error("it matches no held checkpoint")
				}
				if filepath.Base(path) == "whole.zip" && r.Passkeys != f.passkeys {
					t.Errorf("it has %d passkey signatures, want %d", r.Passkeys, f.passkeys)
				}
			})
		}
	})
}

// Whoever accepted a restore noted its id, so the id must not change.
func TestALostCheckpointNeedsItsRestoreAccepted(t *testing.T) {
	options := pack.Options{Held: append(rich.held(t, "checkpoints"), rich.held(t, "lost-checkpoints")...)}
	if _, err := pack.Verify(t.Context(), rich.path("packs/whole.zip"), options); !errors.As(err, new(*evidence.LostError)) {
		t.Errorf("with the restore not accepted, the pack gives %v", err)
	}
	options.Accepted = []string{rich.text(t, "restore-id.txt")}
	_, err := pack.Verify(t.Context(), rich.path("packs/whole.zip"), options)
	must(t, err)
}
