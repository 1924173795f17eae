// Command outside gates a tool from a module of its own.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/engine"
	"github.com/holdpoint/holdpoint/simulator"
)

const policy = `version: 1
rules:
  - {name: small, tier: draft, tools: ["custom:order"], when: input.boxes < 10, then: allow, why: Cheap.}
  - {name: large, tier: controlled, tools: ["custom:order"], when: input.boxes >= 10, then: deny, why: Too many.}
`

type order struct {
	Boxes int `json:"boxes"`
}

type block = anthropic.BetaToolResultBlockParamContentUnion

func main() {
	ctx := context.Background()
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	session := sim.AddAgent(`{"tools": [{"type": "custom", "name": "order"}]}`).Start(simulator.SessionOptions{})
	small := simulator.Call{Tool: "custom:order", Input: `{"boxes": 2}`}
	large := simulator.Call{Tool: "custom:order", Input: `{"boxes": 200}`}
	session.Attempt(small, large)

	embedded, err := engine.Open(ctx, engine.Config{Data: "data", Policy: policy, Client: sim.ClientOptions()})
	if err != nil {
		log.Fatal(err)
	}
	defer embedded.Close()
	tool, err := toolrunner.NewBetaToolFromJSONSchema("order", "Orders boxes.", func(_ context.Context, in order) (block, error) {
		return block{OfText: &anthropic.BetaTextBlockParam{Text: fmt.Sprint("ordered ", in.Boxes)}}, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	client := sim.Client()
	options := anthropic.SessionToolRunnerOptions{Tools: holdpoint.Wrap(embedded, session.ID, tool)}
	runner := client.Beta.Sessions.Events.NewToolRunner(ctx, session.ID, options)
	defer runner.Close()
	for i := 0; i < 2 && runner.Next(); i++ {
		fmt.Println(runner.Current().CustomResult.Content[0].OfText.Text)
	}
}
