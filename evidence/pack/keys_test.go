package pack_test

import (
	"bytes"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/store"
)

// young is a pilot of one session, on which hold and rotate act a minute apart.
func young(t *testing.T, config store.Config) *pilot {
	p := &pilot{Stage: gatetest.New(t, config), t: t}
	p.sessions = []string{p.Start(gatetest.Policy, false).Ask("search", `{}`).Session}
	state, err := p.Store.Service(t.Context())
	p.Must(err)
	p.key = state.PublicKey
	return p
}

func (p *pilot) hold() {
	p.Pass(time.Minute)
	e, err := publish.Now(p.Store, "qa")
	p.Must(err)
	p.held = append(p.held, evidence.Held{Name: "held", Signed: e.Body})
}

func (p *pilot) rotate() {
	p.Pass(time.Minute)
	key, err := p.Store.Rotate("", "")
	p.Must(err)
	p.key = key.Public
}

func TestPacksAndCheckpointsOutlastRotations(t *testing.T) {
	config, stolen := storetest.SQLite(t), storetest.SQLite(t)
	p := young(t, config)
	first, session := p.key, packfile.Query{Session: p.sessions[0]}
	p.hold()
	p.Must(os.CopyFS(stolen.Dir, os.DirFS(config.Dir)))
	var old bytes.Buffer // the key is rotated while this pack is being written
	p.Must(export.Write(t.Context(), p.Store, &old, export.Request{By: "qa", Progress: func(int64, int64) { p.rotate() }}))
	second := p.key
	p.hold()
	p.rotate()
	p.hold()

	if r, err := verify(old.Bytes(), pack.Options{Key: first, Held: p.held}); err != nil || len(r.Held) != 1 || r.Later != 2 {
		t.Errorf("the old pack gives %+v, %v", r, err)
	}
	refused(t, old.Bytes(), pack.Options{Key: p.key}, "the key of its time")
	latest := p.export(session)
	for _, pinned := range []string{first, second, p.key} {
		if r, err := verify(latest, pack.Options{Key: pinned, Held: p.held}); err != nil || len(r.Held) != 3 || r.PublicKey != p.key {
			t.Errorf("the new pack gives %+v, %v", r, err)
		}
	}
	_, namesake, err := evidence.GenerateSuccessor(first)
	p.Must(err)
	refused(t, latest, pack.Options{Key: namesake}, "does not follow")

	thief := &pilot{Stage: gatetest.New(t, stolen), t: t}
	thief.Pass(time.Hour)
	thief.rotate()
	refused(t, thief.export(session), pack.Options{Key: p.key}, "does not follow")
	refused(t, thief.export(session), pack.Options{Key: first, Held: p.held}, "has not had")
}

func TestPackFailsOnLostCheckpointsUntilTheRestoreIsAccepted(t *testing.T) {
	p := young(t, storetest.SQLite(t))
	p.hold()
	var file bytes.Buffer
	_, err := backup.Write(t.Context(), p.Store, &file, backup.Options{})
	p.Must(err)
	p.Ask("release", `{}`)
	p.hold()
	p.rotate()
	p.hold()
	p.Pass(time.Minute)
	into := store.Config{Dir: t.TempDir(), Now: p.Store.Now}
	_, err = backup.Restore(t.Context(), backup.Request{From: &file, Into: into})
	p.Must(err)
	restored := &pilot{Stage: gatetest.New(t, into), t: t}
	restored.Pass(time.Hour)
	zipped := restored.export(packfile.Query{Session: p.sessions[0]})

	_, err = verify(zipped, pack.Options{Held: p.held, Accepted: []string{"another"}})
	lost, ok := errors.AsType[*evidence.LostError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	r, err := verify(zipped, pack.Options{Held: p.held, Accepted: []string{lost.Restore.ID}})
	if err != nil || len(r.Held) != 1 || len(r.Lost) != 2 {
		t.Errorf("got %+v, %v", r, err)
	}
}
