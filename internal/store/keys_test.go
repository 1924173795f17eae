package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

func published(s *store.Store) (held evidence.Held, err error) {
	err = s.Update(func(tx *store.Tx) error {
		held.Signed = tx.Publish(service.Publication{By: service.Host}).Body
		return nil
	})
	return held, err
}

func keyFiles(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "signing.key*"))
	return files
}

func copyKey(t *testing.T, from, to string) {
	t.Helper()
	text, err := os.ReadFile(from)
	must(t, errors.Join(err, os.WriteFile(to, text, 0o600)))
}

func TestRotationsAmongWritersKeepEveryCheckpointValid(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		var group sync.WaitGroup
		held := make(chan evidence.Held, 9)
		for range 3 {
			s := storetest.Open(t, config)
			group.Go(func() {
				for range 3 {
					h, publishing := published(s)
					_, rotating := s.Rotate("", "")
					_, verifying := s.Verify(t.Context())
					if held <- h; errors.Join(publishing, rotating, verifying) != nil {
						t.Error(publishing, rotating, verifying)
					}
				}
			})
		}
		group.Wait()
		close(held)
		s := storetest.Open(t, config)
		verified(t, s, 19)
		custody, err := s.Custody(t.Context())
		if must(t, err); len(custody.Keys) != 10 || len(keyFiles(config.Dir)) != 1 {
			t.Errorf("the log has %d keys, and the folder %v", len(custody.Keys), keyFiles(config.Dir))
		}
		for h := range held {
			_, err := custody.Check(h, 19, func(size int64) (evidence.Hash, error) { return s.Root(t.Context(), size) })
			must(t, err)
		}
	})
}

func TestRotationSurvivesACrashOnEitherSideOfItsCommit(t *testing.T) {
	config := storetest.SQLite(t)
	s, key, spare := filled(t, config), filepath.Join(config.Dir, "signing.key"), filepath.Join(t.TempDir(), "old")
	copyKey(t, key, spare)
	next, err := s.PrepareKey(t.Context()) // the folder is now as a crash before the commit leaves it
	must(t, err)
	_, err = published(storetest.Open(t, config))
	must(t, err)
	verified(t, s, 11)

	_, err = s.Rotate(next, "")
	must(t, errors.Join(err, os.Rename(key, next))) // and now as one after it does
	copyKey(t, spare, key)
	s = storetest.Open(t, config)
	verified(t, s, 12)
	_, err = published(s)
	if must(t, err); len(keyFiles(config.Dir)) != 1 {
		t.Errorf("the folder has %v", keyFiles(config.Dir))
	}
	verified(t, s, 13)
	if _, err := s.Rotate(spare, ""); err == nil || !strings.Contains(err.Error(), "has had") {
		t.Errorf("going back to the retired key gave %v", err)
	}
}

func TestReplicaWritesOnlyOnceItHasTheNewKey(t *testing.T) {
	config := storetest.Postgres(t)
	s, own := filled(t, config), store.Config{Dir: t.TempDir(), Database: config.Database}
	share := func(path string) { copyKey(t, path, filepath.Join(own.Dir, filepath.Base(path))) }
	share(keyFiles(config.Dir)[0])
	replica := storetest.Open(t, own)
	next, err := s.PrepareKey(t.Context())
	must(t, err)
	share(next)
	_, err = s.Rotate(next, "")
	must(t, err)
	_, err = published(replica)
	must(t, err)

	_, err = s.Rotate("", "")
	must(t, err)
	if _, err := published(replica); err == nil || !strings.Contains(err.Error(), "copy that file") {
		t.Errorf("with the retired key, got %v", err)
	}
	verified(t, replica, 13)
	share(keyFiles(config.Dir)[0])
	_, err = published(replica)
	must(t, err)
}

func TestRetiredKeySignsNoLaterHead(t *testing.T) {
	config := storetest.SQLite(t)
	s := filled(t, config)
	var retired note.Signer
	must(t, s.Update(func(tx *store.Tx) error { _, retired = tx.Key(); return nil }))
	_, err := s.Rotate("", "")
	must(t, err)
	v, err := s.Verify(t.Context())
	must(t, err)
	signed, err := v.Checkpoint.Sign(retired)
	must(t, err)
	_, err = storetest.SQL(t, config).Exec(`UPDATE head SET checkpoint = $1`, signed)
	must(t, err)
	_, writing := published(s)
	if _, err := s.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), "retired after 10") || writing == nil {
		t.Errorf("verifying gave %v, and writing %v", err, writing)
	}
}
