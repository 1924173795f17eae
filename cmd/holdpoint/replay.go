package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/policies"
	"github.com/holdpoint/holdpoint/internal/view/replay"
)

type policyReplayCommand struct {
	dataFlags
	File    string `arg:"" help:"The proposed policy."`
	Against string `placeholder:"FILE" help:"The policy to compare it with. The default is the one in force."`
	Format  string `enum:"text,json" default:"text" help:"text, or json for a line of JSON for each change."`
}

func (c *policyReplayCommand) Run(ctx context.Context) error {
	proposed, err := loadPolicy(c.File)
	if err != nil {
		return err
	}
	return c.with(ctx, func(s *store.Store) error {
		var present *policy.Policy
		if c.Against != "" {
			present, err = policy.Load(c.Against)
		} else {
			present, err = policies.Present(ctx, s.Reader)
		}
		if err != nil {
			return err
		}
		out := bufio.NewWriter(os.Stdout)
		totals, err := replay.Run(ctx, s.Reader, present, proposed, func(change replay.Change) error { return c.print(out, change) })
		if err != nil {
			return err
		}
		if err := out.Flush(); err != nil {
			return err
		}
		summarise := show
		if c.Format == "json" {
			summarise = say
		}
		summarise("The verdict would change for %d of %s; %d would be newly allowed.", totals.Changed, plural(totals.Calls, "call"), totals.NewlyAllowed)
		if totals.NewlyUngoverned > 0 {
			summarise("%s would leave governance, of these agents: %s.",
				plural(totals.NewlyUngoverned, "call"), visible.Line(strings.Join(totals.UngovernedAgents, ", ")))
		}
		if narrowing := proposed.NarrowingWarning(present); narrowing != "" {
			say("warning: %s", narrowing)
		}
		if totals.Erased > 0 {
			summarise("Left out: %s.", plural(totals.Erased, "erased call"))
		}
		return nil
	})
}

func (c *policyReplayCommand) print(out *bufio.Writer, change replay.Change) error {
	if c.Format == "json" {
		line, err := visible.JSONLine(change)
		if err == nil {
			_, err = out.Write(line)
		}
		return err
	}
	note := ""
	if !change.Asked {
		note = ", not asked"
	}
	_, err := fmt.Fprintf(out, "%s  %s  %s (%s%s)\n    %s -> %s\n", change.ID, change.Attempted.Format("2006-01-02 15:04 MST"),
		visible.Line(change.Tool), change.Class, note, change.Was, change.Now)
	return err
}
