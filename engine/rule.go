package engine

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Rule is a rule written in Go. It counts as one more rule of the policy: the strictest wins, and
// no rule allows a call that is in doubt.
//
// Judge sees every call, and may see one more than once. It runs while the store is being written,
// so it must be quick and must not call the engine. If it panics, or has not returned when its
// context ends after a second, the call is denied with that cause.
type Rule struct {
	Name  string // verdicts show it as go:NAME
	Judge func(context.Context, Call) Verdict
}

// Call is what a [Rule] knows of a call.
type Call struct {
	Tool     string // as a policy spells it: bash, mcp:server/tool or custom:name
	Input    []byte // JSON, as the platform gave it; it may be malformed
	Session  string
	Agent    string            // the agent's id; empty if it is not known
	Metadata map[string]string // the session's
}

// Verdict is a [Rule]'s answer. The zero Verdict leaves the call to the other rules.
type Verdict struct {
	then  verdict.Then
	why   string
	roles []string
}

// Allow lets a call run, unless another rule is stricter or the call is in doubt.
func Allow(why string) Verdict { return Verdict{then: verdict.Allow, why: why} }

// Review has people decide, with one signature for each role given. Without roles it asks for the
// policy's unmatched review. The reviews of other rules are needed as well.
func Review(why string, roles ...string) Verdict {
	return Verdict{then: verdict.Review, why: why, roles: slices.Clone(roles)}
}

// Deny refuses a call, and tells the agent why.
func Deny(why string) Verdict { return Verdict{then: verdict.Deny, why: why} }

var ruleName = regexp.MustCompile(`^[\w.-]{1,64}$`)

// goRules returns the rules in order of name.
func goRules(rules []Rule) (all []*gate.GoRule, err error) {
	byName := func(a, b Rule) int { return strings.Compare(a.Name, b.Name) }
	for _, r := range slices.SortedFunc(slices.Values(rules), byName) {
		switch {
		case !ruleName.MatchString(r.Name):
			return nil, fmt.Errorf("the rule name %q must be 1 to 64 letters, digits, dots, hyphens or underscores", r.Name)
		case r.Judge == nil:
			return nil, fmt.Errorf("the rule %q has no Judge", r.Name)
		case len(all) > 0 && all[len(all)-1].Name == r.Name:
			return nil, fmt.Errorf("two rules are named %q", r.Name)
		}
		all = append(all, &gate.GoRule{Name: r.Name, Judge: r.opinion})
	}
	return all, nil
}

func (r Rule) opinion(ctx context.Context, c policy.Call) policy.Opinion {
	v := r.Judge(ctx, Call{Tool: c.Tool.String(), Input: c.Input, Session: c.Session.ID, Agent: c.Agent.ID, Metadata: c.Session.Metadata})
	return policy.Opinion{Then: v.then, Why: v.why, Roles: v.roles}
}
