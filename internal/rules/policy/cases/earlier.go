package cases

import (
	"slices"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// outcome is what became of an earlier call.
type outcome string

const (
	succeeded outcome = "succeeded"
	denied    outcome = "denied"
)

var outcomes = []outcome{succeeded, "failed", denied, "pending"}

// earlier is the verdict.Earlier that a case spells out.
type earlier []earlierCall

type earlierCall struct {
	tool    agentconfig.Tool
	same    bool // it has the tool and the input of the case's call
	outcome outcome
	times   int
}

func (e earlier) Count(match func(agentconfig.Tool) bool) (n int) {
	for _, c := range e {
		if match(c.tool) {
			n += c.times
		}
	}
	return n
}

func (e earlier) Succeeded(match func(agentconfig.Tool) bool) bool {
	return slices.ContainsFunc(e, func(c earlierCall) bool { return c.outcome == succeeded && match(c.tool) })
}

func (e earlier) SameDenied() bool {
	return slices.ContainsFunc(e, func(c earlierCall) bool { return c.outcome == denied && c.same })
}
