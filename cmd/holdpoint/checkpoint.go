package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

type checkpointFlags struct {
	CheckpointDir     string        `env:"HOLDPOINT_CHECKPOINT_DIR" type:"existingdir" placeholder:"DIR" help:"@checkpoint_dir"`
	CheckpointChannel []string      `env:"HOLDPOINT_CHECKPOINT_CHANNELS" placeholder:"NAME" help:"@checkpoint_channel"`
	CheckpointEvery   time.Duration `env:"HOLDPOINT_CHECKPOINT_EVERY" default:"24h" placeholder:"TIME" help:"@checkpoint_every"`
}

func (f checkpointFlags) schedule(channels []notify.Channel) (publish.Schedule, error) {
	schedule := publish.Schedule{Every: f.CheckpointEvery, Folder: f.CheckpointDir, Channels: f.CheckpointChannel}
	if f.CheckpointEvery < time.Second {
		return schedule, usageError{errors.New("--checkpoint-every must be at least 1s")}
	}
	for _, name := range f.CheckpointChannel {
		if !slices.ContainsFunc(channels, func(c notify.Channel) bool { return c.Name == name }) {
			return schedule, usageError{missingChannel(name)}
		}
	}
	return schedule, nil
}

func missingChannel(name string) error {
	setting, known := map[string]string{
		"email": "--smtp", "slack": "HOLDPOINT_SLACK_URL", "teams": "HOLDPOINT_TEAMS_URL", "webhook": "HOLDPOINT_NOTIFY_URL",
	}[name]
	if known {
		return fmt.Errorf("--checkpoint-channel names %s, which is not set up; it needs %s", name, setting)
	}
	return fmt.Errorf("--checkpoint-channel names %q, which is not one of email, slack, teams and webhook", name)
}

type checkpointCommand struct {
	dataFlags
	Dir string `env:"HOLDPOINT_CHECKPOINT_DIR" type:"existingdir" placeholder:"DIR" help:"Also put it in this folder."`
}

func (c *checkpointCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		e, err := publish.Now(s, service.Host)
		if err != nil {
			return err
		}
		if c.Dir != "" {
			path, err := publish.Write(c.Dir, e)
			if err != nil {
				return err
			}
			say("Wrote %s.", path)
		}
		_, err = os.Stdout.Write(e.Body)
		return err
	})
}
