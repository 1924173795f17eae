package gate

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// StillWorking returns, by the entry of each stop in force, the sessions in its scope that the
// platform has not shown to have stopped. An interrupt that was sent, or even accepted, proves nothing.
func StillWorking(ctx context.Context, r store.Reader, state *service.State) (map[int64][]*call.Session, error) {
	byStop := map[int64][]*call.Session{}
	if len(state.Stops) == 0 {
		return byStop, nil
	}
	working, err := r.Working(ctx)
	for _, stop := range state.Stops {
		alone := service.State{Stops: []service.Stop{stop}, Terms: state.Terms}
		for _, s := range working {
			if alone.StopOf(s.ID, s.Workflow) != nil {
				byStop[stop.Entry] = append(byStop[stop.Entry], s)
			}
		}
	}
	return byStop, err
}
