package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
)

const leadAgent = `"vault_ids": ["vlt_quality"],
	"agent": {"id": "agent_lead", "version": 2, "name": "Batch \u202elead", "model": "claude-test",
	"mcp_servers": [{"name": "qms", "url": "https://user:hunter2@qms.example/mcp?key=hunter2"}],
	"tools": [
		{"type": "agent_toolset_20260401", "default_config": {"enabled": false},
			"configs": [{"name": "web_fetch", "enabled": true, "allowed_domains": ["example.org"]}]},
		{"type": "mcp_toolset", "mcp_server_name": "qms"}, {"type": "custom", "name": "ship_lot", "description": "Ships <b>one</b> lot."}],
	"multiagent": {"type": "coordinator", "agents": [{"id": "agent_helper", "name": "Helper", "model": "claude-small", "tools": [
		{"type": "mcp_toolset", "mcp_server_name": "qms", "default_config": {"enabled": false},
			"configs": [{"name": "update", "enabled": true, "permission_policy": {"type": "auto"}}]}]}]}}`

func TestACallLeadsToItsAgentUnderThePolicyInForce(t *testing.T) {
	s := newSite(t)
	reviewer := s.as("reviewer")
	reviewer.get("/agents").is(http.StatusOK).shows("No agents yet")
	reviewer.get("/agents/abc").is(http.StatusNotFound)

	c := s.Attempt(s.Session(leadAgent), "update", `{}`, gatetest.Asks)
	s.Session(leadAgent)
	link := "/agents/" + c.Now().Config.Hash
	if !strings.Contains(reviewer.get(path(c)).html, `href="`+link+`"`) {
		t.Error("the call's page does not link to its configuration")
	}
	s.stranger().get(link).is(http.StatusSeeOther)
	reviewer.get("/agents").shows("Batch <U+202E>lead", "3 findings", "2 sessions",
		"Can run unasked: custom:ship_lot, mcp:qms/update, web_fetch")
	reviewer.get(link).omits("hunter2", "\u202e").shows("https://***@qms.example/mcp?key=***", "Reserved tool enabled", "not declared",
		"On the roster of Batch", "mcp:qms/update may run unasked (auto)", "- name: release enabled: false",
		"Ships <b>one</b> lot.", "vaults: [vlt_quality]")

	s.Start("version: 1\nrules: [{name: all, tier: read, tools: ['*'], then: allow, why: A trial.}]\n"+
		"custom_tools: [{name: ship_lot, destination: Warehouse, record_type: Shipment, credential: wms-writer}]", false)
	reviewer.get(link).shows("No findings", "Warehouse", "Shipment", "wms-writer").omits("Corrected")
}
