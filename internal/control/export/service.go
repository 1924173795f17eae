package export

import (
	"context"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// eachOfService visits the pack's entries that belong to no session. It goes by who has signed, so the sessions come first.
func (x *exporter) eachOfService(ctx context.Context, visit func(evidence.Entry) error) error {
	err := x.store.EachEntry(ctx, "", x.checkpoint.Seq, func(e evidence.Entry) error {
		if e.Erased() {
			return fmt.Errorf("%w: entry %d has lost its content", ErrStore, e.Seq)
		}
		if x.aboutService(e) && e.Kind == evidence.KindSignature {
			x.signers[dossier.ItemOf(e).Signature.User] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	return x.each(ctx, "", func(e evidence.Entry) error {
		if e.Kind == service.KindCheckpoint {
			x.published = append(x.published, e.Seq)
		}
		if !x.aboutService(e) {
			return nil
		}
		x.held.set(e.Seq)
		return visit(e)
	})
}

// service adds the entries that belong to no session.
func (x *exporter) service(ctx context.Context) error {
	parts := x.newParts(packfile.ServiceEntries, packfile.ServicePages)
	defer parts.flush()
	return x.eachOfService(ctx, func(e evidence.Entry) error {
		item := dossier.ItemOf(e)
		if item.Signature != nil {
			x.serviceSignatures.add(signatureRow("", *item.Signature)...)
		}
		if e.Kind == service.KindPolicy {
			x.archive.add(packfile.PolicyFile(e.Seq), e.Body)
		}
		x.overview.service(e, x.Query.Period)
		_, err := parts.add(e, "", item)
		return err
	})
}

// aboutService reports whether the pack holds an entry that has no session.
func (x *exporter) aboutService(e evidence.Entry) bool {
	switch e.Kind {
	case service.KindOrigin, service.KindKey, service.KindRestore, service.KindWorkspace, service.KindLogin,
		service.KindStart, service.KindOutage, service.KindClock, service.KindPolicy, service.KindProposal:
		return true
	case service.KindStop:
		_ = fold.With(e, func(stop service.Stop) { // the store's fold has read it
			x.stops[e.Seq] = stop.Session == "" || slices.Contains(x.sessions, stop.Session)
		})
		return x.Query.ByPeriod() || x.stops[e.Seq]
	case service.KindAccess, service.KindNotice, service.KindCheckpoint, service.KindExport:
		return x.Stretch.Contains(e.Seq)
	case evidence.KindAccount:
		return x.Query.ByPeriod() || x.signers[e.Key]
	case evidence.KindErasure:
		return x.Query.ByPeriod() || x.erasedBy(e.Seq)
	case evidence.KindSignature:
		s := dossier.ItemOf(e).Signature
		return x.Query.ByPeriod() || s.Act == evidence.ActPolicy || s.Act == evidence.ActRelease && x.stops[s.Subject.Entry] ||
			s.Act == evidence.ActErase && x.erasedBy(s.Subject.Entry)
	}
	return x.Query.ByPeriod() // a period is reviewed after it has ended
}

// erasedBy reports whether the erasure in an entry has taken one of the pack's sessions.
func (x *exporter) erasedBy(entry int64) bool {
	return slices.ContainsFunc(x.Erasures, func(e packfile.Erasure) bool { return e.Erasure == entry })
}
