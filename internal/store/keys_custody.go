package store

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
)

// Custody returns the keys and the restores of the log, as its entries give them.
func (r Reader) Custody(ctx context.Context) (*evidence.Custody, error) {
	return r.CustodyAt(ctx, math.MaxInt64)
}

// CustodyAt is Custody for the log as it was at a size.
func (r Reader) CustodyAt(ctx context.Context, size int64) (*evidence.Custody, error) {
	var all []evidence.Entry
	for _, kind := range []string{evidence.KindOrigin, evidence.KindKey, evidence.KindRestore} {
		entries, err := r.entries(ctx, `WHERE session = '' AND kind = $1 AND seq < $2 ORDER BY seq`, kind, size)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	slices.SortFunc(all, func(a, b evidence.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	if len(all) == 0 || all[0].Seq != 0 {
		return nil, &evidence.BadEntry{Seq: 0, Problem: "is missing, or does not name the log's key"}
	}
	custody := &evidence.Custody{}
	for _, e := range all {
		if err := custody.Next(e); err != nil {
			return nil, err
		}
	}
	return custody, nil
}
