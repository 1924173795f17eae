package pack

import (
	"bufio"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
)

// checkTree builds the log's tree from the pack's entries and the proof's fillers. It returns the
// root at each size that is among wanted and that no filler straddles.
func (v *verifier) checkTree(f file, wanted map[int64]bool) (map[int64]evidence.Hash, error) {
	proof := f.reader()
	defer proof.Close()
	lines, number := bufio.NewScanner(proof), 0
	var tree evidence.Tree
	roots := map[int64]evidence.Hash{0: tree.Checkpoint().Root}
	graft := func(s evidence.Subtree, root evidence.Hash) error {
		err := tree.Graft(s, root)
		if wanted[tree.Size()] {
			roots[tree.Size()] = tree.Checkpoint().Root
		}
		return err
	}
	fillTo := func(seq int64) error {
		for tree.Size() < seq {
			number++
			if !lines.Scan() {
				return proof.blame("does not account for entry %d, which the pack lacks", tree.Size())
			}
			filler, err := packfile.ParseFiller(lines.Text())
			if err != nil {
				return proof.blame("cannot be read at line %d: %v", number, err)
			}
			if err := graft(filler.Subtree, filler.Root); err != nil {
				return proof.blame("does not account for entry %d, which the pack lacks", tree.Size())
			}
			if first := max(filler.First, v.Stretch.First); first < min(filler.End(), v.Stretch.End) {
				return &evidence.BadEntry{Seq: first, Problem: "is in the period, and was left out of the pack"}
			}
			v.noteTime(filler.First, filler.Time)
		}
		return nil
	}
	err := v.leaves.each(func(l leaf) error {
		if l.seq >= v.Checkpoint.Size {
			return &evidence.BadEntry{Seq: l.seq, Problem: "was added: it is past the signed checkpoint"}
		}
		if err := fillTo(l.seq); err != nil {
			return err
		}
		if err := graft(evidence.Subtree{First: l.seq}, l.hash); err != nil {
			return &evidence.BadEntry{Seq: l.seq, Problem: "was added: its place in the log is taken"}
		}
		return nil
	})
	if err == nil {
		err = fillTo(v.Checkpoint.Size)
	}
	if err != nil {
		return nil, err
	}
	if lines.Scan() || lines.Err() != nil {
		return nil, proof.blame("goes on past the end of the log")
	}
	if got := tree.Checkpoint(); got.Size != v.Checkpoint.Size || got.Root != v.Checkpoint.Root {
		return nil, bad(packfile.Checkpoint, "does not match the entries and the proof: one of them was changed")
	}
	return roots, nil
}

// noteTime keeps the times of the entries on either side of the stretch.
func (v *verifier) noteTime(seq int64, at time.Time) {
	if seq == v.Stretch.First-1 {
		v.before = at
	}
	if seq == v.Stretch.End {
		v.after = at
	}
}

// checkStretch checks that the stretch ends, on both sides, outside the period or with the log.
func (v *verifier) checkStretch() error {
	s, p := v.Stretch, v.Query.Period
	beginsInTime := !v.before.IsZero() && !p.From.IsZero() && v.before.Before(p.From)
	lastsLongEnough := !v.after.IsZero() && !p.Until.IsZero() && !v.after.Before(p.Until)
	switch {
	case !v.Query.ByPeriod():
		return nil
	case s.First < 0 || s.First > s.End || s.End > v.Checkpoint.Size:
		return bad(packfile.Summary, "names a stretch that is not in the log")
	case s.First > 0 && !beginsInTime:
		return &evidence.BadEntry{Seq: s.First - 1, Problem: "is not shown to come before the period, so the pack may begin too late"}
	case s.End < v.Checkpoint.Size && !lastsLongEnough:
		return &evidence.BadEntry{Seq: s.End, Problem: "is not shown to come after the period, so the pack may end too soon"}
	}
	return nil
}
