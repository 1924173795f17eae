// Package toollists reads the lists of tools that systems have shown the gateway, each once.
package toollists

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/cache"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Lists has each system's tools, by the system's name. They are shared, and not to be changed.
type Lists map[string][]mcpwire.Tool

// Of returns the tools that state says a system has. It returns none if the system has shown no list.
func Of(ctx context.Context, r store.Reader, state *service.State, system string) ([]mcpwire.Tool, error) {
	list, shown := state.ToolLists[system]
	if !shown {
		return nil, nil
	}
	k := key{state.PublicKey, list.Seq}
	if tools, found := read.Get(k); found {
		return tools, nil
	}
	e, err := r.Entry(ctx, list.Seq)
	if err != nil {
		return nil, err
	}
	tools, err := mcpwire.ReadTools(e.Body)
	if err != nil {
		return nil, fmt.Errorf("the list of tools in entry %d: %w", list.Seq, err)
	}
	read.Put(k, tools)
	return tools, nil
}

// Present returns the latest list of each system, at the moment that r sees.
func Present(ctx context.Context, r store.Reader) (Lists, error) {
	state, err := r.Service(ctx)
	if err != nil {
		return nil, err
	}
	lists := Lists{}
	for system := range state.ToolLists {
		lists[system], err = Of(ctx, r, state, system)
		if err != nil {
			return nil, err
		}
	}
	return lists, nil
}

// key has the log's key, so that one cache serves every store in the process.
type key struct {
	log   string
	entry int64
}

// maxRead is well over the number of systems.
const maxRead = 256

var read = cache.New[key, []mcpwire.Tool](maxRead)
