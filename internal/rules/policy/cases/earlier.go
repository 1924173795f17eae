package cases

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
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

// used is the verdict.Counters of a case, in which so much of every limit has been used.
type used verdict.Amount

func (u used) Ends(string, time.Time) (first, latest *verdict.Debit) {
	only := &verdict.Debit{Amount: verdict.Amount(u), Total: verdict.Amount(u)}
	return only, only
}
