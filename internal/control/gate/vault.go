package gate

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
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

// revisedVaults returns a session's vaults with their revisions, or nil if none of them has one.
func (o op) revisedVaults(l *call.Ledger, vaults []string) (revised []string) {
	for _, id := range vaults {
		revision := o.vaultRevision(id)
		if revision.Number > 0 && meetsChange(l, revision.Since) {
			id = revision.String()
		}
		revised = append(revised, id)
	}
	if slices.Equal(revised, vaults) {
		return nil
	}
	return revised
}
