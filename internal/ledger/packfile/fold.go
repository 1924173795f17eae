package packfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Fold derives one session's calls from its entries in a pack, and from nothing else.
type Fold struct {
	*call.Ledger
	query   Query
	configs map[int64]evidence.Entry // the entries that the ledger may read again
}

// NewFold begins a session of the pack that answers q.
func NewFold(q Query, session string) *Fold {
	f := &Fold{query: q, configs: map[int64]evidence.Entry{}}
	f.Ledger = call.Replay(session, func(seq int64) (evidence.Entry, error) {
		e, ok := f.configs[seq]
		if !ok {
			return e, fmt.Errorf("it rests on entry %d, which the pack lacks", seq)
		}
		return e, nil
	})
	return f
}

// Apply folds in the session's next entry.
func (f *Fold) Apply(e evidence.Entry) (err error) {
	if f.query.Record != nil && !e.Erased() {
		e.Data, err = f.withoutOtherCalls(e)
		if err != nil {
			return fmt.Errorf("entry %d: %w", e.Seq, err)
		}
	}
	f.configs[e.Seq] = e
	err = f.Ledger.Apply(e)
	hasConfig := e.Kind == call.KindThread || slices.ContainsFunc(f.Configs, func(c call.ConfigChange) bool { return c.Entry == e.Seq })
	if e.Erased() || !hasConfig {
		delete(f.configs, e.Seq)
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

// Done returns the calls, in the order of their entries, and the exceptions.
func (f *Fold) Done() ([]*call.Call, []*call.Exception, error) {
	changes, err := f.Flush()
	if f.MergedInto != "" {
		return nil, nil, err
	}
	calls := slices.DeleteFunc(changes.Calls, func(c *call.Call) bool { return c.Class == "" })
	slices.SortFunc(calls, func(a, b *call.Call) int { return cmp.Compare(a.Seq, b.Seq) })
	slices.SortFunc(changes.Exceptions, func(a, b *call.Exception) int {
		return cmp.Or(cmp.Compare(a.Opened.Seq, b.Opened.Seq), cmp.Compare(a.ID, b.ID))
	})
	return calls, changes.Exceptions, err
}

// Configuration returns the JSON whose digest is config's hash.
func (f *Fold) Configuration(config call.Config) []byte {
	if agent := wire.ParseSnapshot(f.configs[config.Entry].Body).Agent; agent != nil {
		return agent.Configuration(config.Vaults)
	}
	return nil
}
