package pack_test

import (
	"os"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestHeldCheckpointsExposeTheKeyHolder(t *testing.T) {
	config := storetest.SQLite(t)
	honest := newPilot(t, config)
	earlier := honest.export(middleDay)
	copied := store.Config{Dir: t.TempDir()}
	honest.Must(os.CopyFS(copied.Dir, os.DirFS(config.Dir)))
	honest.Ask("release", `{}`)
	e, err := publish.Now(honest.Store, "qa")
	honest.Must(err)
	last := []evidence.Held{{Name: "last", Signed: e.Body}}
	all := pack.Options{Held: append(last, honest.held...)}

	if r, err := verify(earlier, all); err != nil || len(r.Held) != 3 || r.Later != 1 {
		t.Errorf("a pack that was made before the last checkpoint gives %+v, %v", r, err)
	}
	refused(t, earlier, pack.Options{Held: last}, "published after it was made")

	forger := &pilot{Stage: gatetest.New(t, copied), t: t}
	forger.Pass(100 * time.Hour)
	cut := forger.export(middleDay)
	if _, err := verify(cut, pack.Options{Key: honest.key}); err != nil {
		t.Fatalf("only a held checkpoint can tell, yet: %v", err)
	}
	refused(t, cut, all, "last", "cut off")

	for range 3 {
		forger.Import("search", `{}`)
	}
	refused(t, forger.export(days("2027-01", "2027-01")), all, "last", "were changed")
	refused(t, forger.export(ofRecord), all, "last", "not the one that the checkpoint was taken of")
}
