package dossier

import (
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// Fields sets what a call proposes beside what its record held. It is empty if no record is linked.
// dataOf returns the data of one of the session's link and lookup entries.
func Fields(c *call.Call, dataOf func(seq int64) []byte) []FieldChange {
	if c.Link == nil {
		return nil
	}
	entries := []Entry{{Stamp: c.Link.Stamp, Data: dataOf(c.Link.Seq)}}
	if c.Seen != nil {
		entries = append(entries, Entry{Stamp: c.Seen.Stamp, Data: dataOf(c.Seen.Seq)})
	}
	return fieldsOf(c, entries)
}
