package evidence

import (
	"crypto/sha256"
	"fmt"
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
	hashes := slices.Clone(hash[:])
	for n := t.size; n&1 == 1; n >>= 1 {
		last := len(t.edge) - 1
		hash = tlog.NodeHash(t.edge[last], hash)
		hashes = append(hashes, hash[:]...)
		t.edge = t.edge[:last]
	}
	t.edge = append(t.edge, hash)
	t.size++
	return hashes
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
