package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
	"github.com/holdpoint/holdpoint/internal/source/history"
	"github.com/holdpoint/holdpoint/internal/store"
)

type importCommand struct {
	dataFlags
	Files   []string `arg:"" name:"file" optional:"" help:"@import_files"`
	Session string   `placeholder:"FILE" help:"The session object that the histories belong to."`
}

func (c *importCommand) Run(ctx context.Context) error {
	var kept spool.Spool
	defer kept.Close()
	files, err := c.read(&kept)
	if err != nil {
		return fmt.Errorf("%w; nothing was imported", err)
	}
	return c.withStoreOrNew(ctx, func(s *store.Store) error {
		g := gate.New(s)
		for _, f := range files {
			session := f.Session
			if session == nil && f.SessionID != "" {
				session = &wire.Snapshot{ID: f.SessionID}
			}
			imported, err := g.Import(ctx, session, f.Events())
			if err != nil {
				return fmt.Errorf("%s: %w", f.Name, err)
			}
			added := imported.Added + imported.Conflicts
			show("%s: added %d of %s to %s", f.Name, added, prose.Count(f.Count, "event"), imported.Session)
			if imported.Erased {
				say("warning: %s: that session was erased, and is not copied back", f.Name)
			}
			if imported.Conflicts > 0 {
				say("warning: %s: %s held already with other content; see the exceptions", f.Name, prose.Count(imported.Conflicts, "event"))
			}
			if f.Partial {
				say("warning: %s: its last page says that more pages follow", f.Name)
			}
		}
		return nil
	})
}

// read reads every file before any is imported, and gives each history its session object.
func (c *importCommand) read(kept *spool.Spool) ([]*history.File, error) {
	if len(c.Files) == 0 {
		c.Files = []string{"-"}
	}
	var histories, objects []*history.File
	for _, name := range c.Files {
		f, err := readHistory(name, kept)
		switch {
		case err != nil:
			return nil, err
		case f.Count > 0:
			histories = append(histories, f)
		default:
			objects = append(objects, f)
		}
	}
	if c.Session != "" {
		object, err := readHistory(c.Session, kept)
		if err != nil {
			return nil, err
		}
		if object.Session == nil {
			return nil, fmt.Errorf("%s: the file holds no session object", c.Session)
		}
		for _, f := range histories {
			if f.SessionID != "" && f.SessionID != object.SessionID {
				return nil, fmt.Errorf("%s: the file is of the session %s, not of %s", f.Name, f.SessionID, object.SessionID)
			}
			f.Session = object.Session
		}
	}
	var unpaired []*history.File
	for _, object := range objects {
		if !c.pair(object, histories) {
			unpaired = append(unpaired, object)
		}
	}
	return append(histories, unpaired...), nil
}

// pair gives a session object to the histories of the same name, as x.session.json to x.jsonl, or to
// the only other file. It reports whether any took it.
func (c *importCommand) pair(object *history.File, histories []*history.File) (paired bool) {
	for _, f := range histories {
		belongs := len(c.Files) == 2 || stem(f.Name) == stem(object.Name)
		namesAnother := f.SessionID != "" && f.SessionID != object.SessionID
		if f.Session == nil && belongs && !namesAnother {
			f.Session = object.Session
			paired = true
		}
	}
	return paired
}

func stem(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path, filepath.Ext(path)), ".session")
}

func readHistory(name string, kept *spool.Spool) (*history.File, error) {
	if name == "-" {
		return history.Read("stdin", os.Stdin, kept)
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return history.Read(name, f, kept)
}
