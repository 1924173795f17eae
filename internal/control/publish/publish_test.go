package publish_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

func TestOneCheckpointAnIntervalReachesAFolderThatWasAway(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f, folder := gatetest.New(t, config), filepath.Join(t.TempDir(), "share")
		run := func(until string, done func() bool) {
			ctx, stop := context.WithCancel(t.Context())
			ended := make(chan error)
			go func() {
				ended <- publish.Schedule{Every: 10 * time.Millisecond, Folder: folder}.Run(ctx, f.Store, slog.New(slog.DiscardHandler))
			}()
			rig.Eventually(t, until, done)
			stop()
			f.Must(<-ended)
		}
		holds := func(n int) func() bool {
			return func() bool { files, _ := os.ReadDir(folder); return len(files) == n }
		}
		troubled := func() bool {
			h, err := health.Read(t.Context(), f.Store.Reader, &service.State{}, f.Store.Now())
			trouble := h.Folder
			f.Must(err)
			return trouble != nil
		}
		run("the folder is known to be away", troubled)
		f.Must(publish.Schedule{}.Run(t.Context(), f.Store, nil))
		if troubled() {
			t.Error("a folder that was given up is still a trouble")
		}
		run("it is known again", troubled)
		f.Must(os.Mkdir(folder, 0o700))
		if run("the checkpoint is in the folder", holds(1)); troubled() {
			t.Error("the trouble has outlasted its cause")
		}
		f.Pass(time.Second)
		run("the next is", holds(2))
		if size, err := f.Store.Size(t.Context()); err != nil || size != 3 {
			t.Errorf("the log has %d entries, want its origin and two checkpoints: %v", size, err)
		}
	})
}

func TestPublishedCheckpointCannotServeAsAHead(t *testing.T) {
	config := storetest.SQLite(t)
	s, db := storetest.Open(t, config), storetest.SQL(t, config)
	var edge []byte
	if err := db.QueryRow(`SELECT edge FROM head`).Scan(&edge); err != nil {
		t.Fatal(err)
	}
	e, err := publish.Now(s, "qa")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := db.Exec(`DELETE FROM entries WHERE seq >= $1; UPDATE head SET edge = $2, checkpoint = $3`, e.Seq, edge,
		e.Body); err != nil {
		t.Fatal(err)
	}
	_, unverified := s.Verify(t.Context())
	_, unwritten := publish.Now(s, "qa")
	for want, err := range map[string]error{"head was changed": unverified, "lacks entry 1": unwritten} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("a log that was cut back to a published checkpoint gives %v, want %q", err, want)
		}
	}
}
