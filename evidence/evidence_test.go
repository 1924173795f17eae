package evidence_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/holdpoint/holdpoint/evidence"
)

func entry(seq int64) evidence.Entry {
	return evidence.Entry{Seq: seq, Time: time.Date(2026, 12, 1, 10, 0, 0, 120_000_000, time.FixedZone("", 3600)), Kind: "event",
		Payload: evidence.Payload{
			Salt: []byte("0123456789abcdef"), Session: "s", Key: "k", Data: []byte("{}"), Body: []byte("body"),
		}}
}

func TestLeafFormatIsPinned(t *testing.T) {
	digest := sha256.Sum256([]byte("\x00\x00\x00\x100123456789abcdef" +
		"\x00\x00\x00\x01s\x00\x00\x00\x01k\x00\x00\x00\x02{}\x00\x00\x00\x04body"))
	want := "holdpoint/entry/v1\n7\n2026-12-01T09:00:00.120000Z\nevent\n" + base64.StdEncoding.EncodeToString(digest[:]) + "\n"
	if got := string(entry(7).Leaf()); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTreeAgreesWithTheReferenceAtEverySize(t *testing.T) {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	tree := &evidence.Tree{}
	for seq := range int64(130) {
		want, _ := tlog.StoredHashes(seq, entry(seq).Leaf(), reader)
		stored = append(stored, want...)
		got := slices.Collect(slices.Chunk(tree.Append(entry(seq)), tlog.HashSize))
		if !slices.EqualFunc(got, want, func(a []byte, b tlog.Hash) bool { return bytes.Equal(a, b[:]) }) {
			t.Fatalf("the stored hashes of entry %d differ", seq)
		}
		root, _ := tlog.TreeHash(seq+1, reader)
		var err error
		if tree, err = evidence.ResumeTree(tree.Size(), tree.Edge()); err != nil ||
			tree.Checkpoint() != (evidence.Checkpoint{Size: seq + 1, Root: root}) {
			t.Fatalf("the root at size %d differs: %v", seq+1, err)
		}
	}
}

func TestCheckpointOpensOnlyUnchangedAndWithItsKey(t *testing.T) {
	private, public, _ := evidence.GenerateKey()
	_, stranger, _ := evidence.GenerateKey()
	signer, _ := note.NewSigner(private)
	want := evidence.Checkpoint{Size: 42, Root: sha256.Sum256(nil)}
	signed, err := want.Sign(signer)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := evidence.OpenCheckpoint(signed, public); err != nil || got != want {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := evidence.OpenCheckpoint(signed, stranger); err == nil {
		t.Error("another key opened it")
	}
	if _, err := evidence.OpenCheckpoint(bytes.Replace(signed, []byte("\n42\n"), []byte("\n41\n"), 1), public); err == nil {
		t.Error("it opened with another size")
	}
}

func TestLogRewrittenWithFreshHashesFailsItsCheckpoint(t *testing.T) {
	var original, rewritten evidence.Tree
	original.Append(entry(0))
	forged := entry(0)
	forged.Body = []byte("other")
	v := evidence.Verifier{Want: original.Checkpoint()}
	if err := v.Next(forged, rewritten.Append(forged)); err != nil {
		t.Fatal(err)
	}
	if v.Done() == nil {
		t.Error("the rewritten log verified")
	}
}

func TestLeafHasItsTimeInTheLayout(t *testing.T) {
	for _, seconds := range []int64{-1e11, -1, 0, 1_798_000_000, 1e12} {
		for _, nanoseconds := range []int64{0, 999, 1000, 120_000_000, 999_999_999} {
			at := time.Unix(seconds, nanoseconds).In(time.FixedZone("", 3600))
			if leaf := evidence.Leaf(0, at, "event", evidence.Hash{}); !bytes.Contains(leaf,
				[]byte("\n"+at.UTC().Format(evidence.TimeLayout)+"\n")) {
				t.Errorf("%v gives %q", at, leaf)
			}
		}
	}
}
