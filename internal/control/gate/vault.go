package gate

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
)

// reviseVault counts a change to a vault's credentials, if a baseline pins the vault. It comes before the
// change is forwarded, so that a crash cannot hide it. It returns the revision to go back to, or nil.
func (o op) reviseVault(id string) *service.VaultRevision {
	if id == "" || !o.policy.PinsVault(id) {
		return nil
	}
	before := o.Service().Vaults[id]
	before.Vault = id
	o.Append(store.Record{Kind: service.KindVault, Data: service.VaultRevision{Vault: id, Number: before.Number + 1, Since: o.Now()}})
	return &before
}

// undoRevision takes back the revision after before, unless another change has followed it.
func (o op) undoRevision(before service.VaultRevision) {
	if o.Service().Vaults[before.Vault].Number == before.Number+1 {
		before.Undoes = true
		o.Append(store.Record{Kind: service.KindVault, Data: before})
	}
}

// revisedVaults returns a session's vaults with their revisions, or nil if none of them has one. A revision
// counts for a session that was in use in the day before it, or has been since. The others never meet it.
func (o op) revisedVaults(l *call.Ledger, vaults []string) (revised []string) {
	lastUsed := clock.Later(l.Created, l.Latest)
	for _, id := range vaults {
		revision := o.Service().Vaults[id]
		meets := lastUsed.After(revision.Since) || (l.Ended() == "" && lastUsed.After(revision.Since.Add(-stalePause)))
		if revision.Number > 0 && (meets || len(l.Drifts) > 0) {
			id = revision.String()
		}
		revised = append(revised, id)
	}
	if slices.Equal(revised, vaults) {
		return nil
	}
	return revised
}

// checkSessionsOf holds the sessions that use a vault to their baselines.
func (g *Gate) checkSessionsOf(ctx context.Context, vault string) error {
	recent, err := g.store.SessionsHeardSince(ctx, g.store.Now().Add(-stalePause))
	if err != nil {
		return err
	}
	using := slices.DeleteFunc(recent, func(s *call.Session) bool { return !slices.Contains(s.Vaults, vault) })
	for part := range slices.Chunk(using, perTransaction) {
		err := g.update(func(o op) error {
			for _, s := range part {
				o.checkBaseline(o.Ledger(s.ID))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
