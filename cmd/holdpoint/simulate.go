package main

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/app/demo"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/simulator"
)

type simulateCommand struct {
	Listen      string `default:"127.0.0.1:8421" placeholder:"ADDR" help:"The address to serve on. The default is 127.0.0.1:8421."`
	Scenario    string `placeholder:"FILE" help:"The agents and sessions to play. The default is the demo's pilot."`
	WebhookURL  string `placeholder:"URL" help:"Where to send signed webhooks."`
	Workspace   string `placeholder:"ID" help:"The workspace that each response names. The default is wrkspc_simulator."`
	SpanningKey bool   `help:"Refuse a request that does not name the workspace, as with a key that spans several."`
	Limits      bool   `default:"true" negatable:"" help:"@simulate_limits"`
}

func (c *simulateCommand) Run(ctx context.Context) error {
	scenario, err := demo.Pilot()
	if c.Scenario != "" {
		scenario, err = simulator.LoadScenario(c.Scenario)
	}
	if err != nil {
		return err
	}
	sim := simulator.New(simulator.Options{
		WebhookURL: c.WebhookURL, WorkspaceID: c.Workspace, KeySpansWorkspaces: c.SpanningKey, Unlimited: !c.Limits,
	})
	defer sim.Close()
	if err := sim.Listen(c.Listen); err != nil {
		return err
	}
	sessions, err := sim.Play(scenario)
	if err != nil {
		return err
	}
	if len(sessions) == 0 {
		say("Simulating a workspace with no sessions yet. Point Holdpoint or an SDK at it with:")
	} else {
		say("Simulating %s. Point Holdpoint or an SDK at them with:", prose.Count(len(sessions), "session"))
	}
	for _, variable := range append(sim.Env(), "HOLDPOINT_PLATFORM=anthropic") { // in case the shell has chosen a cloud
		show("export %s", variable)
	}
	say(`An agent that you create obeys a message such as: Call bash with {"command": "ls"}`)
	say("To give it a script, POST a scenario to %s/simulator/scenario.", sim.URL())
	<-ctx.Done()
	return nil
}
