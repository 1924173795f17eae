package service

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// Move stands in for a user name on the checkpoint that closes a store, so that its log can go on in another.
const Move = "(move)"

// Custody is what the gate needs of the log's rotations and restores. evidence.Custody has the rest.
type Custody struct {
	Restored int64 `json:"restored,omitzero"` // the entry of the last restore that may have lost something
}

func (s *State) keyRotated(_ call.Stamp, r evidence.Rotation) { s.PublicKey = r.PublicKey }

func (s *State) restored(at call.Stamp, r evidence.Restore) {
	if !r.Move {
		s.Custody.Restored = at.Seq
	}
}
