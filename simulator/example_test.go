package simulator_test

import (
	"context"
	"fmt"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/holdpoint/holdpoint/simulator"
)

func Example() {
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()

	agent := sim.AddAgent(
		`{"tools": [{"type": "agent_toolset_20260401"}, {"type": "mcp_toolset", "mcp_server_name": "qms"}]}`,
		simulator.Attempt(simulator.Call{Tool: "read", Input: `{"file_path": "lot-7.md"}`}),
		simulator.Attempt(simulator.Call{Tool: "mcp:qms/release_batch", Input: `{"lot": "L-7"}`}),
	)
	session := agent.Start(simulator.SessionOptions{Title: "Lot 7"})

	// MCP tools ask by default, so the second call waits for this answer.
	client := sim.Client()
	_, err := client.Beta.Sessions.Events.Send(context.Background(), session.ID, anthropic.BetaSessionEventSendParams{
		Events: []anthropic.BetaManagedAgentsEventParamsUnion{{
			OfUserToolConfirmation: &anthropic.BetaManagedAgentsUserToolConfirmationEventParams{
				ToolUseID: session.Calls()[1].ID,
				Result:    "deny",
			},
		}},
	})
	if err != nil {
		fmt.Println(err)
	}

	for _, call := range session.Calls() {
		fmt.Println(call.Tool, call.Outcome, call.Runs)
	}
	// Output:
	// read ran 1
	// mcp:qms/release_batch denied 0
}
