package main

import (
	"bytes"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestCommandsSayWhatIsErasedAndCopyNothingBack(t *testing.T) {
	t.Parallel()
	const secret = "zqx-chiller"
	var ahead atomic.Int64
	data := t.TempDir()
	r := rig.Start(t, rig.Options{Policy: gatetest.NewSystem(t).Policy(), Store: store.Config{
		Dir: data, Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) },
	}})
	f := gatetest.On(t, r.Store, r.Gate)
	f.Person("owner", "Process owner", "reviewer")
	f.Person("qa", "QA reviewer", "reviewer")
	s := r.Session()
	id := s.Attempt(simulator.Call{Tool: "mcp:qms/update", Input: `{"id": "DEV-1", "changes": {"root_cause": "` + secret + `"}}`})[0]
	r.Await(id, call.Pending, call.StatePending)
	rig.Eventually(t, "the record is looked up", func() bool { return r.Call(id).Seen != nil })
	f.Must(gatetest.Sign(r.Gate, "qa", gatetest.Deciding(r.Call(id), evidence.Deny, secret)))
	r.Await(id, call.HumanDenied, call.StateReconciled)
	f.Must(s.Wait(t.Context()))
	s.Archive()
	rig.Eventually(t, "the session is closed", func() bool {
		whole, err := r.Store.Indexed(t.Context(), s.ID)
		return err == nil && whole.WhyNotClosed() == ""
	})
	r.Stop()

	m := terminal{t: t, home: t.TempDir(), env: append(r.Sim.Env(), "HOLDPOINT_DATA="+data)}
	saved, err := r.Store.Entry(t.Context(), r.Call(id).Seq)
	f.Must(err)
	f.Retain(1, "owner", "qa")
	ahead.Store(int64(8 * gatetest.Day))
	f.Erase("owner", "qa")
	f.Must(r.Store.Update(func(tx *store.Tx) error {
		store.Notes[struct{}]("cursor").Delete(tx, s.ID) // so that sync reads it all again
		return nil
	}))

	m.run(0, "", "sync").has("added 0 events")
	m.run(0, string(saved.Body), "import").has("added 0 of 1 event", "was erased")
	m.run(0, "", "show", id).has(`"outcome": "erased"`, `"started_by": "erased"`)
	m.run(0, "", "report").has("Attempted calls: 1 ")
	m.run(0, "", "verify").has("The log matches", "each by a signed erasure")
	m.run(0, "", "export", "--out", "all.zip").has("Erased under the list", "1 of its sessions")
	m.run(0, "", "verify", "all.zip", "--record", "DEV-1").
		has("Erased under the list", "It has 1 call on DEV-1", "signed deny at", "was erased on")
	files, err := filepath.Glob(filepath.Join(data, "holdpoint.db*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("the store has no files: %v", err)
	}
	for _, name := range files {
		if content, err := os.ReadFile(name); err != nil || bytes.Contains(content, []byte(secret)) {
			t.Errorf("%s has the erased input: %v", name, err)
		}
	}
}
