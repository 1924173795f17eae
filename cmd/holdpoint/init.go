package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/policy/starter"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

type initCommand struct {
	Dir    string   `arg:"" optional:"" default:"." help:"The folder to write to, created if need be. The default is this one."`
	Agent  string   `placeholder:"FILE|ID" help:"An agent's file or id. The policy then lists that agent's tools."`
	System []string `sep:"none" placeholder:"NAME=URL,VARIABLE" help:"@init_system"`
	platformFlags
}

func (c *initCommand) Run(ctx context.Context) error {
	p, err := starter.WithSystems(c.System)
	if err != nil {
		return usageError{fmt.Errorf("--system: %w", err)}
	}
	agent, err := c.agent(ctx)
	if err != nil {
		return err
	}
	systems, err := listedSystems(ctx, p)
	if err != nil {
		return err
	}
	files, err := starter.Files(agent, systems...)
	if err != nil {
		return err
	}
	for _, f := range files {
		path := filepath.Join(c.Dir, f.Name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, so nothing was written; name another folder, as in: holdpoint init DIR", path)
		}
	}
	if err := os.MkdirAll(c.Dir, 0o777); err != nil {
		return err
	}
	for _, f := range files {
		path := filepath.Join(c.Dir, f.Name)
		if err := createFile(path, f.Content); err != nil {
			return err
		}
		show("%s", path)
	}
	if agent != nil {
		warnOfMisroutes(p, agent)
	}
	say("Edit the rules, then try them with: holdpoint policy test %s", filepath.Join(c.Dir, starter.PolicyFile))
	return nil
}

// agent returns nil if none was asked for.
func (c *initCommand) agent(ctx context.Context) (agent *agentconfig.Agent, err error) {
	if c.Agent == "" {
		return agent, nil
	}
	agent, err = newLoader(ctx, platform.NewCatalogue(c.choice())).Load(c.Agent)
	if err != nil {
		return nil, err
	}
	for _, member := range agent.Roster {
		if member.Err != nil {
			say("warning: the tools of %s, on the roster, are not listed: %v", member, member.Err)
		}
	}
	return agent, nil
}

// listedSystems returns the policy's systems, each with its tools if it lists them.
func listedSystems(ctx context.Context, p *policy.Policy) (systems []starter.System, err error) {
	lists, err := fetchLists(ctx, p.Gatewayed())
	if err != nil {
		return nil, err
	}
	for _, s := range p.Gatewayed() {
		if err := lists[s.Name].Err; err != nil {
			say("warning: the policy will not list the tools of the system %s: %s. Once it answers, holdpoint doctor names them.",
				s.Name, visible.Line(err.Error()))
		}
		systems = append(systems, starter.System{System: s, Tools: lists[s.Name].Tools})
	}
	return systems, nil
}

func warnOfMisroutes(p *policy.Policy, lead *agentconfig.Agent) {
	findings, doubts := inspect.Misroutes(p, lead)
	for _, f := range findings {
		say("warning: %s %s", visible.Line(f.Text), f.Fix)
	}
	for _, doubt := range doubts {
		say("warning: %s", visible.Line(doubt))
	}
}

// createFile is os.WriteFile for a file that must not exist yet.
func createFile(path string, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}
