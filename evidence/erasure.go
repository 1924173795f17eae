package evidence

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
)

// KindErased is the kind of the entry that follows a session's erased entries. Its data has the
// fields of a Mark.
const KindErased = "erased"

// Mark names the signed act by which a session was erased.
type Mark struct {
	Erasure   int64 `json:"erasure_entry"` // the document
	Signature int64 `json:"signature_entry"`
}

// Erasable is an item of the field "sessions" in the document of an erasure.
type Erasable struct {
	Session string `json:"session_id"`
	Entries int64  `json:"entries"`
	Seal    string `json:"seal"`
}

// Add takes in the next of the session's entries that are to be erased. An erased entry's leaf no
// longer vouches for its session and its key, so the seal does.
func (x *Erasable) Add(e Entry) {
	seal := sha256.Sum256(fmt.Appendf(nil, "%s\n%d\n%s\n", x.Seal, e.Seq, e.Key))
	x.Session, x.Seal = e.Session, hex.EncodeToString(seal[:])
	x.Entries++
}

// Erase returns what stays of p: its session, its key and, as its body, its digest.
func (p Payload) Erase() Payload {
	digest := p.Digest()
	return Payload{Session: p.Session, Key: p.Key, Body: digest[:]}
}

// Erased reports whether p is what Erase returns.
func (p Payload) Erased() bool {
	return len(p.Salt) == 0 && len(p.Data) == 0 && len(p.Body) == sha256.Size
}

// ErasureVerifier checks that the erased entries are exactly those that signed erasures list. It
// takes entries in the order of the log, or the service's first and then each session's.
type ErasureVerifier struct {
	Partial bool // erased entries may be left out altogether

	lists  map[int64]map[string]Erasable // by the document's entry, its sessions that have had no mark
	signed map[Mark]bool
	runs   map[string]*erasedRun // by session
}

// erasedRun is a session's erased entries since its last mark.
type erasedRun struct {
	Erasable
	first int64
}

// Next takes the next entry. Its error is a *BadEntry.
func (v *ErasureVerifier) Next(e Entry) error {
	if v.runs == nil {
		v.lists, v.signed, v.runs = map[int64]map[string]Erasable{}, map[Mark]bool{}, map[string]*erasedRun{}
	}
	switch {
	case e.Erased() && e.Session == "":
		return uncovered(e.Seq)
	case e.Erased():
		if v.runs[e.Session] == nil {
			v.runs[e.Session] = &erasedRun{first: e.Seq}
		}
		v.runs[e.Session].Add(e)
	case e.Kind == KindErasure:
		var document struct {
			Sessions []Erasable `json:"sessions"`
		}
		if err := json.Unmarshal(e.Body, &document); err != nil {
			return &BadEntry{e.Seq, fmt.Sprintf("is an erasure that cannot be read: %v", err)}
		}
		v.lists[e.Seq] = map[string]Erasable{}
		for _, x := range document.Sessions {
			v.lists[e.Seq][x.Session] = x
		}
	case e.Kind == KindSignature && e.Session == "":
		// PasskeyVerifier reports one that cannot be read, or is for another document.
		if s, _, err := ParseSignature(e); err == nil && s.Act == ActErase && s.Decision == Erase {
			v.signed[Mark{s.Subject.Entry, e.Seq}] = true
		}
	case e.Kind == KindErased:
		return v.mark(e)
	}
	return nil
}

// mark checks an entry of KindErased against the erased entries of its session that came before it.
func (v *ErasureVerifier) mark(e Entry) error {
	var m Mark
	err := json.Unmarshal(e.Data, &m)
	want, listed := v.lists[m.Erasure][e.Session]
	if err != nil || !listed || !v.signed[m] {
		return &BadEntry{e.Seq, "marks its session as erased, and no signed erasure lists that session"}
	}
	run := v.runs[e.Session]
	leftOut := run == nil && v.Partial
	asListed := run != nil && run.Erasable == want
	if !leftOut && !asListed {
		const problem = "follows other erased entries than the %d that the erasure in entry %d lists for its session"
		return &BadEntry{e.Seq, fmt.Sprintf(problem, want.Entries, m.Erasure)}
	}
	delete(v.lists[m.Erasure], e.Session)
	delete(v.runs, e.Session)
	return nil
}

// Done reports whether a signed erasure has covered each erased entry.
func (v *ErasureVerifier) Done() error {
	if len(v.runs) == 0 {
		return nil
	}
	runs := slices.Collect(maps.Values(v.runs))
	earliest := slices.MinFunc(runs, func(a, b *erasedRun) int { return cmp.Compare(a.first, b.first) })
	return uncovered(earliest.first)
}

func uncovered(seq int64) error {
	return &BadEntry{seq, "has lost its content, and no signed erasure covers it"}
}
