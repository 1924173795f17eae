package packfile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// Fold derives one session's calls from its entries in a pack, and from nothing else.
type Fold struct {
	call.LongReplay
	query   Query
	room    call.Room
	configs map[int64]spool.Place // the bodies of the entries that the ledger may read again
	latest  evidence.Entry
}

// NewFold begins a session of the pack that answers q. What it does not hold in memory goes in room.
func NewFold(q Query, session string, room call.Room) *Fold {
	f := &Fold{query: q, room: room, configs: map[int64]spool.Place{}}
	f.LongReplay = call.ReplayLong(session, f.configEntry, room)
	return f
}

// configEntry returns as much of an entry as has a configuration.
func (f *Fold) configEntry(seq int64) (e evidence.Entry, err error) {
	if seq == f.latest.Seq {
		return f.latest, nil
	}
	place, ok := f.configs[seq]
	if !ok {
		return e, fmt.Errorf("it rests on entry %d, which the pack lacks", seq)
	}
	e.Body, err = f.room.Get(place)
	return e, err
}

// Apply folds in the session's next entry.
func (f *Fold) Apply(e evidence.Entry) (err error) {
	if f.query.Record != nil && !e.Erased() {
		e.Data, err = f.withoutOtherCalls(e)
		if err != nil {
			return fmt.Errorf("entry %d: %w", e.Seq, err)
		}
	}
	f.latest = e
	if err := f.Ledger.Apply(e); err != nil {
		return err
	}
	hasConfig := e.Kind == call.KindThread || slices.ContainsFunc(f.Configs, func(c call.ConfigChange) bool { return c.Entry == e.Seq })
	if hasConfig && !e.Erased() {
		f.configs[e.Seq], err = f.room.Put(e.Body)
	}
	return err
}

// withoutOtherCalls returns an entry's data without what it says of calls that a record's pack leaves
// out. Answers that were ready together share a send.
func (f *Fold) withoutOtherCalls(e evidence.Entry) ([]byte, error) {
	var data any
	var err error
	switch e.Kind {
	case call.KindSend:
		err = fold.With(e, func(s call.Send) {
			s.Answers = slices.DeleteFunc(s.Answers, func(a wire.Answer) bool { return !f.Holds(a.Call) })
			data = s
		})
	case call.KindReply:
		err = fold.With(e, func(r call.Reply) {
			maps.DeleteFunc(r.Events, func(id, _ string) bool { return !f.Holds(id) })
			data = r
		})
	}
	if data == nil {
		return e.Data, err
	}
	return json.Marshal(data)
}

// Holds reports whether a call's own event has been applied.
func (f *Fold) Holds(id string) bool {
	c := f.Call(id)
	return c != nil && c.Seq != 0
}

// EachCall visits the calls that count, in the order of their entries, once all entries are applied.
func (f *Fold) EachCall(visit func(*call.Call) error) error {
	for c := range f.Calls() {
		if c.Class == "" || f.MergedInto != "" {
			continue
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	return f.Err()
}

// Exceptions returns those that count, as they opened.
func (f *Fold) Exceptions() []*call.Exception {
	if f.MergedInto != "" {
		return nil
	}
	return f.LongReplay.Exceptions()
}

// Configuration returns the JSON whose digest is config's hash.
func (f *Fold) Configuration(config call.Config) []byte {
	if agent := wire.ParseSnapshot(f.Entry(config.Entry).Body).Agent; agent != nil {
		return agent.Configuration(config.Vaults)
	}
	return nil
}
