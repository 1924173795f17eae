package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

type inspectCommand struct {
	Agents   []string `arg:"" name:"agent" help:"An agent's file, a folder of them, or the id of a live agent (agent_…) or session (sesn_…)."`
	Policy   string   `env:"HOLDPOINT_POLICY" placeholder:"FILE" help:"The rules to check the tools against. A finding makes the exit code 1."`
	Workflow []string `placeholder:"NAME" help:"The policy's workflow that the agents work in, which a file does not show."`
	Format   string   `enum:"text,json" default:"text" help:"text or json."`
	Baseline bool     `help:"Print only the YAML to paste under a workflow's baseline key."`
}

func (c *inspectCommand) Validate() error {
	switch {
	case c.Baseline && c.Format != "text":
		return errors.New("--baseline prints YAML; without it, the JSON has each agent's baseline too")
	case c.Workflow != nil && c.Policy == "":
		return errors.New("--workflow needs --policy")
	}
	return nil
}

func (c *inspectCommand) Run(ctx context.Context) error {
	if c.Baseline {
		return c.printBaseline(ctx)
	}
	p, err := c.policy()
	if err != nil {
		return err
	}
	agents, skipped, err := c.read(ctx)
	if err != nil {
		return err
	}
	report, err := inspect.Of(p, c.Workflow, agents...)
	if err != nil {
		return err
	}
	report.Skipped = skipped
	if err := c.print(report); err != nil || report.Findings == 0 {
		return err
	}
	return errors.New(plural(report.Findings, "finding"))
}

func (c *inspectCommand) policy() (*policy.Policy, error) {
	p, err := loadPolicy(c.Policy)
	if err != nil {
		return nil, err
	}
	for _, name := range c.Workflow {
		if err := p.CheckWorkflow(name); err != nil {
			return nil, usageError{err}
		}
	}
	return p, nil
}

// read reads every argument, so that one run reports all the broken files.
func (c *inspectCommand) read(ctx context.Context) (agents []*agentconfig.Agent, skipped []string, err error) {
	loader := newLoader(ctx)
	for _, name := range c.Agents {
		if info, missing := os.Stat(name); missing != nil || !info.IsDir() {
			agent, fault := loader.Load(name)
			agents, err = append(agents, agent), errors.Join(err, fault)
			continue
		}
		found, others, fault := loader.Folder(name)
		for _, other := range others {
			say("skipped %s", visible.Line(other))
		}
		if len(found) == 0 && fault == nil {
			fault = fmt.Errorf("the folder %s holds no agent", name)
		}
		agents, skipped, err = append(agents, found...), append(skipped, others...), errors.Join(err, fault)
	}
	return agents, skipped, err
}

func (c *inspectCommand) print(report *inspect.Report) error {
	if c.Format == "text" {
		return report.WriteText(os.Stdout)
	}
	text, err := visible.JSON(report)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

func (c *inspectCommand) printBaseline(ctx context.Context) error {
	agents, _, err := c.read(ctx)
	if err != nil {
		return err
	}
	var profiles []agentconfig.Profile
	for _, a := range inspect.Leads(agents) {
		for _, m := range a.Roster {
			if m.Agent == nil {
				return fmt.Errorf("%s: a baseline pins the whole roster, and %s cannot be read: %w", a.Source, m, m.Err)
			}
		}
		if a.Session == nil {
			say("%s is not a session, so this baseline approves no vault. Add vaults: [...] if its sessions have any.", a.Source)
		}
		profiles = append(profiles, a.Profile(a.Vaults()))
	}
	text, err := agentconfig.Baseline(profiles...)
	if err == nil {
		_, err = os.Stdout.WriteString(text)
	}
	return err
}

// loadAgent reads an agent's file, or a live agent or session by its id, with its roster.
func loadAgent(ctx context.Context, fileOrID string) (*agentconfig.Agent, error) {
	return newLoader(ctx).Load(fileOrID)
}

// newLoader returns a loader that turns to the platform only when it meets an id.
func newLoader(ctx context.Context) *agentconfig.Loader {
	client := sync.OnceValue(func() *platform.Client { return platform.New() })
	return &agentconfig.Loader{Fetch: func(id string, version int) ([]byte, error) {
		if strings.HasPrefix(id, "agent_") {
			return client().Agent(ctx, id, version)
		}
		session, err := client().Session(ctx, id)
		return session.Raw, err
	}}
}
