package export

import (
	"bufio"
	"context"
	"io"
	"math/bits"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
)

// prove writes what stands in the tree for the entries that the pack leaves out. No subtree straddles
// a published checkpoint, so that whoever holds one can compare.
func (x *exporter) prove(ctx context.Context, to io.Writer) error {
	w, size := bufio.NewWriter(to), x.checkpoint.Seq
	cuts := x.published
	var shown []int64 // the entries on either side of the stretch, whose times the proof shows
	if x.Query.ByPeriod() {
		shown = []int64{x.Stretch.First - 1, x.Stretch.End}
		cuts = append(cuts, shown[0], shown[0]+1, shown[1], shown[1]+1)
	}
	cuts = append(cuts, size)
	slices.Sort(cuts)
	for first := x.included.next(0, false); first < size; {
		cut, _ := slices.BinarySearch(cuts, first+1)
		end := min(x.included.next(first, true), cuts[cut])
		for s := range evidence.Subtrees(first, end) {
			line, err := x.filler(ctx, s, slices.Contains(shown, s.First))
			if err != nil {
				return err
			}
			_, _ = w.WriteString(line) // Flush reports it
		}
		first = x.included.next(end, false)
	}
	return w.Flush()
}

func (x *exporter) filler(ctx context.Context, s evidence.Subtree, showLeaf bool) (string, error) {
	if showLeaf {
		e, err := x.store.Entry(ctx, s.First)
		return packfile.LeafLine(e), err
	}
	root, err := x.store.SubtreeRoot(ctx, s)
	return packfile.SubtreeLine(s, root), err
}

// bitmap is a set of entries.
type bitmap []uint64

func newBitmap(size int64) bitmap   { return make(bitmap, size/64+1) }
func (b bitmap) set(seq int64)      { b[seq/64] |= 1 << (seq % 64) }
func (b bitmap) has(seq int64) bool { return b[seq/64]&(1<<(seq%64)) != 0 }

// next returns the first entry from seq on that is in the set, or that is not. Failing that, it
// returns one past the log's end.
func (b bitmap) next(seq int64, in bool) int64 {
	for ; seq/64 < int64(len(b)); seq = (seq/64 + 1) * 64 {
		word := b[seq/64]
		if !in {
			word = ^word
		}
		word >>= seq % 64
		if word != 0 {
			return seq + int64(bits.TrailingZeros64(word))
		}
	}
	return seq
}
