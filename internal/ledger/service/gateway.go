package service

import (
	"fmt"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// Pass is written before the gateway forwards a call that the policy allows outright. The call
// itself, with its input, is among its session's entries once the platform shows it.
type Pass struct {
	Connector   string           `json:"connector"`
	Tool        agentconfig.Tool `json:"tool"`
	InputDigest string           `json:"input_digest"`
	Key         string           `json:"idempotency_key"`
}

// PassFailed follows a Pass to which the gateway got no answer that it could give the agent. It has
// none of the system's words, since no erasure reaches it.
type PassFailed struct {
	Key     string `json:"idempotency_key"`
	Outcome string `json:"outcome"` // not_sent, failed or outcome_unknown
}

// ToolList says that a system has shown the gateway another list of tools than before.
type ToolList struct {
	call.Stamp
	System  string            `json:"system"`
	Digests map[string]string `json:"digests"` // by the tool's name
}

func (s *State) toolsListed(at call.Stamp, list ToolList) {
	if s.ToolLists == nil {
		s.ToolLists = map[string]ToolList{}
	}
	list.Stamp = at
	s.ToolLists[list.System] = list
}

func (p Pass) told() (who, text string) {
	return p.Connector, fmt.Sprintf("The gateway passed on a call to %s, which the policy allows outright.", p.Tool)
}

func (p PassFailed) told() (who, text string) {
	return timeline.Holdpoint, fmt.Sprintf("The call that the gateway passed on with the key %s has the outcome %s.", p.Key, p.Outcome)
}

func (t ToolList) told() (who, text string) {
	return timeline.Holdpoint, fmt.Sprintf("The system %s showed a new list of tools. It has %d.", t.System, len(t.Digests))
}
