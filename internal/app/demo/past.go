package demo

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/simulator"
)

// The librarian is in no workflow and its tools never ask, so its past needs nobody's signature.
const librarian = `{"id": "agent_document_librarian", "name": "Document librarian",
	"mcp_servers": [{"type": "url", "name": "dms", "url": "https://dms.example/mcp"}],
	"tools": [
		{"type": "agent_toolset_20260401", "default_config": {"enabled": false}, "configs": [
			{"name": "web_search", "enabled": true, "permission_policy": {"type": "always_allow"}, "allowed_domains": ["ema.europa.eu"]}]},
		{"type": "mcp_toolset", "mcp_server_name": "dms", "default_config": {"permission_policy": {"type": "always_allow"}}}]}`

// startPlatform starts a simulator on which a second agent has worked every day for two weeks, so
// that the dashboard has a past to show.
func startPlatform() *simulator.Simulator {
	var daysAgo atomic.Int64
	daysAgo.Store(14)
	sim := simulator.Start(simulator.Options{Now: func() time.Time { return time.Now().AddDate(0, 0, -int(daysAgo.Load())) }})
	agent := sim.AddAgent(librarian)
	for day := 0; daysAgo.Load() > 0; daysAgo.Add(-1) {
		day++
		sop := fmt.Sprintf("SOP-%d", 100+day)
		script := []simulator.Step{
			simulator.Attempt(simulator.Call{Tool: "mcp:dms/search", Input: `{"cites": "` + sop + `"}`, Result: "Several documents cite it."}),
			simulator.Attempt(simulator.Call{Tool: "web_search", Input: `{"query": "changes to EU GMP guidance"}`, Result: "2 results."}),
		}
		for i := range 1 + day*7%5 + day/3 {
			script = append(script, simulator.Attempt(simulator.Call{Tool: "mcp:dms/get_document", Input: fmt.Sprintf(`{"document_id": "WI-%d"}`, 10*day+i), Result: "The document's text."}))
		}
		if day == 9 {
			script = append(script, simulator.Attempt(simulator.Call{Tool: "write", Input: `{"file_path": "/mnt/session/outputs/references.md"}`}))
		}
		agent.Start(simulator.SessionOptions{
			Title: "References of " + sop, Message: "Check that the documents which cite " + sop + " are current.",
			Script: append(script, simulator.Say("All of them are current.")),
		})
	}
	return sim
}
