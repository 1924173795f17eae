package feed_test

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/feed"
)

func backUp(t *testing.T, s *store.Store) []byte {
	t.Helper()
	var file bytes.Buffer
	if _, err := backup.Write(t.Context(), s, &file, backup.Options{}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// restore returns a store that has grown since it was restored.
func restore(t *testing.T, file []byte) *store.Store {
	t.Helper()
	into := storetest.SQLite(t)
	if _, err := backup.Restore(t.Context(), backup.Request{From: bytes.NewReader(file), Into: into}); err != nil {
		t.Fatal(err)
	}
	return grow(t, storetest.Open(t, into))
}

func grow(t *testing.T, s *store.Store) *store.Store {
	t.Helper()
	for range 8 {
		if _, err := identity.New(s).AddToken("token-"+last(t, s).Cursor.String(), service.Auditor); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func linesAfter(t *testing.T, s *store.Store, after feed.Cursor) []feed.Line {
	t.Helper()
	_, lines := read(t, s, after, 0)
	return lines
}

func last(t *testing.T, s *store.Store) feed.Line {
	t.Helper()
	lines := linesAfter(t, s, feed.Start)
	return lines[len(lines)-1]
}

func TestARefusalLeadsToTheLastEntryThatBothLogsHave(t *testing.T) {
	original := grow(t, storetest.Open(t, storetest.SQLite(t)))
	early := backUp(t, original)
	late := backUp(t, grow(t, original))
	once := restore(t, early)
	twice := restore(t, backUp(t, once))
	logs := map[string]*store.Store{
		"the original": grow(t, original), "a restore": grow(t, once), "a restore of that": twice,
		"the same backup again": restore(t, early), "a later backup": restore(t, late),
		"another log": grow(t, storetest.Open(t, storetest.SQLite(t))),
	}
	offered := regexp.MustCompile(`after (\S+) if you have`)
	for was, before := range logs {
		have := linesAfter(t, before, feed.Start)
		for is, now := range logs {
			if before == now {
				continue
			}
			_, err := feed.After(t.Context(), now, have[len(have)-1].Cursor, 0)
			if !errors.Is(err, feed.ErrOtherLog) || !strings.HasSuffix(err.Error(), "from the start") {
				t.Fatalf("from %s to %s: %v", was, is, err)
			}
			var kept []feed.Line // by a reader who does as the refusal says
			from := feed.Start
			for _, offer := range offered.FindAllStringSubmatch(err.Error(), -1) {
				if at := slices.IndexFunc(have, func(l feed.Line) bool { return l.Cursor.String() == offer[1] }); at >= 0 {
					kept, from = have[:at+1], have[at].Cursor
					break
				}
			}
			rest := linesAfter(t, now, from)
			if !slices.Equal(slices.Concat(kept, rest), linesAfter(t, now, feed.Start)) {
				t.Errorf("from %s to %s, entries are missed: %v", was, is, err)
			}
			// Only a restore that was itself given up leaves no trace of where the logs parted.
			partedAtARestore := was == "the original" || (is == "a restore of that" && was != "another log")
			if partedAtARestore && slices.Contains(have, rest[0]) {
				t.Errorf("from %s to %s, entries are repeated: %v", was, is, err)
			}
		}
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"-1", "0", "041", "41-9f2c6e01b7d4a853", "41-", "-1-9f2c6e01b7d4a853", "41\n", "9223372036854775807"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var read, again feed.Cursor
		if read.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(read.String())); err != nil || again != read || !strings.HasSuffix(text, read.String()) {
			t.Errorf("%q is read as %s, and that as %s: %v", text, read, again, err)
		}
	})
}
