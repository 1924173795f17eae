package export

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// attempt is what a call's row needs of its event.
type attempt struct{ Page, Input string }

// maxInput is how much of an input a row shows, in characters.
const maxInput = 500

// eachOfSession visits the session's entries that the pack holds, after folding each into f. Only a
// record's pack needs the fold to choose them; for another, f may be nil.
func (x *exporter) eachOfSession(ctx context.Context, id string, f *packfile.Fold, visit func(evidence.Entry) error) error {
	erasures, uncovered := packfile.Erasures{All: x.Erasures}, false
	pack := call.RecordPack{
		HasCall:      func(callID string) bool { return x.wanted[store.CallKey{Session: id, ID: callID}] },
		HasException: func(exception string) bool { return f.Exception(exception) != nil },
		HasEntry:     x.held.has,
	}
	err := x.each(ctx, id, func(e evidence.Entry) error {
		uncovered = e.Erased() || uncovered && e.Kind != evidence.KindErased
		if x.Query.Record != nil && !call.InRecordPack(pack, e) {
			return nil
		}
		if f != nil {
			if err := f.Apply(e); err != nil {
				return err
			}
		}
		x.held.set(e.Seq)
		return cmp.Or(erasures.Next(e), x.noteSigners(e), visit(e))
	})
	x.Erasures = erasures.All
	if err == nil && uncovered {
		return fmt.Errorf("the session %s was erased during the export, or the store does not verify; export again", id)
	}
	return err
}

// noteSigners remembers whose accounts the pack needs.
func (x *exporter) noteSigners(e evidence.Entry) error {
	switch {
	case e.Erased():
		return nil
	case e.Kind == evidence.KindSignature:
		x.signers[dossier.ItemOf(e).Signature.User] = true
	case e.Kind == call.KindKeptCall:
		return fold.With(e, func(k call.KeptCall) {
			for _, signer := range k.Signers {
				x.signers[signer.User] = true
			}
		})
	case e.Kind == call.KindKeptException:
		return fold.With(e, func(k call.KeptException) {
			for _, disposition := range k.Dispositions {
				x.signers[disposition.User] = true
			}
		})
	}
	return nil
}

func (x *exporter) session(ctx context.Context, id string, parts *parts) error {
	f, attempts, before := packfile.NewFold(x.Query, id), map[int64]attempt{}, x.Entries
	values := map[int64][]byte{} // the data of links and lookups, by entry
	err := x.eachOfSession(ctx, id, f, func(e evidence.Entry) error {
		item := dossier.ItemOf(e)
		page, err := parts.add(e, f.Title, item)
		if item.Kind == timeline.Call {
			attempts[e.Seq] = attempt{page, cut(item.Text, maxInput)}
		}
		if e.Kind == call.KindKeptCall && !e.Erased() {
			attempts[f.Call(e.Key).Seq] = attempt{Page: page}
		}
		if e.Kind == call.KindLink || e.Kind == call.KindLookup {
			values[e.Seq] = e.Data
		}
		if s := item.Signature; s != nil {
			x.signatures.add(signatureRow(id, *s)...)
		}
		x.overview.spans(e.Time)
		return err
	})
	if err != nil || x.Entries == before {
		return err
	}
	calls, exceptions, err := f.Done()
	if err != nil {
		return err
	}
	calls = slices.DeleteFunc(calls, func(c *call.Call) bool { return !x.Query.Selects(c) })
	x.Sessions++
	x.overview.session(&f.Session, calls)
	for _, c := range calls {
		x.Add(c.Custom(), c.Class, c.ReasonCode, 1)
		listed := listedCall{dossier.Summarize(c), attempts[c.Seq], c}
		if listed.Record != nil {
			listed.Record.Fields = dossier.Fields(c, func(seq int64) []byte { return values[seq] })
		}
		x.calls.add(callRow(listed)...)
		x.list(listed)
		x.overview.call(c)
		if name := packfile.ConfigurationFile(c.Config.Hash); c.Config.Hash != "" && c.Erased == nil && !x.archive.names[name] {
			x.archive.add(name, f.Configuration(c.Config))
		}
	}
	for _, exception := range exceptions {
		x.exceptions.add(exceptionRow(exception)...)
		x.overview.exception(exception)
	}
	return nil
}
