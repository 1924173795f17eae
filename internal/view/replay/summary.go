package replay

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
)

// The bounds of a summary: how long its replay runs, and how many changes of each sort it lists.
const (
	summaryTime    = 10 * time.Second
	summaryChanges = 100
)

// Summary is what a proposed policy would have done to the calls on record.
type Summary struct {
	Totals
	Partial bool     `json:"partial" doc:"Time ran out before the last call. holdpoint policy replay has no limit."`
	Allowed []Change `json:"newly_allowed_calls" doc:"The first 100."`
	Others  []Change `json:"other_changed_calls" doc:"The first 100."`
}

// Summarize replays a proposal for someone who waits for the answer. If its time runs out or ctx
// ends, that is no error: the summary is Partial.
func Summarize(ctx context.Context, r store.Reader, inForce, proposed *policy.Policy) (s Summary, err error) {
	ctx, cancel := context.WithTimeout(ctx, summaryTime)
	defer cancel()
	s.Totals, err = Run(ctx, r, inForce, proposed, func(c Change) error {
		list := &s.Others
		if c.Now.Then == verdict.Allow {
			list = &s.Allowed
		}
		if len(*list) < summaryChanges {
			*list = append(*list, c)
		}
		return nil
	})
	if err != nil && ctx.Err() != nil {
		s.Partial = true
		return s, nil
	}
	return s, err
}
