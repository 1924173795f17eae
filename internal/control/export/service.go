package export

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// eachOfService visits the pack's entries that belong to no session. It goes by who has signed, so the sessions come first.
func (x *exporter) eachOfService(ctx context.Context, visit func(evidence.Entry) error) error {
	pack := service.Pack{
		ByPeriod: x.Query.ByPeriod(), InPeriod: x.Stretch.Contains, HasEntry: x.included.has, HasErasure: x.erasedBy,
		HasSession:  func(id string) bool { return slices.Contains(x.sessions, id) },
		HasWorkflow: x.reach.Has,
		HasSigner:   func(user string) bool { return x.signers[user] },
	}
	// An account comes before its signatures, so a first pass finds the signers.
	err := x.store.EachEntry(ctx, "", x.checkpoint.Seq, func(e evidence.Entry) error {
		if e.Erased() {
			return fmt.Errorf("%w: entry %d has lost its content", ErrStore, e.Seq)
		}
		if !service.InPack(pack, e) {
			return nil
		}
		x.included.set(e.Seq)
		return x.noteSigners(e)
	})
	if err != nil {
		return err
	}
	return x.eachEntry(ctx, "", func(e evidence.Entry) error {
		if e.Kind == service.KindCheckpoint {
			x.published = append(x.published, e.Seq)
		}
		if !service.InPack(pack, e) {
			return nil
		}
		x.included.set(e.Seq)
		return visit(e)
	})
}

// addService adds the entries that belong to no session.
func (x *exporter) addService(ctx context.Context) error {
	parts := x.newParts(packfile.ServiceEntries, packfile.ServicePages)
	defer parts.flush()
	return x.eachOfService(ctx, func(e evidence.Entry) error {
		item := dossier.ItemOf(e)
		if item.Signature != nil {
			x.serviceSignatures.Add(signatureRow("", *item.Signature)...)
		}
		if e.Kind == service.KindPolicy {
			x.archive.add(packfile.PolicyFile(e.Seq), e.Body)
		}
		x.overview.addServiceEntry(e)
		_, err := parts.add(e, "", item)
		return err
	})
}

// erasedBy reports whether the erasure in an entry has taken one of the pack's sessions.
func (x *exporter) erasedBy(entry int64) bool {
	return slices.ContainsFunc(x.Erasures, func(e packfile.Erasure) bool { return e.Erasure == entry })
}
