package console

import (
	"cmp"
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

func unchanged(f dossier.FieldChange) bool {
	return f.Current.Source != "" && f.Current.Text == f.Proposed
}

// lengthy reports whether a field's values need a phone's whole width.
func lengthy(f dossier.FieldChange) bool { return max(len(f.Current.Text), len(f.Proposed)) > 40 }

// changesFirst orders a record's fields so that the first screen holds as many changes as it can:
// the short ones, then the long ones, then the fields that stay as they are.
func changesFirst(fields []dossier.FieldChange) []dossier.FieldChange {
	rank := func(f dossier.FieldChange) int {
		switch {
		case unchanged(f):
			return 2
		case lengthy(f):
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(fields), func(a, b dossier.FieldChange) int { return cmp.Compare(rank(a), rank(b)) })
}

// briefChanges is what a row says of the changes to a call's record.
type briefChanges struct {
	Shown []briefChange
	More  int
}

type briefChange struct {
	Name, From, To excerpt
	Known          bool // what it changes from
}

// The most that a row shows of them: fields, and characters of each name and value.
const (
	maxBriefChanges = 3
	maxBriefValue   = 32
)

func changesOf(ctx context.Context, r store.Reader, c *call.Call) (b briefChanges, err error) {
	fields := dossier.Fields(c, func(seq int64) []byte {
		entry, failure := r.Entry(ctx, seq)
		err = cmp.Or(err, failure)
		return entry.Data
	})
	cut := func(value string) (e excerpt) {
		e.Text, e.Shortened = prose.Start(onOneLine.Replace(secret.Mask(value)), maxBriefValue)
		return e
	}
	changed := slices.DeleteFunc(changesFirst(fields), unchanged)
	for _, f := range changed[:min(len(changed), maxBriefChanges)] {
		b.Shown = append(b.Shown, briefChange{cut(f.Name), cut(f.Current.Text), cut(f.Proposed), f.Current.Source != ""})
	}
	b.More = len(changed) - len(b.Shown)
	return b, err
}
