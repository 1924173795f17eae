package holdpoint_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/simulator"
)

const (
	clerk = `{"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms"}, {"type": "custom", "name": "add_comment"}]}`
	rules = `version: 1
rules:
  - {name: look-up, tier: read, tools: ["mcp:qms/get_*"], then: allow, why: Changes no record.}
  - {name: comment, tier: draft, tools: ["custom:add_comment"], then: allow, why: Not part of the record.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release_batch"], then: deny, why: A person releases batches.}
`
)

type comment struct {
	Text string `json:"text"`
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// simulate opens an engine on a simulated platform, where one session has attempted the calls.
func simulate(config holdpoint.Config, calls ...simulator.Call) (*holdpoint.Engine, anthropic.Client, *simulator.Session, func()) {
	sim := simulator.Start(simulator.Options{})
	session := sim.AddAgent(clerk).Start(simulator.SessionOptions{Metadata: map[string]string{"site": "cork"}})
	if len(calls) > 0 {
		session.Attempt(calls...)
	}
	dir, err := os.MkdirTemp("", "holdpoint")
	check(err)
	config.Data, config.Policy, config.Client = dir, rules, sim.ClientOptions()
	engine, err := holdpoint.Open(context.Background(), config)
	check(err)
	return engine, sim.Client(), session, func() {
		check(errors.Join(engine.Close(), os.RemoveAll(dir)))
		sim.Close()
	}
}

// An engine in your own process answers the whole workspace.
func Example() {
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	dir, err := os.MkdirTemp("", "holdpoint")
	check(err)
	defer os.RemoveAll(dir)

	ctx, stop := context.WithCancel(context.Background())
	script := simulator.Attempt(simulator.Call{Tool: "mcp:qms/get_batch"}, simulator.Call{Tool: "mcp:qms/release_batch"})
	session := sim.AddAgent(clerk, script).Start(simulator.SessionOptions{Message: "Finish batch 7."})
	go func() {
		check(session.Wait(ctx))
		stop()
	}()

	engine, err := holdpoint.Open(ctx, holdpoint.Config{
		Data:   dir,
		Policy: rules,               // the text of a policy file
		Client: sim.ClientOptions(), // without it, the SDK's environment variables apply
	})
	check(err)
	defer engine.Close()
	err = engine.Run(ctx)

	check(err)
	for _, c := range session.Calls() {
		fmt.Println(c.Tool, "ran:", c.Runs)
	}
	// Output:
	// mcp:qms/get_batch ran: 1
	// mcp:qms/release_batch ran: 0
}

func ExampleWrap() {
	ctx := context.Background()
	gate, client, session, done := simulate(holdpoint.Config{}, simulator.Call{Tool: "custom:add_comment", Input: `{"text": "Seal intact."}`})
	defer done()
	addComment, err := toolrunner.NewBetaToolFromJSONSchema("add_comment", "Adds a comment.",
		func(ctx context.Context, in comment) (anthropic.BetaToolResultBlockParamContentUnion, error) {
			grant, _ := holdpoint.GrantFrom(ctx)
			fmt.Println(in.Text, "Approvers:", len(grant.Approvers))
			return anthropic.BetaToolResultBlockParamContentUnion{OfText: &anthropic.BetaTextBlockParam{Text: "Added."}}, nil
		})
	check(err)

	runner := client.Beta.Sessions.Events.NewToolRunner(ctx, session.ID, anthropic.SessionToolRunnerOptions{
		Tools:       holdpoint.Wrap(gate, session.ID, addComment),
		ToolTimeout: 24 * time.Hour, // it bounds the wait for a person too
	})
	defer runner.Close()

	if runner.Next() {
		fmt.Println("failed:", runner.Current().IsError)
	}
	// Output:
	// Seal intact. Approvers: 0
	// failed: false
}

func ExampleRemote() {
	gate := &holdpoint.Remote{URL: "https://holdpoint.example.org", Token: os.Getenv("HOLDPOINT_TOKEN")}

	var tools []anthropic.BetaTool // yours
	_ = anthropic.SessionToolRunnerOptions{Tools: holdpoint.Wrap(gate, "sesn_01Example", tools...)}
}

func ExampleGuard() {
	ctx := context.Background()
	gate, _, session, done := simulate(holdpoint.Config{}, simulator.Call{Tool: "custom:add_comment", Input: `{"text": "Seal intact."}`})
	defer done()
	event := session.Calls()[0] // your loop has the agent.custom_tool_use event

	claim := holdpoint.Claim{Session: session.ID, Name: "add_comment", CallID: event.ID}
	result, err := holdpoint.Guard(ctx, gate, claim, func(ctx context.Context, in comment) (string, error) {
		grant, _ := holdpoint.GrantFrom(ctx)
		return save(in, grant.IdempotencyKey, grant.Approvers)
	})

	fmt.Println(result, err)
	// Output: Saved: Seal intact. <nil>
}

func save(c comment, _ string, _ []holdpoint.Approver) (string, error) {
	return "Saved: " + c.Text, nil
}

func ExampleEngine_Poll() {
	engine, _, session, done := simulate(holdpoint.Config{}, simulator.Call{Tool: "mcp:qms/get_batch"}, simulator.Call{Tool: "mcp:qms/release_batch"})
	defer done()

	answers, err := engine.Poll(context.Background(), session.ID)
	check(err)
	for _, a := range answers {
		fmt.Printf("%s %t %q\n", a.Tool, a.Allowed, a.Message)
	}
	// Output:
	// mcp:qms/get_batch true ""
	// mcp:qms/release_batch false "A person releases batches."
}

func ExampleEngine_Watch() {
	ctx := context.Background()
	engine, _, session, done := simulate(holdpoint.Config{}, simulator.Call{Tool: "mcp:qms/get_batch"})
	defer done()

	err := engine.Watch(ctx, session.ID, holdpoint.WatchOptions{
		MaxReconnects: 5,
		IdleTimeout:   time.Second,
		OnAnswer:      func(a holdpoint.Answer) { fmt.Println(a.Tool, a.Allowed, a.By) },
	})

	fmt.Println(err)
	// Output:
	// mcp:qms/get_batch true rule
	// the session has been idle for too long
}

func ExampleEngine_Handler() {
	engine, _, _, done := simulate(holdpoint.Config{URL: "https://holdpoint.example.org"})
	defer done()

	mux := http.NewServeMux()
	mux.Handle("holdpoint.example.org/", engine.Handler()) // the host of Config.URL
	mux.Handle("POST /hooks/anthropic", engine.Webhook())
	link, err := engine.Invite("qa", "QA reviewer")

	check(err)
	page := httptest.NewRecorder()
	mux.ServeHTTP(page, httptest.NewRequest(http.MethodGet, link, nil))
	fmt.Println(page.Code)
	// Output: 200
}

func ExampleRule() {
	frozen := map[string]bool{"cork": true}

	freeze := holdpoint.Rule{Name: "site-freeze", Judge: func(_ context.Context, c holdpoint.Call) holdpoint.Verdict {
		if frozen[c.Metadata["site"]] && strings.HasPrefix(c.Tool, "mcp:qms/") {
			return holdpoint.Deny("The site's records are frozen for an inspection.")
		}
		return holdpoint.Verdict{} // no opinion
	}}
	config := holdpoint.Config{Rules: []holdpoint.Rule{freeze}}

	engine, _, session, done := simulate(config, simulator.Call{Tool: "mcp:qms/get_batch"})
	defer done()
	answers, err := engine.Poll(context.Background(), session.ID)
	check(err)
	fmt.Println(answers[0].Message)
	// Output: The site's records are frozen for an inspection.
}
