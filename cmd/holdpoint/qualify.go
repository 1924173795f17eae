package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/qualify"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

type qualifyCommand struct {
	Format  string        `enum:"text,json,html" default:"text" help:"One of text, json and html."`
	Case    []string      `placeholder:"ID" help:"Run only these cases. The report then says that it is partial."`
	Timeout time.Duration `default:"2m" placeholder:"TIME" help:"The longest that one case may take. The default is 2m."`

	liveFlags `group:"Against a platform"`
}

type liveFlags struct {
	Live    bool     `help:"Test the platform that serve would use, with an agent and sessions of the run's own. This spends money."`
	Model   string   `placeholder:"ID" help:"The agent's model. The default is claude-haiku-5-5."`
	MaxCost *float64 `placeholder:"USD" help:"The most to spend, in US dollars at list price. The default is 1."`
	Yes     bool     `help:"Do not ask before spending."`
	platformFlags
}

const (
	defaultLiveModel = "claude-haiku-5-5"
	defaultMaxCents  = 100
)

func (c *qualifyCommand) Validate(line *kong.Context) error {
	forLive := c.Model != "" || c.MaxCost != nil || c.Yes || onCommandLine(line, "platform", "workspace")
	costInRange := c.MaxCost == nil || (*c.MaxCost >= 0.01 && *c.MaxCost <= 100)
	switch {
	case c.Timeout <= 0:
		return errors.New("--timeout must be more than zero")
	case forLive && !c.Live:
		return errors.New("--model, --max-cost, --platform, --workspace and --yes need --live")
	case !costInRange:
		return errors.New("--max-cost is in US dollars, from 0.01 to 100")
	case c.Live:
		return c.options().Check(qualify.LiveCases())
	}
	return c.options().Check(qualify.Cases())
}

func (c *qualifyCommand) options() qualify.Options {
	return qualify.Options{
		Only: c.Case, Patience: c.Timeout,
		Progress: func(done qualify.Case) { say("%-12s %s", done.Result, done.ID) },
	}
}

func (c *qualifyCommand) Run(ctx context.Context) error {
	run := qualify.Run
	if c.Live {
		run = c.runLive
	}
	r, err := run(ctx, c.options())
	if r == nil {
		return err
	}
	err = errors.Join(err, r.Write(os.Stdout, c.Format))
	if missed := len(r.Missed()); missed > 0 {
		err = errors.Join(errors.New(prose.Count(missed, "case")+" went unobserved, so the run has not passed"), err)
	}
	if failed := r.Count(qualify.Failed); failed > 0 {
		return errors.Join(errors.New(prose.Count(failed, "case")+" failed"), err)
	}
	return err
}

func (f liveFlags) runLive(ctx context.Context, o qualify.Options) (*qualify.Report, error) {
	client, err := f.connect(ctx)
	if err != nil {
		return nil, err
	}
	// No second Ctrl-C, nor a terminal or a pipe that closes, ends the process before it has archived what it made.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE)
	defer context.AfterFunc(ctx, func() { say("Stopping, once anything that was made has been archived.") })()

	live := qualify.LiveOptions{
		Options: o, Platform: client, Model: cmp.Or(f.Model, defaultLiveModel), MaxCents: defaultMaxCents,
		Agree:  func(plan string) error { return f.agree(ctx, plan) },
		Making: func(m qualify.Made) { say("%-12s %s %s", "made", m.Kind, m.ID) },
	}
	if f.MaxCost != nil {
		live.MaxCents = int64(math.Round(*f.MaxCost * 100))
	}
	r, err := qualify.RunLive(ctx, live)
	if r != nil {
		say("%s", r.Summary)
	}
	return r, err
}

func (f liveFlags) agree(ctx context.Context, plan string) error {
	fmt.Fprintln(os.Stderr, plan)
	if f.Yes {
		return nil
	}
	if !onTerminal() {
		return errors.New("there is no terminal to ask on, so nothing was made; give --yes to agree to this")
	}
	answer, err := ask(ctx, "Type yes to go on")
	if err == nil && !strings.EqualFold(answer, "yes") {
		return errors.New("nothing was made")
	}
	return err
}
