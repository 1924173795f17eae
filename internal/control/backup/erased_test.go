package backup_test

import (
	"bytes"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestErasedSessionsAreRestoredAsErased(t *testing.T) {
	t.Parallel()
	f := started(t, storetest.SQLite(t))
	f.Person("qa", "QA reviewer", "qa")
	f.Person("owner", "Process owner", "process-owner")
	c := f.Attempt(f.Session(), "update", `{"cause": "chiller"}`, gatetest.Denied).Terminate().Dispose("qa", "The chiller.")
	f.Retain(1, "owner", "qa")
	f.Pass(8 * gatetest.Day)
	f.Erase("owner", "qa")
	file := take(t, f.Store, backup.Options{})
	if bytes.Contains(unpacked(t, file), []byte("chiller")) {
		t.Error("the backup has what was erased")
	}
	storetest.Both(t, func(t *testing.T, config store.Config) {
		_, err := backup.Restore(t.Context(), backup.Request{From: bytes.NewReader(file), Into: config})
		must(t, err)
		s := storetest.Open(t, config)
		_, err = s.Verify(t.Context())
		must(t, err)
		held, err := s.Call(t.Context(), c.Session, c.ID)
		if must(t, err); held.Erased == nil || held.Class != c.Now().Class {
			t.Errorf("the call is %+v", held)
		}
	})
}
