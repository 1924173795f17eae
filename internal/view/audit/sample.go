package audit

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// Draw is how a review's sample came about: it is the Size calls of the population with the lowest
// SHA-256 of the seed, the session's id and the call's id, each followed by a line feed.
type Draw struct {
	Seed       string `json:"seed"`
	Size       int    `json:"size"`
	Population int    `json:"population"`
}

// allowedUnattended reports whether c counts as allowed with no person, and since which entry.
func allowedUnattended(c *call.Call) (since int64, ok bool) {
	switch c.Class {
	case call.AutoAllowed:
		return c.Seq, true
	case call.RuleAllowed:
		return c.Decision.Seq, true
	case call.Ungated:
		return max(c.Seq, c.Results[0].Seq), true
	}
	return 0, false
}

// sampler keeps the lowest ranks so far, in order.
type sampler struct {
	*Draw
	ranks [][sha256.Size]byte
	drawn []service.Drawn
}

func (s *sampler) offer(c *call.Call) {
	s.Population++
	rank := sha256.Sum256([]byte(s.Seed + "\n" + c.Session + "\n" + c.ID + "\n"))
	i, _ := slices.BinarySearchFunc(s.ranks, rank, func(a, b [sha256.Size]byte) int { return bytes.Compare(a[:], b[:]) })
	if i < s.Size {
		kept := min(len(s.ranks), s.Size-1)
		s.ranks = slices.Insert(s.ranks[:kept], i, rank)
		drawn := service.Drawn{Session: c.Session, Call: c.ID, Tool: secret.Mask(c.Tool.String()), Class: c.Class, At: c.When()}
		s.drawn = slices.Insert(s.drawn[:kept], i, drawn)
	}
}
