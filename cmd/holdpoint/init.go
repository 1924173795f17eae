package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/starter"
)

type initCommand struct {
	Dir   string `arg:"" optional:"" default:"." help:"The folder to write to, created if need be. The default is this one."`
	Agent string `placeholder:"FILE|ID" help:"An agent's file or id. The policy then lists that agent's tools."`
}

func (c *initCommand) Run(ctx context.Context) error {
	agent, err := c.agent(ctx)
	if err != nil {
		return err
	}
	files, err := starter.Files(agent)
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
	say("Edit the rules, then try them with: holdpoint policy test %s", filepath.Join(c.Dir, starter.PolicyFile))
	return nil
}

// agent returns nil if none was asked for.
func (c *initCommand) agent(ctx context.Context) (agent *agentconfig.Agent, err error) {
	if c.Agent == "" {
		return agent, nil
	}
	agent, err = newLoader(ctx).Load(c.Agent)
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

// createFile is os.WriteFile for a file that must not exist yet.
func createFile(path string, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}
