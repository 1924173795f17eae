package evidence_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
)

type pair struct {
	note.Signer
	public string
}

func pairOf(private, public string, _ error) pair {
	signer, _ := note.NewSigner(private)
	return pair{signer, public}
}

func naming(seq int64, kind string, key pair, body []byte) evidence.Entry {
	return evidence.Entry{Seq: seq, Kind: kind, Payload: evidence.Payload{Data: []byte(`{"public_key": "` + key.public + `"}`), Body: body}}
}

func TestKeyEntryNeedsBothKeysAndItsOwnPlace(t *testing.T) {
	first, stranger := pairOf(evidence.GenerateKey()), pairOf(evidence.GenerateKey())
	second, third := pairOf(evidence.GenerateSuccessor(first.public)), pairOf(evidence.GenerateSuccessor(first.public))
	root := evidence.Hash{1}
	rotation := func(seq int64, to, a, b pair) evidence.Entry {
		body, _ := evidence.Endorse(evidence.Checkpoint{Size: 7, Root: root}, to.public, a, b)
		return naming(seq, evidence.KindKey, to, body)
	}
	var c evidence.Custody
	if err := c.Next(naming(0, evidence.KindOrigin, first, nil)); err != nil {
		t.Fatal(err)
	}
	for want, e := range map[string]evidence.Entry{
		"not signed by " + first.public:  rotation(7, second, third, second),
		"not signed by " + second.public: rotation(7, second, first, third),
		"another key or place":           rotation(8, second, first, second),
		"of another log":                 rotation(7, stranger, first, stranger),
		"used before":                    rotation(7, first, first, second),
	} {
		if err := c.Next(e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := c.Next(rotation(7, second, first, second)); err != nil || c.Key() != second.public {
		t.Fatalf("got %v, and the key %s", err, c.Key())
	}
	for _, has := range []evidence.Hash{root, {2}} {
		if err := c.CheckRoots(func(int64) (evidence.Hash, error) { return has, nil }); (err == nil) != (has == root) {
			t.Errorf("the root %s gives %v", has, err)
		}
	}
	for _, size := range []int64{7, 8} {
		signed, _ := evidence.Checkpoint{Size: size}.Sign(first)
		if _, err := c.Open(signed); (err == nil) != (size == 7) {
			t.Errorf("the retired key's checkpoint of %d entries gives %v", size, err)
		}
	}
}

func TestRestoreExplainsOnlyWhatItCanHaveLost(t *testing.T) {
	key, noon := pairOf(evidence.GenerateKey()), time.Date(2027, 1, 12, 12, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		size       int64
		published  time.Time
		move, lost bool
	}{
		{11, noon.Add(-time.Hour), false, true},
		{99, noon.Add(-time.Hour), false, true},
		{10, noon.Add(-time.Hour), false, false},
		{11, noon.Add(time.Hour), false, false},
		{11, time.Time{}, false, false},
		{11, noon.Add(-time.Hour), true, false},
	} {
		c := evidence.Custody{
			Keys: []evidence.SigningKey{{Public: key.public}}, Restores: []evidence.Restored{
				{Entry: 10, Time: noon, Restore: evidence.Restore{Move: test.move}},
			},
		}
		signed, _ := evidence.Checkpoint{Size: test.size, Published: test.published}.Sign(key)
		_, err := c.Check(evidence.Held{Signed: signed}, 20, func(int64) (evidence.Hash, error) { return evidence.Hash{1}, nil })
		if !errors.Is(err, evidence.ErrRewritten) || errors.As(err, new(*evidence.LostError)) != test.lost {
			t.Errorf("%+v gives %v", test, err)
		}
	}
}
