package qualify

import (
	"fmt"
	"strconv"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Cents for a million tokens, where the platform states no cost. They are meant to be too high.
const (
	inputCents     = 2000
	cacheReadCents = 200
	outputCents    = 10_000
)

// centsOf returns what a statement of usage, which may be nil, counts for. The platform rounds to whole
// cents, so any use of the model counts for at least one.
func centsOf(r *wire.Reading) int64 {
	if r == nil {
		return 0
	}
	const million = 1_000_000
	millionths := (r.InputTokens+r.CacheWriteTokens)*inputCents + r.CacheReadTokens*cacheReadCents + r.OutputTokens*outputCents
	byTokens := (millionths + million - 1) / million
	if r.ListCents > 0 {
		return r.ListCents
	}
	if !r.Partial { // the cost is stated, and is under a cent
		return min(byTokens, 1)
	}
	return byTokens
}

// count takes note of what the session's object and history say of its usage.
func (s *liveSession) count() {
	s.cents = max(s.cents, centsOf(s.object.Reading()))
	for _, e := range s.history {
		s.cents = max(s.cents, centsOf(e.Reading()))
	}
}

func (l *liveBench) spent() (cents int64) {
	for _, s := range l.sessions {
		cents += s.cents
	}
	return cents
}

// checkCost ends the run once it has spent what it may.
func (l *liveBench) checkCost() {
	if l.spent() >= l.record.MaxCents {
		l.stop(fmt.Errorf("it has spent %s, and --max-cost is %s", dollars(l.spent()), dollars(l.record.MaxCents)))
	}
	check(l.ctx.Err())
}

// budget is all that is left. That caps the whole run, since only one session exists at a time.
func (l *liveBench) budget() object {
	left := strconv.FormatInt(l.record.MaxCents-l.spent(), 10)
	return object{"type": "limit", "max_list_cost": object{"amount": left, "currency": "USD"}}
}
