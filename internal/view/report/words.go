package report

import (
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// Words names, for a reader, what the term selects. It can hold an agent's text.
func (t Term) Words() string {
	if words, fixed := termWords[t]; fixed {
		return words
	}
	for _, a := range answerers {
		if t == (Term{answered, a.name}) {
			return "Settled " + strings.ToLower(a.title)
		}
	}
	switch t.Dimension { //nolint:exhaustive // the rest are named by their dimension
	case class:
		if label := call.Class(t.Value).Label(); label != "" {
			return label
		}
	case lacks:
		if words, known := lackWords[call.Lack(t.Value)]; known {
			return words.name
		}
	case reason:
		return "The platform's reason: " + prose.Spaced(t.Value)
	case wait:
		return "Paused for " + t.Value
	case signer:
		return "Signed by " + t.Value
	case Configuration:
		t.Value, _ = prose.Start(t.Value, 12)
	}
	if t.Value == "" {
		t.Value = "none"
	}
	return capital(string(t.Dimension)) + ": " + t.Value
}

var termWords = map[Term]string{
	{group, "calls"}: "Agent and MCP calls", {group, "custom"}: "Custom calls",
	{group, string(call.NoPermission)}: call.NoPermission.Label(),
	{joined, "joined"}:                 "Complete evidence", {joined, "incomplete"}: "Incomplete evidence",
	{queued, "yes"}: "Put to people", {queued, "no"}: "Not put to people",
	{signedAs, "allow"}: "Signed as approved", {signedAs, "deny"}: "Signed as denied",
}
