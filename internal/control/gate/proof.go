package gate

import (
	"cmp"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// One transaction takes about so many proofs, or those of events that weigh so much.
const proofsPerPart, provenBytesPerPart = 500, 4 << 20

// recordInParts is called after the last page. It records a long read's proofs in short transactions, and
// leaves the last few to the one that concludes the read. A call's proofs stay together, and commit with
// all that follows from them. So after a crash, the next read finds the others to be still unproven.
func (r *Read) recordInParts() error {
	rest := r.seen.Proven
	size := min(proofsPerPart, len(rest)*provenBytesPerPart/max(r.seen.provenBytes, 1)+1)
	if len(rest) <= size {
		return nil
	}
	groupByCall(rest)
	var open []call.Proof
	for len(rest) > size {
		end := size
		for end < len(rest) && rest[end].Call == rest[end-1].Call {
			end++
		}
		var left []call.Proof
		err := r.gate.update(func(o op) error {
			left = o.recordPart(o.Ledger(r.session), rest[:end])
			return nil
		})
		if err != nil {
			return err
		}
		open, rest = append(open, left...), rest[end:]
	}
	r.seen.Proven, r.seen.provenBytes, r.seen.parted = slices.Concat(open, rest), 0, true
	return nil
}

// groupByCall moves each call's proofs up to its first, and keeps their order.
func groupByCall(proofs []call.Proof) {
	first := map[string]int{}
	for i, p := range slices.Backward(proofs) {
		first[p.Call] = i
	}
	slices.SortStableFunc(proofs, func(a, b call.Proof) int { return cmp.Compare(first[a.Call], first[b.Call]) })
}

// recordPart returns the proofs of the calls that may be open. Those are judged last, since a bypass in a
// later part may stop the session.
func (o op) recordPart(l *call.Ledger, proofs []call.Proof) (left []call.Proof) {
	if l.Dormant() {
		return nil
	}
	part := call.CatchUp{Part: true}
	for _, p := range proofs {
		if l.Call(p.Call).AwaitsResult() {
			left = append(left, p)
		} else {
			part.Proven = append(part.Proven, p)
		}
	}
	if len(part.Proven) > 0 {
		o.Append(store.Record{Kind: call.KindCatchUp, Session: l.ID, Data: part})
	}
	o.judgeProofs(l, part.Proven)
	return left
}

// judgeProofs draws the consequences of what history has just been recorded to show.
func (o op) judgeProofs(l *call.Ledger, proofs []call.Proof) {
	for _, p := range proofs {
		if p.Call == p.Event {
			o.judge(l, l.Call(p.Call))
		}
		o.judgeProven(l, p)
		o.traceRecord(l, l.Call(p.Call))
	}
}
