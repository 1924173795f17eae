package verdict

import "github.com/holdpoint/holdpoint/internal/rules/agentconfig"

// Earlier answers questions about the calls that came before one call in its session.
type Earlier interface {
	// Count says how many of them were to a matching tool, whatever became of them.
	Count(match func(agentconfig.Tool) bool) int
	// Succeeded reports whether one to a matching tool had a successful result before this call was made.
	Succeeded(match func(agentconfig.Tool) bool) bool
	// SameDenied reports whether one with this call's tool and input was denied.
	SameDenied() bool
}
