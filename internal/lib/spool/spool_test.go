package spool

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func TestWhatIsPutComesBackFromMemoryAndFromTheFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	var s Spool
	var all []byte
	put, random := map[Place][]byte{}, rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 5, inMemory - 5, 1, 100, 2 * inMemory, 7} {
		p := make([]byte, size)
		_, _ = random.Read(p)
		place, err := s.Put(p)
		if err != nil {
			t.Fatal(err)
		}
		put[place], all = p, append(all, p...)
		for place, want := range put {
			if got, err := s.Get(place); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%+v, of %d bytes: %v", place, s.Size(), err)
			}
		}
		if got, err := io.ReadAll(s.Reader()); err != nil || !bytes.Equal(got, all) {
			t.Fatalf("read %d of %d bytes: %v", len(got), len(all), err)
		}
	}
	s.Close()
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 || s.Size() != 0 {
		t.Errorf("%v and %d bytes are left: %v", left, s.Size(), err)
	}
}

func TestOnlyALargeSpoolNeedsAFolder(t *testing.T) {
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, filepath.Join(t.TempDir(), "absent"))
	}
	var s Spool
	if _, err := s.Write(make([]byte, inMemory)); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Write([]byte{1}); !errors.Is(err, ErrNoRoom) || s.Size() != inMemory {
		t.Errorf("%d bytes: %v", s.Size(), err)
	}
}
