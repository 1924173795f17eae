package gate

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

const (
	// goRuleTime is how long a Go rule may take. It runs inside a transaction, so every write waits.
	goRuleTime = time.Second
	// maxUnreturned is how many runs of a Go rule may be stuck before it is no longer asked.
	maxUnreturned = 8
)

// GoRule is a rule written in Go. Judge returns an opinion with no Then if it has none.
type GoRule struct {
	Name  string
	Judge func(context.Context, policy.Call) policy.Opinion

	unreturned atomic.Int32
}

// ask returns within goRuleTime, whatever the rule does. A rule that fails denies.
func (r *GoRule) ask(c policy.Call) policy.Opinion {
	failed := func(how string) policy.Opinion {
		return policy.Opinion{Then: verdict.Deny, Why: fmt.Sprintf("The call could not be judged: the rule \"go:%s\" %.300s.", r.Name, how)}
	}
	if r.unreturned.Load() >= maxUnreturned {
		return failed("is stuck on earlier calls")
	}
	// The rule may outlive the transaction, and must share nothing with it.
	c.Input, c.Session.Metadata, c.Evaluation, c.Earlier = bytes.Clone(c.Input), maps.Clone(c.Session.Metadata), nil, nil
	ctx, cancel := context.WithTimeout(context.Background(), goRuleTime)
	defer cancel()
	answer := make(chan policy.Opinion, 1)
	r.unreturned.Add(1)
	go func() {
		opinion := failed("ended without returning")
		defer func() {
			if p := recover(); p != nil {
				opinion = failed(fmt.Sprint("crashed: ", p))
			}
			r.unreturned.Add(-1)
			answer <- opinion
		}()
		opinion = r.Judge(ctx, c)
	}()
	select {
	case opinion := <-answer:
		if ctx.Err() == nil { // or it may have skipped a check for lack of time
			return opinion
		}
	case <-ctx.Done():
	}
	return failed("did not answer within " + goRuleTime.String())
}

func (g *Gate) goRuleNames() (names []string) {
	for _, r := range g.goRules {
		names = append(names, r.Name)
	}
	return names
}

// lacksGoRules reports whether the log has Go rules in force that are not this process's.
func (g *Gate) lacksGoRules(state *service.State) bool {
	return !slices.Equal(state.GoRules, g.goRuleNames())
}

// droppedGoRules lists the Go rules in force that a start neither has nor retires.
func droppedGoRules(state *service.State, start service.Start) []string {
	return slices.DeleteFunc(slices.Clone(state.GoRules), func(name string) bool {
		return slices.Contains(start.GoRules, name) || slices.Contains(start.RetiredRules, name)
	})
}

// opinions asks the Go rules about a call.
func (o op) opinions(c policy.Call) (opinions []policy.Opinion) {
	for _, r := range o.gate.goRules {
		if opinion := r.ask(c); opinion.Then != "" {
			opinion.Rule, opinion.Why = r.Name, strings.ToValidUTF8(opinion.Why, "\uFFFD")
			opinions = append(opinions, opinion)
		}
	}
	return opinions
}

// errGoRules refuses a sender that would answer without the Go rules in force.
func errGoRules(names []string) error {
	return fmt.Errorf("this store is governed by rules written in Go (%s), so only the program that has them may answer its calls; "+
		"to retire them, open the store once from that program with their names in Config.RetiredRules", strings.Join(names, ", "))
}
