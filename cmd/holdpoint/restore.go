package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/feed"
)

type restoreCommand struct {
	File string `arg:"" help:"The backup, or - for standard input."`
	dataFlags
	trustFlags
	Move bool `help:"The backup was taken with --move, and has not been restored before. No call is then held back."`
}

const signInAgain = "Everyone signs in again. Links that were not yet used are void, and holdpoint user reset prints new ones."

func (c *restoreCommand) Run(ctx context.Context) error {
	key, err := c.key()
	if err != nil {
		return err
	}
	held, err := c.checkpoints()
	if err != nil {
		return err
	}
	where, err := c.config()
	if err != nil {
		return err
	}
	request := backup.Request{
		From: os.Stdin, Into: where, Move: c.Move, Key: key, Held: held,
		Loading: progress("Loading"), Indexing: progress("Indexing"),
	}
	if c.File != "-" {
		f, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer f.Close()
		request.From = f
	}
	r, err := backup.Restore(ctx, request)
	if errors.Is(err, store.ErrNotEmpty) {
		err = fmt.Errorf("%w; name a new data folder or an empty database", err)
	}
	if err != nil {
		return fmt.Errorf("%s was not restored: %w", c.File, err)
	}
	show("Restored %s, whose log verifies. Entry %d records that.", c.File, r.Checkpoint.Size)
	show("  taken       %s\n  entries     %d\n  root        %s", prose.UTC(r.Taken), r.Checkpoint.Size, r.Checkpoint.Root)
	show("  key         %s\n              %s", r.PublicKey, whyTrusted(key, r.PublicKey, "backup"))
	show("Began a new store for it, with its key in %s.", c.Data)
	if r.Move {
		show("The old store was closed for this move, so nothing was lost, and no call is held back.")
		show(signInAgain)
		return nil
	}
	return c.withStore(ctx, func(s *store.Store) error { return showLoss(ctx, s, r) })
}

// showLoss says what a restore lost, and what has to be done about it.
func showLoss(ctx context.Context, s *store.Store, r backup.Restored) error {
	state, err := s.Service(ctx)
	if err != nil {
		return err
	}
	custody, err := s.Custody(ctx)
	if err != nil {
		return err
	}
	lastKept, err := feed.CursorAt(ctx, s.Reader, r.Checkpoint.Size-1)
	if err != nil {
		return err
	}
	show("\nThe old key may have signed entries that are lost, so the log goes on under a new one:\n  %s", custody.Key())
	show("Give it to those who verify, copy the new signing.key to each replica, and take a new backup.")
	show("A collector of the feed that is past entry %d must go back to --after %s.", r.Checkpoint.Size-1, lastKept)
	switch {
	case r.Lost > 0:
		until := ""
		if !r.LostUntil.IsZero() {
			until = " until " + prose.UTC(r.LostUntil) + " or later"
		}
		show("\nEntries lost: at least %d, recorded from %s%s.", r.Lost, prose.UTC(r.Taken), until)
		restore := custody.Restores[len(custody.Restores)-1]
		show("The held checkpoints of that time will never match. verify fails on them unless it is given --accept-restore %s.", restore.ID)
	case r.Held > 0:
		show("\nIt matches %s, and none is later. Whatever was recorded after %s is lost all the same.",
			prose.Count(r.Held, "held checkpoint"), prose.UTC(r.Taken))
	default:
		show("\nWhatever was recorded after %s is lost. With no --checkpoint, there is no telling how much.", prose.UTC(r.Taken))
	}
	if r.Rotated {
		show("Some held checkpoints are signed by a key that the backup does not know, so they were taken at their word.")
	}
	if s.Now().Before(r.Taken) || s.Now().Before(r.LostUntil) {
		show("Warning: this host's clock is behind the old one's. " +
			"Set it right before serve starts, since it decides which calls are held back.")
	}
	show("No rule, and no allow from the backup, will answer a call that is made before serve next starts.")
	show("A custom call of that time may already have run, so it can only be denied. Its agent can ask anew.")
	show("\nBefore it starts, make sure that the old service is stopped, and repeat what was done in the lost time:")
	show("  - emergency stops (in force now: %d) and changes of policy", len(state.Stops))
	show("  - revocations and resets. These accounts and tokens have the roles and secrets that they had in the backup:")
	var lines []string
	for _, a := range identity.Sorted(state) {
		if !a.Disabled {
			lines = append(lines, fmt.Sprintf("      %-20s %-12s %s", a.User, a.Status(s.Now()), service.Describe(a.InForce(s.Now()))))
		}
	}
	if len(lines) == 0 {
		lines = []string{"      none"}
	}
	show("%s\n%s", strings.Join(lines, "\n"), signInAgain)
	show("Once serve runs, place the holds of the lost time again in the console. Do that before anyone signs or finishes an erasure.")
	return nil
}
