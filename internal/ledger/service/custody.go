package service

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
)

// The kinds of entry about the log's own keeping.
const (
	KindKey     = evidence.KindKey
	KindRestore = evidence.KindRestore
)

// Move stands in for a user name on the checkpoint that closes a store, so that its log can go on in another.
const Move = "(move)"

// Custody is what the gate needs of those entries. evidence.Custody has the rest.
type Custody struct {
	Restored int64 `json:"restored,omitzero"` // the entry of the last restore that may have lost something
}

func (s *State) applyCustody(e evidence.Entry) error {
	if e.Kind == KindKey {
		return fold.With(e, func(r evidence.Rotation) { s.PublicKey = r.PublicKey })
	}
	return fold.With(e, func(r evidence.Restore) {
		if !r.Move {
			s.Custody.Restored = e.Seq
		}
	})
}
