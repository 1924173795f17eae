package main

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestEveryAgentOfAWorkspaceIsReadByThePage(t *testing.T) {
	t.Parallel()
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	helper := sim.AddAgent(`{"name": "Helper", "tools": [{"type": "agent_toolset_20260401"}]}`)
	for i := range 249 {
		sim.AddAgent(fmt.Sprintf(`{"name": "Lead %d", "multiagent": {"type": "coordinator", "agents": [%q]}}`, i, helper.ID))
	}
	if err := helper.Update(`{"version": 1, "tools": []}`); err != nil {
		t.Fatal(err)
	}
	sim.SetQuirks(simulator.Quirks{EmptyPages: true})
	sim.Inject(simulator.RequestFault{Route: simulator.RouteAgents, Status: http.StatusTooManyRequests, Times: 1})

	found := (&inspectCommand{All: true}).read(t.Context(), platform.NewCatalogue(platform.Choice{}, sim.ClientOptions()...))
	if len(found.Agents) != 250 || found.Faults != nil {
		t.Fatalf("read %d agents, with the faults %v", len(found.Agents), found.Faults)
	}
	if pinned := found.Agents[0].Roster[0].Agent; pinned.Version != 1 {
		t.Errorf("the roster has version %d of the helper", pinned.Version)
	}
	// One refusal, three pages with an empty one before each, and the helper's first version.
	if n := len(sim.Requests()); n != 8 {
		t.Errorf("it took %d requests", n)
	}
}
