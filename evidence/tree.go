package evidence

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Tree is the right edge of an RFC 6962 Merkle tree: all that is needed to extend the tree and
// to compute its root. The zero Tree is empty.
type Tree struct {
	size int64
	edge []Hash // the roots of the complete subtrees, largest first
}

// ResumeTree continues a tree of the given size from what Edge returned.
func ResumeTree(size int64, edge []byte) (*Tree, error) {
	if size < 0 || len(edge) != bits.OnesCount64(uint64(size))*tlog.HashSize {
		return nil, fmt.Errorf("%d bytes are not the edge of a tree of %d entries", len(edge), size)
	}
	t := &Tree{size: size}
	for hash := range slices.Chunk(edge, tlog.HashSize) {
		t.edge = append(t.edge, Hash(hash))
	}
	return t, nil
}

// Size is the number of entries in the tree, and so the Seq of the next one.
func (t *Tree) Size() int64 { return t.size }

// Edge returns the state that ResumeTree takes.
func (t *Tree) Edge() []byte {
	b := make([]byte, 0, len(t.edge)*tlog.HashSize)
	for _, hash := range t.edge {
		b = append(b, hash[:]...)
	}
	return b
}

// Append adds e. It returns the leaf's hash followed by the root of each subtree that the leaf
// completes, smallest first: the hashes from which proofs are built.
func (t *Tree) Append(e Entry) []byte {
	hash := tlog.RecordHash(e.Leaf())
	completes := bits.TrailingZeros64(^uint64(t.size))
	hashes := append(make([]byte, 0, (1+completes)*tlog.HashSize), hash[:]...)
	t.add(0, hash, func(h Hash) { hashes = append(hashes, h[:]...) })
	return hashes
}

// Graft adds a complete subtree by its root. It must begin where the tree ends.
func (t *Tree) Graft(s Subtree, root Hash) error {
	if s.First != t.size || s.Level < 0 || s.Level > 61 || s.First%(1<<s.Level) != 0 {
		return fmt.Errorf("a subtree of level %d at entry %d does not continue a tree of %d entries", s.Level, s.First, t.size)
	}
	t.add(s.Level, root, func(Hash) {})
	return nil
}

// add puts a subtree at the end, and joins it with each one of its own size before it.
func (t *Tree) add(level int, hash Hash, completed func(Hash)) {
	for n := t.size >> level; n&1 == 1; n >>= 1 {
		last := len(t.edge) - 1
		hash = tlog.NodeHash(t.edge[last], hash)
		completed(hash)
		t.edge = t.edge[:last]
	}
	t.edge = append(t.edge, hash)
	t.size += 1 << level
}

// Subtree is the complete subtree over the 2^Level entries from First on.
type Subtree struct {
	First int64
	Level int
}

// End is the Seq that follows the subtree's last.
func (s Subtree) End() int64 { return s.First + 1<<s.Level }

// Subtrees yields the fewest subtrees that cover the entries from first up to, but not including, end.
func Subtrees(first, end int64) iter.Seq[Subtree] {
	return func(yield func(Subtree) bool) {
		for s := (Subtree{First: first}); s.First < end; s.First = s.End() {
			s.Level = min(bits.TrailingZeros64(uint64(s.First)), bits.Len64(uint64(end-s.First))-1)
			if !yield(s) {
				return
			}
		}
	}
}

// Checkpoint returns the tree's size and root.
func (t *Tree) Checkpoint() Checkpoint {
	if t.size == 0 {
		return Checkpoint{Root: sha256.Sum256(nil)}
	}
	root := t.edge[len(t.edge)-1]
	for _, left := range slices.Backward(t.edge[:len(t.edge)-1]) {
		root = tlog.NodeHash(left, root)
	}
	return Checkpoint{Size: t.size, Root: root}
}
