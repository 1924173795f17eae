package main

import (
	"context"
	"sync"

	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

// fetchLists asks systems for their tools, side by side. A system's URL is always a policy's, and
// never an agent's, since its credential goes there.
func fetchLists(ctx context.Context, systems []policy.System) (inspect.Lists, error) {
	fetched := make([]inspect.List, len(systems))
	var group sync.WaitGroup
	for i, s := range systems {
		group.Go(func() { fetched[i].Tools, fetched[i].Err = system.Tools(ctx, s) })
	}
	group.Wait()
	lists := inspect.Lists{}
	for i, s := range systems {
		lists[s.Name] = fetched[i]
	}
	return lists, ctx.Err()
}
