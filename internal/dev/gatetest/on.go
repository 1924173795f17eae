package gatetest

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
)

// On returns a Feed for a gate that something else runs, and whose clock Pass does not move.
func On(t testing.TB, g *gate.Gate) *Feed {
	return &Feed{Gate: g, Store: g.Store(), Identity: identity.New(g.Store()), t: t}
}
