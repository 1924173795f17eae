package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// A mistyped --data gives a store that knows nothing of the real one, and answers the same workspace.
// So each start leaves a note of its folder with the user's configuration, and looks at the others.

// notesFolder has a file for each data folder that has been served against the present platform.
func notesFolder() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "holdpoint", "stores", shortDigest(os.Getenv("ANTHROPIC_BASE_URL"))), err
}

func shortDigest(text string) string { return wire.Digest([]byte(text))[:16] }

func noteStore(data string) error {
	data, err := filepath.Abs(data)
	if err != nil {
		return err
	}
	notes, err := notesFolder()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(notes, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(notes, shortDigest(data)), []byte(data), 0o600)
}

// checkNeighbours fails if answering from s under p would undo what an older store has in force.
// A younger one has no say, so that a slip cannot lock the real store out.
func checkNeighbours(ctx context.Context, s *store.Store, p *policy.Policy) error {
	state, err := s.Service(ctx)
	if err != nil {
		return err
	}
	version := p.Version()
	if p.IsNone() {
		version = state.Policy
	}
	for note, data := range notedStores() {
		origin, other, err := store.InForceAt(data)
		if err != nil { // it is gone
			continue
		}
		ours := evidence.Related(origin, state.PublicKey) // a replica's folder, or one from before a move or a restore
		younger := !state.FirstStart.IsZero() && other.FirstStart.After(state.FirstStart)
		otherWorkspace := state.Workspace != "" && state.Workspace != other.Workspace
		if ours || younger || otherWorkspace {
			continue
		}
		const refusal = "the store in %s governs this workspace, and has %s; check --data. If that store is out of use, delete %s"
		if other.Stops > 0 {
			return fmt.Errorf(refusal, data, "an emergency stop in force", note)
		}
		if other.ControlledPolicy != "" && other.ControlledPolicy != version {
			return fmt.Errorf(refusal, data, "another policy under change control", note)
		}
	}
	return nil
}

// notedStores returns the data folders by the files that note them. A user with no home has none.
func notedStores() map[string]string {
	notes, err := notesFolder()
	if err != nil {
		return nil
	}
	noted := map[string]string{}
	files, _ := os.ReadDir(notes) // there is none before the first start
	for _, file := range files {
		note := filepath.Join(notes, file.Name())
		if data, err := os.ReadFile(note); err == nil && len(data) > 0 {
			noted[note] = string(data)
		}
	}
	return noted
}
