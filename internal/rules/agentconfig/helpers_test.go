package agentconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const clerkYAML = `name: Clerk
model: claude-test
mcp_servers:
  - {type: url, name: qms, url: "https://qms.example/mcp"}
tools:
  - type: agent_toolset_20260401
    default_config: {enabled: false}
    configs:
      - &asking {name: bash, enabled: true, permission_policy: {type: always_ask}}
      - {<<: *asking, name: web_fetch, allowed_domains: [b.example, A.example]}
      - {name: read, enabled: true}
  - type: mcp_toolset
    mcp_server_name: qms
    configs:
      - {name: search, permission_policy: {type: auto}}
      - {name: release, enabled: false}
  - type: custom
    name: ship
    description: >
      Ships a lot.
    input_schema: {type: object, properties: {lot: {type: string, maxLength: 12}}}
`

// clerkJSON is clerkYAML as the platform answers with it.
const clerkJSON = `{"type": "agent", "id": "agent_clerk", "version": 4, "name": "Clerk", "description": null,
	"model": {"id": "claude-test", "speed": "standard", "effort": {"type": "high"}}, "system": "Keep records.\nAsk first.",
	"execution_identity": {"type": "service_account"}, "multiagent": null, "skills": [], "metadata": {}, "archived_at": null,
	"mcp_servers": [{"type": "url", "name": "qms", "url": "https:\/\/qms.example\/mcp"}],
	"tools": [
	{"type": "agent_toolset_20260401", "default_config": {"enabled": false, "permission_policy": {"type": "always_allow"}}, "configs": [
		{"type": "read", "name": "read", "enabled": true, "permission_policy": {"type": "always_allow"}},
		{"type": "bash", "name": "bash", "enabled": true, "permission_policy": {"type": "always_ask"}},
		{"name": "web_fetch", "enabled": true, "permission_policy": {"type": "always_ask"},
				"allowed_domains": ["a.example", "b.example"], "url_sources": null}]},
	{"type": "mcp_toolset", "mcp_server_name": "qms",
			"default_config": {"enabled": true, "permission_policy": {"type": "always_ask"}}, "configs": [
		{"name": "search", "enabled": true, "permission_policy": {"type": "auto"}},
		{"name": "release", "enabled": false, "permission_policy": {"type": "always_ask"}}]},
	{"type": "custom", "name": "ship", "description": "Ships a lot.", "permission_policy": {"type": "always_allow"},
		"input_schema": {"properties": {"lot": {"maxLength": 12, "type": "string"}}, "type": "object"}}]}`

const clerkTable = "bash=always_ask read=always_allow web_fetch=always_ask mcp:qms/search=auto mcp:qms/*=always_ask " +
	"custom:ship=always_allow"

// enabledTools spells the enabled rows of a's table.
func enabledTools(a *Agent) string {
	var rows []string
	for _, row := range a.Table() {
		if row.Enabled {
			rows = append(rows, fmt.Sprintf("%s=%s", row.Tool, row.Permission))
		}
	}
	return strings.Join(rows, " ")
}

// folder writes files, by their paths, to a new folder.
func folder(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t testing.TB, name, content string) (*Agent, error) {
	return new(Loader).Load(filepath.Join(folder(t, map[string]string{name: content}), name))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
