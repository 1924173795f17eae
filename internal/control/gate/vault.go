package gate

import (
	"context"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/store"
)

// vaultRevision returns a vault's present revision. A change whose answer was lost with its process counts as made.
func (o op) vaultRevision(id string) service.VaultRevision {
	v := o.Service().Vaults[id]
	v.Vault = id
	if !v.Changing.IsZero() && o.Now().Sub(v.Changing) > ForwardTime {
		return v.Next(v.Changing)
	}
	return v
}

// beginVaultChange records that a vault's credentials are about to change, and reports whether a baseline pins the vault.
func (o op) beginVaultChange(id string) (pinned bool) {
	if id == "" || !o.policy.PinsVault(id) {
		return false
	}
	v := o.vaultRevision(id)
	v.Changing = o.Now()
	o.Append(store.Record{Kind: service.KindVault, Data: v})
	return true
}

// endVaultChange gives the vault its next revision, unless the platform has turned the change away.
func (o op) endVaultChange(id string, turnedAway bool) {
	v := o.Service().Vaults[id]
	v.Changing = time.Time{}
	if !turnedAway {
		v = v.Next(o.Now())
	}
	o.Append(store.Record{Kind: service.KindVault, Data: v})
}

// revisedVaults returns a session's vaults with their revisions, or nil if none of them has one. A revision
// counts for a session that was in use in the day before it, or has been since. The others never meet it.
func (o op) revisedVaults(l *call.Ledger, vaults []string) (revised []string) {
	lastUsed := clock.Later(l.Created, l.Latest)
	for _, id := range vaults {
		revision := o.vaultRevision(id)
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
