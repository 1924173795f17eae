package dossier

import (
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
)

// FieldChange is one of a record's values, and what a call proposes for it. A proposal is always the agent's word.
type FieldChange struct {
	Name     string `json:"name"`
	Current  Fact   `json:"current,omitzero"`
	Disputed *Fact  `json:"disputed,omitzero"` // what the agent says, where the lookup says otherwise
	Proposed string `json:"proposed"`
	After    Fact   `json:"after,omitzero"` // what a lookup showed after the call
}

// Fields sets what a call proposes beside what its record held. It is empty if no record is linked.
// dataOf returns the data of one of the session's link and lookup entries.
func Fields(c *call.Call, dataOf func(seq int64) []byte) []FieldChange {
	if c.Link == nil {
		return nil
	}
	entries := []Entry{{Stamp: c.Link.Stamp, Data: dataOf(c.Link.Seq)}}
	for _, k := range []*call.Lookup{c.Seen, c.After} {
		if k != nil {
			entries = append(entries, Entry{Stamp: k.Stamp, Data: dataOf(k.Seq)})
		}
	}
	return fieldsOf(c, entries)
}

// fieldsOf sets what c proposes beside what its record holds, from c's entries.
func fieldsOf(c *call.Call, entries []Entry) (fields []FieldChange) {
	var link call.Linking
	var seen, after call.Fetched
	for _, e := range entries {
		switch {
		case e.Seq == c.Link.Seq:
			link = fold.Read[call.Linking](e.Data)
		case c.Seen != nil && e.Seq == c.Seen.Seq:
			seen = fold.Read[call.Fetched](e.Data)
		case c.After != nil && e.Seq == c.After.Seq:
			after = fold.Read[call.Fetched](e.Data)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(link.Proposed)) {
		f := FieldChange{Name: name, Proposed: link.Proposed[name]}
		said, asserted := link.Asserted[name]
		found, fetched := seen.Values[name]
		switch {
		case fetched:
			f.Current = Fact{found, Fetched}
			if asserted && said != found {
				f.Disputed = &Fact{said, Asserted}
			}
		case asserted:
			f.Current = Fact{said, Asserted}
		}
		if now, ok := after.Values[name]; ok {
			f.After = Fact{now, Fetched}
		}
		// Of a whole input, the rest is the record's id, or no value of the record at all.
		isID := f.Current.Text == link.ID && f.Proposed == link.ID
		if link.Chosen || (f.Current != (Fact{}) && !isID) {
			fields = append(fields, f)
		}
	}
	return fields
}
