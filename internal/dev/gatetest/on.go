package gatetest

import (
	"cmp"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/store"
)

// On returns a Feed for a store whose clock Pass does not move. g is the gate of whatever runs on
// the store, or nil if nothing does.
func On(t testing.TB, s *store.Store, g *gate.Gate) *Feed {
	return &Feed{Gate: cmp.Or(g, gate.New(s)), Store: s, Identity: identity.New(s), t: t}
}
