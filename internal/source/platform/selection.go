package platform

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Selection is the sessions of one agent that have one pair in their metadata. The zero value is every session.
type Selection struct{ Agent, Key, Value string }

// ListOnly makes Sessions leave out all but a selection, so that a watcher never learns of the others.
// Call it before the client is shared.
func (c *Client) ListOnly(s Selection) { c.selection = s }

// only keeps other sessions from take. It does not rely on the platform's own filter.
func (s Selection) only(take func([]wire.Snapshot) error) func([]wire.Snapshot) error {
	if s == (Selection{}) {
		return take
	}
	isOther := func(session wire.Snapshot) bool {
		return session.Agent == nil || session.Agent.ID != s.Agent || session.Metadata[s.Key] != s.Value
	}
	return func(sessions []wire.Snapshot) error { return take(slices.DeleteFunc(sessions, isOther)) }
}
