package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

type inspectCommand struct {
	Agents   []string `arg:"" name:"agent" optional:"" help:"@inspect_agents"`
	All      bool     `help:"Inspect every agent of the workspace that is not archived."`
	Policy   string   `env:"HOLDPOINT_POLICY" placeholder:"FILE" help:"@inspect_policy"`
	Workflow []string `placeholder:"NAME" help:"The policy's workflow that the agents work in, which a file does not show."`
	Format   string   `enum:"text,json" default:"text" help:"text or json."`
	Baseline bool     `help:"@inspect_baseline"`
	platformFlags
}

func (c *inspectCommand) Validate() error {
	switch {
	case len(c.Agents) == 0 && !c.All:
		return errors.New("name an agent's file, a folder or an id, or add --all for the workspace's agents")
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
	found := c.read(ctx, platform.NewCatalogue(c.choice()))
	agents, faults := found.Agents, errors.Join(found.Faults...)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(agents) == 0, c.Baseline && faults != nil:
		return faults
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
	report.Skipped = found.Skipped
	for _, fault := range found.Faults {
		report.AddUnread(fault)
	}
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

// read reads all that was asked for, whatever fails.
func (c *inspectCommand) read(ctx context.Context, live *platform.Catalogue) (found agentconfig.Found) {
	loader := newLoader(ctx, live)
	if c.All {
		ids, err := live.List(ctx)
		for _, id := range ids {
			found.Add(loader.Load(id))
		}
		if err != nil {
			found.Add(nil, fmt.Errorf("list the workspace's agents: %s", secret.MaskServers(err.Error())))
		} else if len(ids) == 0 {
			found.Add(nil, errors.New("the workspace has no agents"))
		}
	}
	for _, name := range c.Agents {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			found.Add(loader.Load(name))
			continue
		}
		folder := loader.Folder(name)
		for _, other := range folder.Skipped {
			say("skipped %s", visible.Line(other))
		}
		if len(folder.Agents) == 0 && len(folder.Faults) == 0 {
			found.Add(nil, fmt.Errorf("the folder %s holds no agent", name))
		}
		found.Agents = append(found.Agents, folder.Agents...)
		found.Skipped = append(found.Skipped, folder.Skipped...)
		found.Faults = append(found.Faults, folder.Faults...)
	}
	return found
}

// newLoader returns a loader that turns to the platform only when it meets an id.
func newLoader(ctx context.Context, live *platform.Catalogue) *agentconfig.Loader {
	return &agentconfig.Loader{Fetch: func(id string, version int) ([]byte, error) { return live.Read(ctx, id, version) }}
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
		if err := inspect.CheckBaseline(a); err != nil {
			return fmt.Errorf("%s: %w", a.Source, err)
		}
		if a.Profile(nil).HasSkillsByPath() {
			say("warning: %s gives skills by path, so every session would drift. Take the baseline from a session.", a.Source)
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
