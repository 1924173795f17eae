package authority

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// ForDocument says what the holder of account may sign about the document in an entry. It
// returns store.ErrNotFound if the entry holds none that the act is for.
func ForDocument(ctx context.Context, r store.Reader, account *service.Account, state *service.State, act evidence.Act, entry int64, now time.Time) (a Authority, err error) {
	all, err := r.Documents(ctx, entry, slices.Collect(maps.Keys(evidence.DocumentActs))...)
	if err != nil {
		return a, err
	}
	d, err := all.At(entry)
	if err != nil || evidence.DocumentActs[d.Kind] != act {
		return a, store.ErrNotFound
	}
	switch d.Kind {
	case evidence.KindAudit:
		a, err = forReview(ctx, r, account, state, d, now)
	case evidence.KindPlan:
		a, err = forPlan(ctx, r, account, state, d, now)
	case evidence.KindRetention:
		a = forPeriod(account, state, d, now)
	case evidence.KindErasure:
		a, err = forErasure(ctx, r, account, state, d, now)
	default:
		a = forResult(account, state, d, all.Following(d.Follows), now)
	}
	if a.NoSigning == "" {
		a.Subject = evidence.Subject{Entry: d.Entry, Document: d.Digest}
	}
	return a, err
}

func hasSigned(account *service.Account, state *service.State, d *store.Document) bool {
	return slices.ContainsFunc(d.Signatures, func(s evidence.Signature) bool { return state.Own(account, []string{s.User}) })
}

func decided(d *store.Document, decision string) bool {
	return slices.ContainsFunc(d.Signatures, func(s evidence.Signature) bool { return s.Decision == decision })
}
