package dossier

import (
	"context"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Fields sets what a call proposes beside what its record held. It is empty if no record is linked.
func Fields(ctx context.Context, r store.Reader, c *call.Call) ([]FieldChange, error) {
	if c.Link == nil {
		return nil, nil
	}
	seqs := []int64{c.Link.Seq}
	if c.Seen != nil {
		seqs = append(seqs, c.Seen.Seq)
	}
	entries, err := Entries(ctx, r, seqs)
	return fieldsOf(c, entries), err
}
