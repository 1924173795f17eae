package main

import (
	"context"
	"strings"
	"sync"

	"github.com/holdpoint/holdpoint/internal/agentconfig"
	"github.com/holdpoint/holdpoint/internal/platform"
)

// loadAgent reads an agent's file, or a live agent or session by its id, with its roster.
func loadAgent(ctx context.Context, fileOrID string) (*agentconfig.Agent, error) {
	return newLoader(ctx).Load(fileOrID)
}

// newLoader returns a loader that turns to the platform only when it meets an id.
func newLoader(ctx context.Context) *agentconfig.Loader {
	client := sync.OnceValue(func() *platform.Client { return platform.New() })
	return &agentconfig.Loader{Fetch: func(id string, version int) ([]byte, error) {
		if strings.HasPrefix(id, "agent_") {
			return client().Agent(ctx, id, version)
		}
		session, err := client().Session(ctx, id)
		return session.Raw, err
	}}
}
