package call_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io/fs"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// sessionsIn returns the entries of a pack's sessions.
func sessionsIn(t *testing.T, pack string) map[string][]evidence.Entry {
	t.Helper()
	files, err := zip.OpenReader(pack)
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	sessions := map[string][]evidence.Entry{}
	names, _ := fs.Glob(files, packfile.SessionEntries+"*")
	for _, name := range names {
		text, _ := fs.ReadFile(files, name)
		for line := range bytes.Lines(text) {
			e, err := packfile.DecodeEntry(line)
			if err != nil {
				t.Fatal(err)
			}
			sessions[e.Session] = append(sessions[e.Session], e)
		}
	}
	return sessions
}

func TestShelvingCallsChangesNothingThatIsDerived(t *testing.T) {
	call.HoldAtMost(t, 0)
	var room spool.Spool
	defer room.Close()
	for _, pack := range []string{"1-rich", "1-campaign"} {
		for id, entries := range sessionsIn(t, "../../dev/formats/testdata/"+pack+"/packs/whole.zip") {
			entry := func(seq int64) (evidence.Entry, error) {
				return entries[slices.IndexFunc(entries, func(e evidence.Entry) bool { return e.Seq == seq })], nil
			}
			whole, long := call.Replay(id, entry), call.ReplayLong(id, entry, &room)
			for _, e := range entries {
				if err := cmp.Or(whole.Apply(e), long.Apply(e)); err != nil {
					t.Fatal(err)
				}
			}
			changes, err := whole.Flush()
			want, got := map[string]any{id: changes.Session}, map[string]any{id: &long.Session}
			for _, c := range changes.Calls {
				want[c.ID] = c
			}
			for _, x := range changes.Exceptions {
				want[x.ID] = x
			}
			for c := range long.Calls() {
				got[c.ID] = c
			}
			for _, x := range long.Exceptions() {
				got[x.ID] = x
			}
			wantJSON, _ := json.Marshal(want, json.Deterministic(true))
			gotJSON, _ := json.Marshal(got, json.Deterministic(true))
			if err := cmp.Or(err, long.Err()); err != nil || len(gotJSON) == 0 || !bytes.Equal(gotJSON, wantJSON) {
				t.Errorf("%s: %v\n got %s\nwant %s", id, err, gotJSON, wantJSON)
			}
		}
	}
	if room.Size() == 0 {
		t.Error("no call was shelved")
	}
}
