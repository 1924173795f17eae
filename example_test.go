package holdpoint_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/engine"
	"github.com/holdpoint/holdpoint/simulator"
)

type comment struct {
	Text string `json:"text"`
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// simulate opens an engine on a simulated platform, where one session has asked to add a comment.
func simulate() (holdpoint.Gate, anthropic.Client, *simulator.Session, func()) {
	const rules = `{version: 1, rules: [{name: comment, tier: draft, tools: ["custom:add_comment"], then: allow, why: Not part of ` +
		`the record.}]}`
	sim := simulator.Start(simulator.Options{})
	session := sim.AddAgent(`{"tools": [{"type": "custom", "name": "add_comment"}]}`).Start(simulator.SessionOptions{})
	session.Attempt(simulator.Call{Tool: "custom:add_comment", Input: `{"text": "Seal intact."}`})
	dir, err := os.MkdirTemp("", "holdpoint")
	check(err)
	embedded, err := engine.Open(context.Background(), engine.Config{Data: dir, Policy: rules, Client: sim.ClientOptions()})
	check(err)
	return embedded, sim.Client(), session, func() {
		check(errors.Join(embedded.Close(), os.RemoveAll(dir)))
		sim.Close()
	}
}

func ExampleWrap() {
	ctx := context.Background()
	gate, client, session, done := simulate()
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

func ExampleRemoteFromEnv() {
	gate, err := holdpoint.RemoteFromEnv() // HOLDPOINT_URL, and HOLDPOINT_TOKEN or HOLDPOINT_TOKEN_FILE
	check(err)

	var tools []anthropic.BetaTool // yours
	_ = anthropic.SessionToolRunnerOptions{Tools: holdpoint.Wrap(gate, "sesn_01Example", tools...)}
}

func ExampleGuard() {
	ctx := context.Background()
	gate, _, session, done := simulate()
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
