package export

import (
	"cmp"
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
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

// sessionExport is a session on its way into the pack.
type sessionExport struct {
	*exporter
	fold *packfile.Fold
	room spool.Spool // for the fold, and for what these two refer to

	// These are by entry.
	events map[int64]spooledEvent
	values map[int64]spool.Place // the data of links and lookups
}

// spooledEvent is a callEvent until its call is known whole.
type spooledEvent struct {
	page  string
	input spool.Place
}

func (x *exporter) addSession(ctx context.Context, id string, parts *parts) error {
	s := &sessionExport{exporter: x, events: map[int64]spooledEvent{}, values: map[int64]spool.Place{}}
	defer s.room.Close()
	s.fold = packfile.NewFold(x.Query, id, &s.room)
	entriesBefore := x.Entries
	err := x.eachOfSession(ctx, id, s.fold, func(e evidence.Entry) error { return s.addEntry(e, parts) })
	if err != nil || x.Entries == entriesBefore {
		return err
	}
	x.Sessions++
	starter, missesHistory := attributionOf(&s.fold.Session), false
	err = s.fold.EachCall(func(c *call.Call) error {
		if x.Query.Selects(c) {
			missesHistory = missesHistory || c.MissingFromHistory()
			s.addCall(c, starter)
		}
		return x.archive.err
	})
	x.overview.addSession(&s.fold.Session, missesHistory)
	for _, exception := range s.fold.Exceptions() {
		x.exceptions.Add(exceptionRow(exception)...)
		x.overview.addException(exception)
	}
	return err
}

func (s *sessionExport) addEntry(e evidence.Entry, parts *parts) error {
	item := dossier.ItemOf(e)
	page, err := parts.add(e, s.fold.Title, item)
	if item.Kind == timeline.Call {
		s.events[e.Seq] = spooledEvent{page, s.put([]byte(sheet.Cut(item.Text, maxInput)))}
	}
	if e.Kind == call.KindKeptCall && !e.Erased() {
		s.events[s.fold.Call(e.Key).Seq] = spooledEvent{page: page}
	}
	if e.Kind == call.KindLink || e.Kind == call.KindLookup {
		s.values[e.Seq] = s.put(e.Data)
	}
	if signature := item.Signature; signature != nil {
		s.signatures.Add(signatureRow(e.Session, *signature)...)
	}
	s.overview.addTime(e.Time)
	return err
}

func (s *sessionExport) addCall(c *call.Call, starter attribution) {
	s.Add(c.Custom(), c.Class, c.ReasonCode, 1)
	event := s.events[c.Seq]
	listed := listedCall{dossier.Summarize(c), callEvent{event.page, string(s.get(event.input))}, c, starter}
	if listed.Record != nil {
		listed.Record.Fields = dossier.Fields(c, func(seq int64) []byte { return s.get(s.values[seq]) })
	}
	s.calls.Add(callRow(listed)...)
	s.list(listed)
	s.overview.addCall(c)
	if name := packfile.ConfigurationFile(c.Config.Hash); c.Config.Hash != "" && c.Erased == nil && !s.archive.names[name] {
		s.archive.add(name, s.fold.Configuration(c.Config))
	}
}

func (s *sessionExport) put(p []byte) spool.Place {
	place, err := s.room.Put(p)
	s.archive.fail(err)
	return place
}

func (s *sessionExport) get(place spool.Place) []byte {
	p, err := s.room.Get(place)
	s.archive.fail(err)
	return p
}
