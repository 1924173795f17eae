package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// label says which store a folder's key belongs to. It holds no secret.
type label struct {
	Place string `json:"database"`
	mark
	InForce InForce `json:"in_force"`

	// Inherited is the key that the folder had before it had a label. That one may sign other logs too.
	Inherited string `json:"inherited_key,omitzero"`
}

// mark is a point that a log has reached.
type mark struct {
	Origin  string        `json:"log"`
	Entries int64         `json:"entries"`
	Leaf    evidence.Hash `json:"last_entry"`
}

// InForce is what another store would undo by answering the same workspace. A label has it, so that
// it can be read without the database.
type InForce struct {
	Entry            int64     `json:"entry"` // as of which
	Workspace        string    `json:"workspace,omitzero"`
	FirstStart       time.Time `json:"first_start,omitzero"`
	Stops            int       `json:"stops,omitzero"`
	ControlledPolicy string    `json:"controlled_policy,omitzero"` // its version; empty without change control
}

func inForce(state *service.State) InForce {
	f := InForce{Entry: state.Seq, Workspace: state.Workspace, FirstStart: state.FirstStart, Stops: len(state.Stops)}
	if state.Controlled {
		f.ControlledPolicy = state.Policy
	}
	return f
}

// InForceAt returns the origin of the log that a folder belongs to, and what was in force when a
// process in that folder last looked. It returns ErrNoStore for a folder that has no label.
func InForceAt(dir string) (origin string, _ InForce, _ error) {
	l, err := readLabel(dir)
	if err != nil {
		return "", InForce{}, err
	}
	if l == nil {
		return "", InForce{}, ErrNoStore
	}
	return l.Origin, l.InForce, nil
}

func readLabel(dir string) (*label, error) {
	path := filepath.Join(dir, labelFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil //nolint:nilnil // a folder may have no label
	}
	if err != nil {
		return nil, fmt.Errorf("reading the data folder: %w", err)
	}
	var l label
	err = json.Unmarshal(text, &l)
	if err != nil || (l.Place != inSQLite && !strings.HasPrefix(l.Place, inPostgreSQL)) {
		return nil, fmt.Errorf("%s is damaged; delete it, and the next command that writes makes it again", path)
	}
	return &l, nil
}

// check fails if the log does not have all that it had at the mark. The key would then sign a second history.
func (m mark) check(ctx context.Context, r Reader, key *signingKey) error {
	if m.Origin != evidence.Origin(key.public) { // there is no mark, or it is from before a restore
		return nil
	}
	leaf, err := r.SubtreeRoot(ctx, evidence.Subtree{First: m.Entries - 1})
	if errors.Is(err, ErrNotFound) || (err == nil && leaf != m.Leaf) {
		return fmt.Errorf("the log lacks entry %d as this folder's key signed it, so the database is an earlier copy, has lost commits "+
			"or was changed; check --database. To go on from it under a new key, run holdpoint backup and then restore", m.Entries-1)
	}
	return err
}

// checkMark is mark.check for the label's, if there is one.
func (l *label) checkMark(ctx context.Context, r Reader, key *signingKey) error {
	if l == nil {
		return nil
	}
	return l.check(ctx, r, key)
}

// saveLabel records how far the log has come, unless another process has recorded more. A folder
// that takes no changes goes without: its key alone keeps it from beginning another log.
func (s *Store) saveLabel(reached mark, state InForce) {
	saved, err := readLabel(s.config.Dir)
	if err != nil || reached.Entries == 0 {
		return
	}
	l := label{Place: s.place, mark: reached, InForce: state}
	if saved != nil {
		l.Inherited = saved.Inherited
	} else if key, err := s.readKey(); err == nil {
		l.Inherited = key.public
	}
	if saved != nil && saved.Origin == reached.Origin {
		if saved.Entries >= reached.Entries {
			l.Place, l.mark = saved.Place, saved.mark
		}
		if saved.InForce.Entry >= state.Entry {
			l.InForce = saved.InForce
		}
		if l == *saved {
			return
		}
	}
	text, err := json.Marshal(l, jsontext.WithIndent("  "))
	if err == nil {
		err = saveFile(filepath.Join(s.config.Dir, labelFile), append(text, '\n'))
	}
	failedBefore := s.labelFails.Swap(err != nil)
	if err != nil && !failedBefore {
		slog.Warn(labelFile+" cannot be written, so after a restart an earlier copy of the database may go unnoticed", "error", err)
	}
}
