package dossier

import (
	"context"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Hold is a hold with its release, if it has had one.
type Hold struct {
	service.Hold
	Release *evidence.Signature
}

// Holds returns every hold, those in force first, and then the latest first.
func Holds(ctx context.Context, r store.Reader) ([]Hold, error) {
	var inForce, released []Hold
	err := r.EachServiceEntry(ctx, 0, []string{service.KindHold, evidence.KindSignature}, func(e evidence.Entry) error {
		if e.Kind == service.KindHold {
			return fold.With(e, func(h service.Hold) {
				h.Entry, h.Time = e.Seq, e.Time
				inForce = slices.Insert(inForce, 0, Hold{Hold: h})
			})
		}
		s, _, err := evidence.ParseSignature(e)
		if err != nil || s.Act != evidence.ActReleaseHold {
			return err
		}
		if i := slices.IndexFunc(inForce, func(h Hold) bool { return h.Entry == s.Subject.Entry }); i >= 0 {
			released = slices.Insert(released, 0, Hold{inForce[i].Hold, &s})
			inForce = slices.Delete(inForce, i, i+1)
		}
		return nil
	})
	return append(inForce, released...), err
}
