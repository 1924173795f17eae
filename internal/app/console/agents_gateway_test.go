package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
)

const (
	qmsBehindGateway = gatetest.Policy + `systems: [{name: qms, mcp: "https://qms.example/mcp"}]
`
	gatewayedAgent = `"agent": {"id": "agent_clerk", "version": 1, "name": "Gatewayed clerk", "model": "claude-test",
	"mcp_servers": [{"name": "qms", "url": "https://gw.example/mcp/qms"}, {"name": "records", "url": "https://qms.example/mcp"}],
	"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms", "configs": [
		{"name": "search", "permission_policy": {"type": "always_allow"}}, {"name": "release", "enabled": false}]}]}`
)

// systemSite has a system behind the gateway, and returns the page of an agent that uses it.
func systemSite(t *testing.T) (s *site, agent string) {
	s = proxySite(t)
	s.Start(qmsBehindGateway, false)
	return s, "/agents/" + s.Attempt(s.Session(gatewayedAgent), "update", deviation, gatetest.Asks).Now().Config.Hash
}

// listTools tells the gate what the gateway would of the system's list.
func (s *site) listTools() {
	tools, err := mcpwire.ReadTools([]byte(`[{"name": "search", "description": "Finds records.\nIt takes a query."},
		{"name": "update", "description": "Changes a record."}, {"name": "release"},
		{"name": "trend", "description": "Counts deviations by month.", "annotations": {"readOnlyHint": true}},
		{"name": "<img src=x>\u202e", "description": "<script>alert(1)</script>` + strings.Repeat("W", 300) + `"}]`))
	s.Must(err)
	s.Must(s.Gate.ToolsListed(s.t.Context(), "qms", tools))
}

func (s *site) connectors() {
	for name, workflow := range map[string]string{"platform": "", "mistyped": "deviatons"} {
		grants := []service.RoleGrant{{Role: service.Connector, Workflow: workflow}}
		_, err := s.Identity.Add(service.Account{User: name, Name: name, Token: true, Grants: grants})
		s.Must(err)
	}
}

func TestAnAgentsPageHasItsSystemsOwnTools(t *testing.T) {
	t.Parallel()
	s, agent := systemSite(t)
	reviewer := s.as("reviewer")
	reviewer.get(agent).is(http.StatusOK).omits("trend", "tool_lists").
		shows("no agent has asked for them through the gateway yet", "Around the gateway", "reaches the system qms directly")

	s.listTools()
	page := reviewer.get(agent).omits("no agent has asked", "\u202e").shows("1 finding", "Gateway decides", "Finds records.",
		"Unclassified Its system says that it only reads.", "<img src=x><U+202E>", "<script>alert(1)</script>", "tool_lists:")
	if strings.Contains(page.html, "<img src=x") || strings.Contains(page.html, "<script>alert") {
		t.Error("a system's text became markup")
	}
	reviewer.get("/agents").shows("Nothing runs unasked.", "1 finding")
}

func TestAPinnedListIsComparedOnceTheGatewayHasSeenIt(t *testing.T) {
	t.Parallel()
	s, agent := systemSite(t)
	s.Start(qmsBehindGateway+`workflows: [{name: all, fallback: true, baseline: {tool_lists: {qms: {search: "sha256:00"}}}}]`, false)
	reviewer := s.as("reviewer")
	reviewer.get(agent).shows("no agent has asked").omits("Unread list", "description or schema")
	s.listTools()
	reviewer.get(agent).shows("The description or schema of mcp:qms/search is sha256:", "The system's tool mcp:qms/trend is new")
}

func TestConnectorsAreShownApartFromApplications(t *testing.T) {
	t.Parallel()
	s, _ := systemSite(t)
	admin := s.as("admin")
	admin.get("/applications").shows("No connectors yet", "--role connector", "It serves /mcp/qms.")
	s.connectors()
	admin.get("/applications").shows("No applications yet", "platform Active", "The gateway finds no call for this token's requests.").
		omits("No connectors yet", "Refused")
	admin.get("/people").shows("Connector token").omits("Application token")
	admin.get("/people/platform").shows("A connector's token").omits("Grant a role")
	s.Start(gatetest.Policy, false)
	admin.get("/applications").shows("so it refuses every request")
}
