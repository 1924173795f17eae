package main

import (
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func TestInitAndInspectUseASystemsOwnList(t *testing.T) {
	t.Parallel()
	const credential = "the-systems-own-token"
	system := httptest.NewServer(qms.New().MCPHandler(credential, nil, true))
	defer system.Close()
	dir := t.TempDir()
	save := func(name, content string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	agentAt := func(name, url string) string {
		return save(name, `{name: Clerk, model: m, mcp_servers: [{type: url, name: qms, url: "`+url+`"}],
  tools: [{type: mcp_toolset, mcp_server_name: qms, configs: [{name: release_batch, enabled: false}]}]}`)
	}
	agent, direct := agentAt("agent.yaml", "https://gw.example/mcp/qms"), agentAt("direct.yaml", system.URL)
	without, with := terminal{t: t, home: dir}, terminal{t: t, home: dir, env: []string{"HOLDPOINT_SYSTEM_QMS=" + credential}}
	spelt, rules := "qms="+system.URL+",HOLDPOINT_SYSTEM_QMS", filepath.Join(dir, "policy.yaml")

	without.run(2, "", "init", dir, "--system", system.URL).has("write NAME=URL,VARIABLE")
	without.run(0, "", "init", t.TempDir(), "--system", spelt).has("will not list the tools of the system qms", "is not set")
	with.run(0, "", "init", dir, "--system", spelt, "--agent", direct).has("warning: ", "reaches the system qms directly")
	with.run(0, "", "policy", "test", rules).has("14 of 14")

	with.run(0, "", "inspect", agent, "--policy", rules).has("mcp:qms/get_batch", "agent-tools", "mcp:qms/update_deviation")
	with.run(0, "", "inspect", agent, "--policy", rules, "--format", "json").has(`"gateway": true`, `"description": "Reads a batch's`)
	with.run(1, "", "inspect", direct, "--policy", rules, "--format", "json").has(`"kind": "around_gateway"`)
	without.run(0, "", "inspect", agent, "--policy", rules).has("The tools of the system qms are not known")
	without.run(1, "", "inspect", agent, "--policy", rules, "--baseline").has("HOLDPOINT_SYSTEM_QMS is not set")

	_, baseline, _ := strings.Cut(with.run(0, "", "inspect", agent, "--policy", rules, "--baseline").text, "\n") // after a remark
	pinning := "version: 1\nsystems: [{name: qms, mcp: " + system.URL + ", token_env: HOLDPOINT_SYSTEM_QMS}]\n" +
		"workflows:\n- name: all\n  fallback: true\n  baseline:" + strings.ReplaceAll("\n"+baseline, "\n", "\n    ")
	with.run(0, "", "inspect", agent, "--policy", save("pinning.yaml", pinning)).has("(unclassified)")
	without.run(1, "", "inspect", agent, "--policy", save("pinning.yaml", pinning)).has("A baseline pins them")
	stale := strings.Replace(pinning, "get_batch: sha256:", "get_batch: sha256:0", 1)
	with.run(1, "", "inspect", agent, "--policy", save("stale.yaml", stale)).has("The description or schema of mcp:qms/get_batch")
}

func TestServeWarnsOfWhatKeepsItFromASystem(t *testing.T) {
	t.Parallel()
	const system, address = "systems: [{name: qms, mcp: https://qms.example/mcp", "127.0.0.1:8423"
	for _, test := range []struct {
		systems, listen string
		observing       bool
		want            string
	}{
		{"", "", true, ""},
		{system + "}]", address, false, ""},
		{system + "}]", "", false, "give --gateway-listen"},
		{"", address, false, "refuses every request"},
		{system + "}]", address, true, "refuses every call that needs a grant"},
		{system + ", token_env: HOLDPOINT_SYSTEM_UNSET}]", address, false, "HOLDPOINT_SYSTEM_UNSET is not set"},
	} {
		var c serveCommand
		var log strings.Builder
		c.GatewayListen = test.listen
		now := inForce{&service.State{Observing: test.observing}, rig.ParsePolicy(t, "version: 1\n"+test.systems)}
		c.warnOfSystems(now, slog.New(slog.NewTextHandler(&log, nil)))
		if !strings.Contains(log.String(), test.want) || (log.Len() == 0) != (test.want == "") {
			t.Errorf("%+v: the log has %q", test, log.String())
		}
	}
}
