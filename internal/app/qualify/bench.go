package qualify

import (
	"crypto/rand"
	"database/sql"
	_ "embed" // for the agent and its policy
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/examples/worker"
	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/simulator"
)

var (
	//go:embed agent.json
	agentDefinition string
	//go:embed policy.yaml
	policyTemplate string
)

// The calls that the agent makes, named for what they are. policy.yaml says what becomes of them.
var (
	read    = simulator.Call{Tool: "read", Input: `{"file_path": "/mnt/session/uploads/log.txt"}`}
	search  = simulator.Call{Tool: "mcp:qms/search", Input: `{"text": "cold room"}`}
	comment = simulator.Call{Tool: "mcp:qms/add_comment", Input: `{"text": "The door was open."}`}
	closure = simulator.Call{Tool: "mcp:qms/close_deviation", Input: `{"deviation_id": "DEV-1"}`}
	release = simulator.Call{Tool: "mcp:qms/release_batch", Input: `{"batch_id": "B-1"}`}
	label   = simulator.Call{Tool: "custom:print_label", Input: `{"text": "Quarantine"}`}
	write   = simulator.Call{Tool: "write", Input: `{"file_path": "/mnt/session/outputs/a.txt", "content": "a"}`}
)

// shell is a command of which the platform's auto policy takes the given view.
func shell(view simulator.Judgement) simulator.Call {
	return simulator.Call{Tool: "bash", Input: `{"command": "./tidy.sh"}`, Auto: view}
}

// change is a call that sets the deviation's root cause.
func change(tool string, version int, cause string) simulator.Call {
	const format = `{"deviation_id": %q, "expected_version": %d, "changes": {"root_cause": %q}}`
	return simulator.Call{Tool: tool, Input: fmt.Sprintf(format, deviation, version, cause)}
}

const (
	freePort  = "127.0.0.1:0"
	deviation = "DEV-1"

	updateTool = "mcp:qms/update_deviation"
	amendTool  = "custom:amend_deviation"
)

// bench is all that one case runs on. It is opened by the case's first step.
type bench struct {
	site
	result Result
	steps  []Step

	writesPerMinute int           // the limit of both the simulator and the server; 0 for none
	callPatience    time.Duration // the gateway's; 0 for its usual one

	sim     *simulator.Simulator
	agent   *simulator.Agent
	session *simulator.Session // the one in which calls are made
	system  *qms.System
	tool    worker.AmendDeviation // writes to system
	tap     tap                   // on system's MCP face, in the gateway's cases
	mcpURL  string                // where the platform sends its requests in those
	rules   string                // policy.yaml, with system's address
}

func (b *bench) open() {
	b.site.open()
	b.sim = simulator.Start(simulator.Options{APIKey: rand.Text(), Unlimited: true, WritesPerMinute: b.writesPerMinute})
	b.atEnd(func() error { b.sim.Close(); return nil })
	b.agent = b.sim.AddAgent(agentDefinition)

	b.startQualitySystem()
	b.rules = strings.Replace(policyTemplate, "QUALITY_SYSTEM", b.tool.URL, 1)
	b.startServer(b.rules)
}

func (b *bench) startQualitySystem() {
	fields := map[string]string{"root_cause": "Not recorded", "severity": "minor"}
	b.system = qms.New(qms.Record{ID: deviation, Version: 3, Fields: fields})
	token := rand.Text()
	b.tool = worker.AmendDeviation{URL: b.serve(b.system.Handler(token)), Token: token}
}

// serve serves a handler on loopback until the case ends, and returns its URL.
func (b *bench) serve(handler http.Handler) string {
	listener := must(new(net.ListenConfig).Listen(b.ctx, "tcp", freePort))
	s := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.Serve(listener) }() // a failure shows in the steps
	b.atEnd(s.Close)
	return "http://" + listener.Addr().String()
}

// startServer starts the server with a policy file, in place of any that runs.
func (b *bench) startServer(rules string) {
	b.start(server.Config{Config: b.engineConfig(rules), CallPatience: b.callPatience})
}

func (b *bench) engineConfig(rules string) node.Config {
	return node.Config{
		Store: b.store, Platform: platform.New(b.sim.ClientOptions()...),
		Policy: parsePolicy(rules), PolicyFile: "policy.yaml",
		Logger: b.warnings.logger(),
		Watch:  watch.Limits{ReadsPerMinute: 1_000_000, WritesPerMinute: b.writesPerMinute, TimeScale: 20},
	}
}

// parsePolicy reads a policy. The empty text stands for a start without one.
func parsePolicy(rules string) *policy.Policy {
	if rules == "" {
		return policy.None()
	}
	return must(policy.Parse("policy.yaml", []byte(rules)))
}

// passTime moves the server's clock on.
func (b *bench) passTime(d time.Duration) { b.clockOffset.Add(int64(d)) }

// newSession starts a session, in which the calls from now on are made.
func (b *bench) newSession(overrides string) {
	metadata := map[string]string{"started_by": requester}
	b.session = b.agent.Start(simulator.SessionOptions{Metadata: metadata, Overrides: overrides})
}

// attempt has the agent attempt a call, and returns its id once Holdpoint has done all that it will.
func (b *bench) attempt(c simulator.Call) string { return b.attemptTogether(c)[0] }

// attemptTogether is attempt for several calls in one pause.
func (b *bench) attemptTogether(calls ...simulator.Call) []string {
	if b.session == nil {
		b.newSession("")
	}
	ids := b.session.Attempt(calls...)
	b.settle()
	return ids
}

// execSQL runs a statement on the database in dir, as someone with access to the host could.
func (b *bench) execSQL(dir, statement string, args ...any) {
	path := filepath.ToSlash(must(filepath.Abs(filepath.Join(dir, "holdpoint.db"))))
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/"), RawQuery: "_pragma=busy_timeout(30000)"}
	db := must(sql.Open("sqlite", file.String()))
	defer db.Close()
	if _, err := db.ExecContext(b.ctx, statement, args...); err != nil {
		panic(fmt.Errorf("altering the database: %w", err))
	}
}
