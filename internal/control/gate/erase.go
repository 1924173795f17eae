package gate

import (
	"context"
	"math"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// FreezeErasure lists the sessions that can be erased, for someone else to sign, and returns the list's entry.
func (g *Gate) FreezeErasure(ctx context.Context, user string) (int64, error) {
	x := &service.Erasure{Heading: service.Heading{By: user, Frozen: g.store.Now()}}
	if err := g.store.View(ctx, func(r store.Reader) error { return authority.ListErasable(ctx, r, x) }); err != nil {
		return 0, err
	}
	x.Title = "Erase " + prose.Count(len(x.Sessions), "session")
	return g.Freeze(evidence.KindErasure, x)
}

// erase carries out the erasure that the transaction has just recorded a signature on: all of it,
// or none. It goes by the log itself, where the right to sign went by the indexes.
func (o op) erase(s evidence.Statement) error {
	if s.Decision != evidence.Erase {
		return nil
	}
	ctx, r := context.Background(), o.Reader()
	all, err := r.Documents(ctx, s.Subject.Entry, evidence.KindErasure)
	if err != nil {
		return err
	}
	var state service.State
	if err := r.EachEntry(ctx, "", math.MaxInt64, state.Apply); err != nil {
		return err
	}
	mark := evidence.Mark{Erasure: s.Subject.Entry, Signature: state.Seq}
	refusal, err := authority.EachListed(ctx, r, &state, all[0], o.Now(), r.Folded, func(listed evidence.Erasable, whole call.Changes) {
		o.Erase(listed, whole, mark)
	})
	if refusal != "" {
		return refusal
	}
	return err
}
