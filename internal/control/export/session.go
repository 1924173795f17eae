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
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// callEvent is what a call's row needs of its event.
type callEvent struct{ Page, Input string }

// maxInput is how much of an input a row shows, in characters.
const maxInput = 500

// eachOfSession visits the session's entries that the pack holds, after folding each into f. Only a
// record's pack needs the fold to choose them; for another, f may be nil.
func (x *exporter) eachOfSession(ctx context.Context, id string, f *packfile.Fold, visit func(evidence.Entry) error) error {
	erasures := packfile.Erasures{All: x.Erasures}
	awaitsMark := false // an erased entry has come, and not yet the mark of its erasure
	pack := call.RecordPack{
		HasCall:      func(callID string) bool { return x.recordCalls[store.CallKey{Session: id, ID: callID}] },
		HasException: func(exception string) bool { return f.Exception(exception) != nil },
		HasEntry:     x.included.has,
	}
	err := x.eachEntry(ctx, id, func(e evidence.Entry) error {
		awaitsMark = e.Erased() || (awaitsMark && e.Kind != evidence.KindErased)
		if x.Query.Record != nil && !call.InRecordPack(pack, e) {
			return nil
		}
		if f != nil {
			if err := f.Apply(e); err != nil {
				return err
			}
		}
		x.included.set(e.Seq)
		return cmp.Or(erasures.Next(e), x.noteSigners(e), visit(e))
	})
	x.Erasures = erasures.All
	if err == nil && awaitsMark {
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

func (x *exporter) addSession(ctx context.Context, id string, parts *parts) error {
	f, entriesBefore := packfile.NewFold(x.Query, id), x.Entries
	events := map[int64]callEvent{} // by entry
	values := map[int64][]byte{}    // the data of links and lookups, by entry
	err := x.eachOfSession(ctx, id, f, func(e evidence.Entry) error {
		item := dossier.ItemOf(e)
		page, err := parts.add(e, f.Title, item)
		if item.Kind == timeline.Call {
			events[e.Seq] = callEvent{page, sheet.Cut(item.Text, maxInput)}
		}
		if e.Kind == call.KindKeptCall && !e.Erased() {
			events[f.Call(e.Key).Seq] = callEvent{Page: page}
		}
		if e.Kind == call.KindLink || e.Kind == call.KindLookup {
			values[e.Seq] = e.Data
		}
		if s := item.Signature; s != nil {
			x.signatures.Add(signatureRow(id, *s)...)
		}
		x.overview.addTime(e.Time)
		return err
	})
	if err != nil || x.Entries == entriesBefore {
		return err
	}
	calls, exceptions, err := f.Done()
	if err != nil {
		return err
	}
	calls = slices.DeleteFunc(calls, func(c *call.Call) bool { return !x.Query.Selects(c) })
	x.Sessions++
	x.overview.addSession(&f.Session, calls)
	starter := attributionOf(&f.Session)
	for _, c := range calls {
		x.Add(c.Custom(), c.Class, c.ReasonCode, 1)
		listed := listedCall{dossier.Summarize(c), events[c.Seq], c, starter}
		if listed.Record != nil {
			listed.Record.Fields = dossier.Fields(c, func(seq int64) []byte { return values[seq] })
		}
		x.calls.Add(callRow(listed)...)
		x.list(listed)
		x.overview.addCall(c)
		if name := packfile.ConfigurationFile(c.Config.Hash); c.Config.Hash != "" && c.Erased == nil && !x.archive.names[name] {
			x.archive.add(name, f.Configuration(c.Config))
		}
	}
	for _, exception := range exceptions {
		x.exceptions.Add(exceptionRow(exception)...)
		x.overview.addException(exception)
	}
	return nil
}
