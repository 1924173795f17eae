package dossier

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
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
		if i := slices.IndexFunc(inForce, func(h Hold) bool { return h.Entry == s.Subject.Entry }); i >= 0 && s.Act == evidence.ActReleaseHold {
			released = slices.Insert(released, 0, Hold{inForce[i].Hold, &s})
			inForce = slices.Delete(inForce, i, i+1)
		}
		return err
	})
	return append(inForce, released...), err
}

func retentionWords(e evidence.Entry) (who, text string) {
	switch e.Kind {
	case service.KindHold:
		h := data[service.Hold](e.Data)
		return h.By, "Put a hold on " + h.Scope() + ". " + h.Reason
	case evidence.KindRetention:
		h := data[service.Heading](e.Body)
		return h.By, "Proposed a retention period: " + strings.ToLower(h.Title) + "."
	}
	x := data[service.Erasure](e.Body)
	return x.By, fmt.Sprintf("Froze a list for erasure, under a retention period of %d days. Sessions: %d. Calls: %d. Entries: %d. Digest: %s",
		x.KeepDays, len(x.Sessions), x.Totals().Calls, x.Totals().Entries, e.Key)
}

// KeptSigner tells what an erasure has kept of a signature on a call.
func KeptSigner(s call.Signer) string {
	return fmt.Sprintf("The account %s signed %s at %s.", s.User, s.Decision, utc(s.Signed))
}

// keptItem tells one of an erasure's own entries.
func keptItem(e evidence.Entry) Item {
	item := Item{Entry: e.Seq, Time: e.Time, Kind: KindErased, Who: Holdpoint}
	switch e.Kind {
	case evidence.KindErased:
		m := data[evidence.Mark](e.Data)
		item.Text = fmt.Sprintf("The session's content was erased, under the list in entry %d and the signature in entry %d.", m.Erasure, m.Signature)
	case call.KindKeptCall:
		k := data[call.KeptCall](e.Data)
		item.Call, item.Text = e.Key, fmt.Sprintf("An erased call to %s, recorded at %s, is in the class %s.", k.Tool, utc(k.Time), k.Class)
		for _, signer := range k.Signers {
			item.Text += " " + KeptSigner(signer)
		}
	default:
		item.Text = fmt.Sprintf("The erased exception %s had the cause %s.", e.Key, data[call.KeptException](e.Data).Cause)
	}
	return item
}
