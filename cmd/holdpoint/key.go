package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
)

type keyCommand struct {
	Show    keyShowCommand    `cmd:"" help:"Print the public key, and then those that it replaced."`
	Rotate  keyRotateCommand  `cmd:"" help:"Hand the log over to a new key. Earlier checkpoints and packs stay valid."`
	Prepare keyPrepareCommand `cmd:"" help:"Make the next key ahead of time, for replicas that each have their own data folder."`
}

type keyShowCommand struct{ dataFlags }

func (c *keyShowCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		custody, err := s.Custody(ctx)
		if err != nil {
			return err
		}
		until := "and in force"
		for _, k := range slices.Backward(custody.Keys) {
			show("%s\n  named in entry %d on %s, %s", k.Public, k.Entry, prose.UTC(k.Time), until)
			if k.Reason != "" {
				show("  reason: %s", visible.Line(visible.Joined(k.Reason)))
			}
			until = fmt.Sprintf("and retired in entry %d", k.Entry)
		}
		if _, err := s.KeyFile(ctx); err != nil {
			say("warning: %v", err)
		}
		return nil
	})
}

type keyRotateCommand struct {
	dataFlags
	To     string `type:"existingfile" placeholder:"FILE" help:"The file from key prepare. The default is a new key."`
	Reason string `placeholder:"TEXT" help:"Why, for the log."`
}

func (c *keyRotateCommand) Run(ctx context.Context) error {
	if utf8.RuneCountInString(c.Reason) > gate.MaxReason || !utf8.ValidString(c.Reason) {
		return usageError{fmt.Errorf("--reason takes a text of up to %d characters", gate.MaxReason)}
	}
	return c.withStore(ctx, func(s *store.Store) error {
		key, err := s.Rotate(c.To, strings.TrimSpace(c.Reason))
		if err != nil {
			return err
		}
		show("%s", key.Public)
		say("That key signs the log from entry %d on. Give it to those who verify, and take a new backup.", key.Entry)
		if key.Kept != "" {
			say("An earlier release may have begun another log with the old key, so it is kept in %s. "+
				"Delete that if no log needs it.", key.Kept)
		}
		if s.Replicated() && c.To == "" {
			say("A replica with a data folder of its own can write nothing until it has a copy of the new signing.key. " +
				"It needs no restart.")
		}
		return nil
	})
}

type keyPrepareCommand struct{ dataFlags }

func (c *keyPrepareCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error {
		path, err := s.PrepareKey(ctx)
		if err != nil {
			return err
		}
		show("%s", path)
		say("Copy that file, under the same name, into each replica's data folder. Then give it to holdpoint key rotate --to.")
		return nil
	})
}
