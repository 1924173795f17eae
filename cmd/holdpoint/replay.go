package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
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
	return c.withStore(ctx, func(s *store.Store) error {
		present, err := c.present(ctx, s)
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
		state, err := s.Service(ctx)
		if err != nil {
			return err
		}
		c.summarise(totals, append(proposed.ChangeWarnings(present), authority.Shortages(proposed, state, s.Now())...))
		return nil
	})
}

func (c *policyReplayCommand) present(ctx context.Context, s *store.Store) (*policy.Policy, error) {
	if c.Against != "" {
		return policy.Load(c.Against)
	}
	return policies.Present(ctx, s.Reader)
}

func (c *policyReplayCommand) summarise(totals replay.Totals, warnings []string) {
	line := show
	if c.Format == "json" {
		line = say
	}
	line("The verdict would change for %d of %s; %d would be newly allowed.",
		totals.Changed, prose.Count(totals.Calls, "call"), totals.NewlyAllowed)
	if totals.NewlyUngoverned > 0 {
		line("%s would leave governance, of these agents: %s.",
			prose.Count(totals.NewlyUngoverned, "call"), visible.Line(strings.Join(totals.UngovernedAgents, ", ")))
	}
	for _, warning := range warnings {
		say("warning: %s", warning)
	}
	if totals.Unfetched > 0 {
		line("A condition on the record cannot tell about %s, since the log has no lookup of it.", prose.Count(totals.Unfetched, "call"))
	}
	if totals.Erased > 0 {
		line("Left out: %s.", prose.Count(totals.Erased, "erased call"))
	}
}

func (c *policyReplayCommand) print(out *bufio.Writer, change replay.Change) error {
	if c.Format == "json" {
		line, err := visible.JSONLine(change)
		if err != nil {
			return err
		}
		_, err = out.Write(line)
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
