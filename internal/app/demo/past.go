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
			{"name": "web_search", "enabled": true, "permission_policy": {"type": "always_allow"},
				"allowed_domains": ["ema.europa.eu"]}]},
		{"type": "mcp_toolset", "mcp_server_name": "dms", "default_config": {"permission_policy": {"type": "always_allow"}}}]}`

// startPlatform starts a simulator on which a second agent has worked every day for two weeks, so
// that the dashboard has a past to show.
func startPlatform() *simulator.Simulator {
	const days = 14
	var daysAgo atomic.Int64
	daysAgo.Store(days)
	sim := simulator.Start(simulator.Options{Now: func() time.Time { return time.Now().AddDate(0, 0, -int(daysAgo.Load())) }})
	agent := sim.AddAgent(librarian)
	for day := 1; day <= days; day++ {
		agent.Start(librarianSession(day))
		daysAgo.Add(-1)
	}
	return sim
}

func librarianSession(day int) simulator.SessionOptions {
	var script []simulator.Step
	attempt := func(tool, input, result string) {
		script = append(script, simulator.Attempt(simulator.Call{Tool: tool, Input: input, Result: result}))
	}
	sop := fmt.Sprintf("SOP-%d", 100+day)
	attempt("mcp:dms/search", `{"cites": "`+sop+`"}`, "Several documents cite it.")
	attempt("web_search", `{"query": "changes to EU GMP guidance"}`, "2 results.")
	documents := 1 + day*7%5 + day/3 // uneven and growing, for the chart
	for i := range documents {
		attempt("mcp:dms/get_document", fmt.Sprintf(`{"document_id": "WI-%d"}`, 10*day+i), "The document's text.")
	}
	if day == 9 {
		attempt("write", `{"file_path": "/mnt/session/outputs/references.md"}`, "")
	}
	return simulator.SessionOptions{
		Title: "References of " + sop, Message: "Check that the documents which cite " + sop + " are current.",
		Script: append(script, simulator.Say("All of them are current.")),
	}
}
