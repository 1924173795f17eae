package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// BenchmarkTerminal runs the commands that read a server, each in a process of its own. The processor
// time is the command's and the server's together, without PostgreSQL's.
func BenchmarkTerminal(b *testing.B) {
	install(b)
	for _, calls := range []int{1000, 100_000} {
		b.Run(strconv.Itoa(calls), func(b *testing.B) { gatetest.GrownOnBoth(b, calls, benchmarkTerminal) })
	}
}

func benchmarkTerminal(b *testing.B, config store.Config) {
	s := storetest.Open(b, config)
	people := identity.New(s)
	server := httptest.NewServer(api.New(api.Config{Gate: gate.New(s), Identity: people, Packs: &download.Packs{Store: s}}))
	defer server.Close()
	tokenFor := func(workflow string) string {
		name := "bench-" + strconv.FormatInt(need(s.Size(b.Context())), 10) // the store may be kept between runs
		grants := []service.RoleGrant{{Role: service.Auditor, Workflow: workflow}}
		return "HOLDPOINT_TOKEN=" + need(people.Add(service.Account{User: name, Name: name, Token: true, Grants: grants}))
	}
	auditor, limited, ofNoCalls := tokenFor(""), tokenFor("deviations"), tokenFor("unused")
	latest, _, err := s.Calls(b.Context(), store.CallFilter{}, store.Page{Limit: 1})
	if err != nil {
		b.Fatal(err)
	}
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	direct := "--data " + config.Dir + " --database=" + config.Database
	pack := filepath.Join(b.TempDir(), "pack.zip")
	for _, c := range []struct {
		name, token, line string
		code              int
	}{
		{"status", auditor, "status", 0},
		{"status-store", auditor, "status " + direct, 0},
		{"doctor", auditor, "doctor " + direct, exitFailed}, // the simulator has none of these sessions
		{"queue", auditor, "queue", 0},
		{"calls", auditor, "calls", 0},
		{"calls-search", auditor, "calls batch --tool update", 0},
		{"calls-all", auditor, "calls --limit 0 --format json", 0},
		{"exceptions", auditor, "exceptions", 0},
		{"prefix", auditor, "show " + latest[0].ID[:18], 0},
		{"prefix-ambiguous", auditor, "show sevt_", exitFailed},
		{"prefix-limited", limited, "show sevt_", exitFailed},
		{"prefix-out-of-reach", ofNoCalls, "show sevt_", exitFailed},
		{"report", auditor, "report", 0},
		{"export", auditor, "export --out " + pack, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			millis := -processorMillis(os.Getpid())
			for b.Loop() {
				os.Remove(pack)
				var said strings.Builder
				command := exec.Command("holdpoint", strings.Fields(c.line)...)
				command.Env, command.Stderr = append(sim.Env(), "HOLDPOINT_URL="+server.URL, c.token), &said
				err := command.Run()
				if command.ProcessState.ExitCode() != c.code {
					b.Fatalf("%v: %s", err, &said)
				}
				millis += (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds() * 1000
			}
			b.ReportMetric((millis+processorMillis(os.Getpid()))/float64(b.N), "cpu-ms/op")
		})
	}
}

// BenchmarkInspectAll reads a workspace whose agents each have 40 tools.
func BenchmarkInspectAll(b *testing.B) {
	install(b)
	var tools []string
	for i := range 40 {
		tools = append(tools, fmt.Sprintf(`{"name": "update_%d", "permission_policy": {"type": "always_ask"}}`, i))
	}
	for _, agents := range []int{30, 300} {
		sim := simulator.Start(simulator.Options{})
		b.Cleanup(sim.Close)
		for i := range agents {
			sim.AddAgent(fmt.Sprintf(`{"name": "clerk-%d",
				"mcp_servers": [{"type": "url", "name": "qms", "url": "https://qms.example/mcp"}],
				"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms", "configs": [%s]}]}`, i, strings.Join(tools, ", ")))
		}
		for _, setting := range sim.Env() {
			name, value, _ := strings.Cut(setting, "=")
			b.Setenv(name, value)
		}
		b.Run(strconv.Itoa(agents), func(b *testing.B) { measure(b, "inspect", "--all") })
	}
}
