package backup_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

const firstLine = "holdpoint/backup/v1\n"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func started(t testing.TB, config store.Config) *gatetest.Stage {
	f := gatetest.New(t, config).Start(gatetest.Policy, false)
	f.Ask("search", `{"query": "DEV-1042"}`).Deliver()
	return f
}

func take(t testing.TB, s *store.Store, options backup.Options) []byte {
	t.Helper()
	var file bytes.Buffer
	_, err := backup.Write(t.Context(), s, &file, options)
	must(t, err)
	return file.Bytes()
}

func hold(t testing.TB, s *store.Store) evidence.Held {
	e, err := publish.Now(s, service.Host)
	must(t, err)
	return evidence.Held{Name: "held", Signed: e.Body}
}

// refused requires that a restore fails, and leaves neither a log nor a key.
func refused(t *testing.T, file []byte, request backup.Request, want string) {
	t.Helper()
	request.From = bytes.NewReader(file)
	if _, err := backup.Restore(t.Context(), request); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
	keys, _ := filepath.Glob(filepath.Join(request.Into.Dir, "signing.key*"))
	if _, err := storetest.SQL(t, request.Into).Exec(`SELECT 1 FROM entries`); err == nil || len(keys) > 0 {
		t.Errorf("the restore left entries, or the keys %v", keys)
	}
}

// memory is a store.Copier that keeps what it is given.
type memory struct {
	entries []evidence.Entry
	notes   map[string]int // how many, by kind
}

func (m *memory) Head(store.Head) error { m.notes = map[string]int{}; return nil }

func (m *memory) Entry(e evidence.Entry, _ []byte) error {
	e.Salt, e.Data, e.Body = append([]byte{}, e.Salt...), append([]byte{}, e.Data...), append([]byte{}, e.Body...)
	m.entries = append(m.entries, e)
	return nil
}

func (m *memory) Note(kind, _ string, _ []byte) error { m.notes[kind]++; return nil }

func contents(t *testing.T, s *store.Store) (m memory) {
	_, err := s.Copy(t.Context(), &m, func(int64, int64) {})
	must(t, err)
	return m
}

func TestEntriesAndLastingSecretsComeBackInEitherDatabase(t *testing.T) {
	t.Parallel()
	f := started(t, storetest.SQLite(t))
	f.Person("qa", "QA reviewer", "reviewer")
	f.Ask("draft", "{\"n\": 12345678901234567890123, \"text\": \"\\u0000\xff"+strings.Repeat("é", 600_000)+"\"}").
		Sign("qa", evidence.Deny, "No.")
	for range 20 { // for more than one batch
		f.Ask("search", `{}`)
	}
	token, err := f.Identity.AddToken("worker", service.Executor)
	must(t, err)
	link, err := f.Identity.Invite("newcomer", "New reviewer", nil)
	must(t, err)
	signIn, err := f.Identity.SignIn(t.Context(), "qa", gatetest.Password)
	must(t, err)
	must(t, f.Store.Update(func(tx *store.Tx) error {
		store.Notes[int]("cursor").Put(tx, "sesn_1", 1)
		store.Notes[int]("notice-outbox/email").Put(tx, "qa", 1)
		return nil
	}))
	_, err = f.Store.Rotate("", "")
	must(t, err)

	from := f.Store
	for _, into := range []store.Config{storetest.Postgres(t), storetest.SQLite(t)} {
		before := contents(t, from)
		_, err := backup.Restore(t.Context(), backup.Request{From: bytes.NewReader(take(t, from, backup.Options{})), Into: into})
		must(t, err)
		from = storetest.Open(t, into)
		_, err = from.Verify(t.Context())
		must(t, err)
		after, n := contents(t, from), len(before.entries)
		if len(after.entries) != n+2 || !reflect.DeepEqual(after.entries[:n], before.entries) ||
			after.entries[n].Kind != service.KindRestore {
			t.Fatalf("%d entries became %d others", n, len(after.entries))
		}
		want := map[string]int{"credentials": 3, "pass": 1, "nonce": 1, "pulse": 1, "notice-outbox/email": 1}
		if !reflect.DeepEqual(after.notes, want) {
			t.Errorf("the notes are %v, want %v", after.notes, want)
		}
	}
	people := identity.New(from)
	_, byToken := people.Bearer(t.Context(), token)
	_, byPassword := people.SignIn(t.Context(), "qa", gatetest.Password)
	must(t, errors.Join(byToken, byPassword))
	_, bySignIn := people.SignedIn(t.Context(), signIn)
	_, byLink := people.Invited(t.Context(), link)
	if !errors.Is(byLink, identity.ErrInvalid) || !errors.Is(bySignIn, identity.ErrInvalid) {
		t.Errorf("the old link gives %v, and the old sign-in %v", byLink, bySignIn)
	}
}

func TestBackupIsOfOneMomentWhileOthersWriteAndRotate(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := started(t, config)
		size, err := f.Store.Size(t.Context())
		must(t, err)
		other := storetest.Open(t, config)
		file := take(t, f.Store, backup.Options{Progress: func(entries, _ int64) {
			if hold(t, other); entries == 2 {
				_, err := other.Rotate("", "")
				must(t, err)
			}
		}})
		r, err := backup.Restore(t.Context(), backup.Request{
			From: bytes.NewReader(file), Into: storetest.SQLite(t), Held: []evidence.Held{hold(t, other)},
		})
		if must(t, err); r.Checkpoint.Size != size || r.Lost != size+1 || !r.Rotated {
			t.Errorf("of %d entries, got %+v", size, r)
		}
	})
}

func unpacked(t testing.TB, file []byte) []byte {
	zip, err := gzip.NewReader(bytes.NewReader(file[len(firstLine):]))
	must(t, err)
	records, err := io.ReadAll(zip)
	must(t, err)
	return records
}

func packed(records []byte) []byte {
	file := bytes.NewBufferString(firstLine)
	zip, _ := gzip.NewWriterLevel(file, gzip.NoCompression)
	_, _ = zip.Write(records)
	zip.Close()
	return file.Bytes()
}

func TestDamageIsRefusedByNameAndLeavesNothing(t *testing.T) {
	t.Parallel()
	f := started(t, storetest.SQLite(t))
	file := take(t, f.Store, backup.Options{})
	for n := 0; n < len(file); n += 1 + min(n, len(file)-n)/30 {
		if _, err := backup.Read(bytes.NewReader(file[:n]), &memory{}); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Fatalf("the first %d of %d bytes give %v", n, len(file), err)
		}
	}
	flipped := bytes.Clone(file)
	flipped[len(file)/2] ^= 1
	edited := func(from, to string) []byte {
		return packed(bytes.Replace(unpacked(t, file), []byte(from), []byte(to), 1))
	}
	storetest.Both(t, func(t *testing.T, config store.Config) {
		into := backup.Request{Into: config}
		refused(t, file[:len(file)-1], into, "cut off")
		refused(t, flipped, into, "damaged")
		for _, more := range [][]byte{[]byte("\n"), make([]byte, 512), packed(nil)[len(firstLine):]} {
			refused(t, append(bytes.Clone(file), more...), into, "goes on after its signature")
		}
		refused(t, edited("DEV-1042", "DEV-1043"), into, "changed after it was signed")
		refused(t, edited("pulse", "pulsE"), into, "changed after it was signed")
		refused(t, []byte("PK\x03\x04 and so on, as a pack begins"), into, "not a backup")
		refused(t, []byte("holdpoint/backup/v2\n"), into, "later release")
		refused(t, take(t, f.Store, backup.Options{WithoutKey: true}), into, "without the signing key")

		stranger := started(t, storetest.SQLite(t)).Store
		state, err := stranger.Service(t.Context())
		must(t, err)
		refused(t, file, backup.Request{Into: config, Key: state.PublicKey}, "not the one given")
		refused(t, file, backup.Request{Into: config, Held: []evidence.Held{hold(t, stranger)}}, "of another log")

		into.From = bytes.NewReader(file)
		_, err = backup.Restore(t.Context(), into)
		must(t, err)
		into.From = bytes.NewReader(file)
		if _, err = backup.Restore(t.Context(), into); !errors.Is(err, store.ErrNotEmpty) {
			t.Errorf("a second restore gave %v", err)
		}
	})
}

// edits changes an entry on its way into a store.
type edits struct{ store.Copier }

func (c edits) Entry(e evidence.Entry, hashes []byte) error {
	e.Body = bytes.Replace(e.Body, []byte("DEV-1042"), []byte("DEV-1043"), 1)
	return c.Copier.Entry(e, hashes)
}

func TestLogThatDoesNotVerifyIsNeitherBackedUpNorLoaded(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	file := take(t, started(t, config).Store, backup.Options{})
	err := store.Load(t.Context(), storetest.SQLite(t), store.Source{Loading: func(int64, int64) {}, Fill: func(to store.Copier) error {
		_, err := backup.Read(bytes.NewReader(file), edits{to})
		return err
	}})
	if !errors.As(err, new(*evidence.BadEntry)) {
		t.Errorf("loading gave %v", err)
	}
	config = storetest.SQLite(t)
	s := storetest.Open(t, config)
	hold(t, s)
	_, err = storetest.SQL(t, config).Exec(`UPDATE entries SET time = 1 WHERE seq = 1`)
	must(t, err)
	if _, err := backup.Write(t.Context(), s, io.Discard, backup.Options{}); !errors.As(err, new(*evidence.BadEntry)) {
		t.Errorf("the backup gave %v", err)
	}
}

func TestBackupWithoutItsKeyTakesTheFoldersOwn(t *testing.T) {
	t.Parallel()
	from, into := storetest.SQLite(t), storetest.SQLite(t)
	file := take(t, started(t, from).Store, backup.Options{WithoutKey: true})
	if bytes.Contains(unpacked(t, file), []byte("PRIVATE")) {
		t.Fatal("the backup has the key")
	}
	other := storetest.SQLite(t)
	storetest.Open(t, other)
	for _, folder := range []store.Config{other, from} {
		key, err := os.ReadFile(filepath.Join(folder.Dir, "signing.key"))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(into.Dir, "signing.key"), key, 0o600))
		_, err = backup.Restore(t.Context(), backup.Request{From: bytes.NewReader(file), Into: into})
		if (err == nil) != (folder.Dir == from.Dir) {
			t.Fatalf("with the key of %s, got %v", folder.Dir, err)
		}
	}
	hold(t, storetest.Open(t, into))
}

func TestMoveNeedsAClosedStoreAndNoSignOfEarlierUse(t *testing.T) {
	t.Parallel()
	f := started(t, storetest.SQLite(t))
	move := func(held ...evidence.Held) backup.Request {
		return backup.Request{Into: store.Config{Dir: t.TempDir(), Now: f.Store.Now}, Move: true, Held: held}
	}
	last := hold(t, f.Store)
	refused(t, take(t, f.Store, backup.Options{}), move(last), "not taken with --move")
	must(t, errors.Join(f.Store.CloseForMove(), f.Store.CloseForMove()))
	if _, err := publish.Now(f.Store, service.Host); !errors.Is(err, store.ErrMoved) {
		t.Errorf("a write to the closed store gave %v", err)
	}
	file := take(t, f.Store, backup.Options{})
	first := move(last)
	first.From = bytes.NewReader(file)
	_, err := backup.Restore(t.Context(), first)
	must(t, err)
	refused(t, file, move(last, hold(t, storetest.Open(t, first.Into))), "has gone on since")
	f.Pass(backup.MoveWithin + time.Second)
	refused(t, file, move(), "over a day ago")
	refused(t, take(t, f.Store, backup.Options{}), move(), "over a day ago")
}

func FuzzRead(f *testing.F) {
	file := take(f, started(f, storetest.SQLite(f)).Store, backup.Options{})
	var want memory
	_, err := backup.Read(bytes.NewReader(file), &want)
	must(f, err)
	f.Add(file)
	f.Add(unpacked(f, file))
	f.Add([]byte("h\x1f\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, packed(data)} {
			var got memory
			// Each process of a run has a key of its own, but all write as many entries.
			_, err := backup.Read(bytes.NewReader(file), &got)
			if err == nil && (len(got.entries) != len(want.entries) || !reflect.DeepEqual(got.notes, want.notes)) {
				t.Errorf("it reads as %d entries and the notes %v", len(got.entries), got.notes)
			}
		}
	})
}
