package pack

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// leaf is an entry's place and its hash in the tree.
type leaf struct {
	seq  int64
	hash evidence.Hash
}

const leafSize = 8 + tlog.HashSize

// leaves sorts the leaves of a pack, which has them by session, into the order of the log. It keeps
// sorted runs in a temporary file, and merges them.
type leaves struct {
	limit    int // of a run
	inMemory []leaf
	spill    spool.Spool
	runs     []*run
}

type run struct {
	io.Reader
	head leaf
}

func (l *leaves) add(f leaf) error {
	l.inMemory = append(l.inMemory, f)
	if len(l.inMemory) < l.limit {
		return nil
	}
	size := int64(l.limit) * leafSize
	l.runs = append(l.runs, &run{Reader: bufio.NewReader(io.NewSectionReader(&l.spill, int64(len(l.runs))*size, size))})
	return l.drain(&l.spill)
}

func (l *leaves) drain(to io.Writer) error {
	slices.SortFunc(l.inMemory, func(a, b leaf) int { return cmp.Compare(a.seq, b.seq) })
	w := bufio.NewWriterSize(to, 64<<10)
	for _, f := range l.inMemory {
		_, _ = w.Write(append(binary.BigEndian.AppendUint64(w.AvailableBuffer(), uint64(f.seq)), f.hash[:]...)) // Flush reports it
	}
	l.inMemory = l.inMemory[:0]
	return w.Flush()
}

// each visits the leaves in order.
func (l *leaves) each(visit func(leaf) error) error {
	last := bytes.NewBuffer(make([]byte, 0, len(l.inMemory)*leafSize))
	if err := l.drain(last); err != nil {
		return err
	}
	l.runs = append(l.runs, &run{Reader: last})
	record := make([]byte, leafSize)
	var queue []*run // by their heads, the least last
	advance := func(r *run) error {
		_, err := io.ReadFull(r, record)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		r.head = leaf{int64(binary.BigEndian.Uint64(record)), evidence.Hash(record[8:])}
		i, _ := slices.BinarySearchFunc(queue, r, func(a, b *run) int { return cmp.Compare(b.head.seq, a.head.seq) })
		queue = slices.Insert(queue, i, r)
		return nil
	}
	for _, r := range l.runs {
		if err := advance(r); err != nil {
			return err
		}
	}
	for len(queue) > 0 {
		r := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		if err := visit(r.head); err != nil {
			return err
		}
		if err := advance(r); err != nil {
			return err
		}
	}
	return nil
}
