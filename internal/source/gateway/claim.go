package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
)

const (
	// defaultPatience is more than the search for a resumed session takes, and well under a client's own timeout.
	defaultPatience = 8 * time.Second
	// claimTime bounds the reads and the lookups of one request's claims.
	claimTime = 30 * time.Second

	// A stream brings most calls at once. For one that has not shown after searchAfter, up to
	// maxSearched sessions are read. Such searches must not use up the platform's limit.
	searchAfter = 300 * time.Millisecond
	maxSearched = 10
	searchEvery = 2 * time.Second
	searchBurst = 5
)

const (
	noSuchCall = "No open call has this tool and these arguments, on an MCP server that is named %s. " +
		"If the request is a repeat, its call may have run, and is not run twice."
	unread = "Holdpoint could not read the session's history in time, which it does before each grant."
)

// claim finds the call that a request is for, and claims it. The call may not have reached us yet, or
// its confirmation may not, so it waits a while for either.
func (x *exchange) claim(request gate.ToolRequest) (p permit, err error) {
	ctx, cancel := context.WithTimeout(x.ctx, claimTime)
	defer cancel()
	began, patience := time.Now(), cmp.Or(x.Patience, defaultPatience)
	searchAt, tried := searchAfter, attempts{}
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		p, err = x.claimFirst(ctx, request, tried)
		waited := time.Since(began)
		settled := p.Answer == gate.Granted || p.Answer == gate.Refused
		if err != nil || settled || waited >= patience {
			break
		}
		if p.Answer == gate.Absent && waited >= searchAt && x.searches.Allow() {
			searchAt = 4 * waited
			x.work.Go(func() { x.search(ctx, request) })
		}
		wait := pause
		if p.Answer == gate.NotYet { // each further claim costs a read
			wait = min(max(pause, waited), patience-waited)
		}
		if !clock.Sleep(ctx, wait) {
			break
		}
	}
	return x.conclude(request, p, err)
}

// attempts has the latest answer for each call that a request has claimed.
type attempts map[store.CallKey]gate.Answer

// claimFirst claims the first call that the request can still be for. Its answer is Absent if there is none.
func (x *exchange) claimFirst(ctx context.Context, request gate.ToolRequest, tried attempts) (permit, error) {
	calls, err := x.Gate.CallsFor(ctx, request)
	if err != nil {
		return permit{}, err
	}
	calls = slices.DeleteFunc(calls, func(c *call.Call) bool { return tried[keyOf(c)] == gate.Absent })
	for _, c := range calls {
		target := gate.Target{Session: c.Session, Call: c.ID, Gateway: true, Twins: len(calls) - 1}
		answer, err := x.Watcher.Claim(ctx, x.connector, target, 0)
		if answer.Answer == gate.Absent && answer.Call == "" { // only a stream has shown it so far
			answer.Answer = gate.NotYet
		}
		tried[keyOf(c)] = answer.Answer
		if err != nil || answer.Answer != gate.Absent {
			return permit{answer, keyOf(c)}, err
		}
	}
	return x.refusedMeanwhile(ctx, tried)
}

// refusedMeanwhile returns the refusal of a call that lost its allow while the request was claiming it, or else Absent.
func (x *exchange) refusedMeanwhile(ctx context.Context, tried attempts) (permit, error) {
	for key := range tried {
		c, err := x.Store.Call(ctx, key.Session, key.ID)
		if err != nil {
			return permit{}, err
		}
		if why := c.WhyClaimIsRefused(); why != "" {
			return permit{gate.Execution{Answer: gate.Refused, Cause: why}, key}, nil
		}
	}
	return permit{Execution: gate.Execution{Answer: gate.Absent}}, nil
}

func keyOf(c *call.Call) store.CallKey { return store.CallKey{Session: c.Session, ID: c.ID} }

// conclude makes a refusal, which is on record, of a claim that has had no answer in time.
func (x *exchange) conclude(request gate.ToolRequest, p permit, err error) (permit, error) {
	if errors.Is(err, watch.ErrUnread) || errors.Is(err, context.DeadlineExceeded) {
		p.Answer, p.Cause, err = gate.NotYet, unread, nil
	}
	switch {
	case x.ctx.Err() != nil && p.Answer != gate.Granted && p.claimed(): // its client may send it again
		return p, x.ctx.Err()
	case err != nil && x.ctx.Err() == nil:
		return p, err
	case p.Answer == gate.Granted || (p.Answer == gate.Refused && err == nil):
		return p, nil
	case !p.claimed():
		return x.unmatched(request, fmt.Sprintf(noSuchCall, x.system.Name))
	}
	return p, x.Gate.TurnAway(x.connector, p.key, p.Cause)
}

// search reads the sessions at work, for a call that no stream has brought. A subagent's unasked call never is on one.
func (x *exchange) search(ctx context.Context, request gate.ToolRequest) {
	working, err := x.Store.Working(ctx)
	if err != nil {
		return // the claim meets the same failure
	}
	working = slices.DeleteFunc(working, func(s *call.Session) bool { return !verdict.InWorkflow(s.Workflow, request.Workflow) })
	slices.SortFunc(working, func(a, b *call.Session) int { return b.Heard.Compare(a.Heard) })
	threaded := slices.DeleteFunc(slices.Clone(working), func(s *call.Session) bool { return !s.Threaded })
	working = slices.Concat(threaded, slices.DeleteFunc(working, func(s *call.Session) bool { return s.Threaded }))
	for _, s := range working[:min(len(working), maxSearched)] {
		read := x.Watcher.Refresh
		if s.Threaded {
			read = x.Watcher.Search
		}
		x.work.Go(func() { _ = read(ctx, s.ID) }) // the claim goes by what is in the store
	}
}
