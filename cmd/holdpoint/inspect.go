package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

type inspectCommand struct {
	Agents   []string `arg:"" name:"agent" help:"@inspect_agents"`
	Policy   string   `env:"HOLDPOINT_POLICY" placeholder:"FILE" help:"@inspect_policy"`
	Workflow []string `placeholder:"NAME" help:"The policy's workflow that the agents work in, which a file does not show."`
	Format   string   `enum:"text,json" default:"text" help:"text or json."`
	Baseline bool     `help:"@inspect_baseline"`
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
	p, err := c.policy()
	if err != nil {
		return err
	}
	agents, skipped, err := c.read(ctx)
	if err != nil {
		return err
	}
	lists, err := fetchLists(ctx, inspect.Systems(p, agents...))
	if err != nil {
		return err
	}
	if c.Baseline {
		return printBaseline(p, lists, agents)
	}
	report, err := inspect.Of(p, lists, c.Workflow, agents...)
	if err != nil {
		return err
	}
	report.Skipped = skipped
	if err := c.print(report); err != nil {
		return err
	}
	if report.Findings > 0 {
		return errors.New(prose.Count(report.Findings, "finding"))
	}
	return nil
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
		if info, statErr := os.Stat(name); statErr != nil || !info.IsDir() {
			agent, fault := loader.Load(name)
			agents = append(agents, agent)
			err = errors.Join(err, fault)
			continue
		}
		found, others, fault := loader.Folder(name)
		for _, other := range others {
			say("skipped %s", visible.Line(other))
		}
		if len(found) == 0 && fault == nil {
			fault = fmt.Errorf("the folder %s holds no agent", name)
		}
		agents = append(agents, found...)
		skipped = append(skipped, others...)
		err = errors.Join(err, fault)
	}
	return agents, skipped, err
}

func (c *inspectCommand) print(report *inspect.Report) error {
	if c.Format == "text" {
		return report.WriteText(os.Stdout)
	}
	return showJSON(visible.JSON(report))
}

func printBaseline(p *policy.Policy, lists inspect.Lists, agents []*agentconfig.Agent) error {
	for _, s := range p.Gatewayed() {
		if err := lists[s.Name].Err; err != nil {
			return fmt.Errorf("the baseline would pin the tools of the system %s, which are not known: %w", s.Name, err)
		}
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
		profiles = append(profiles, inspect.Profile(p, lists, a))
	}
	text, err := agentconfig.Baseline(profiles...)
	if err != nil {
		return err
	}
	_, err = os.Stdout.WriteString(text)
	return err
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
