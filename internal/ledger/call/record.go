package call

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// RecordCheck is what is known of the record that a call touches.
type RecordCheck struct {
	Link      *Link   `json:"link,omitzero"`
	Lookup    *Lookup `json:"lookup,omitzero"`          // the latest that came in time to count
	Seen      *Lookup `json:"seen,omitzero"`            // the first to show SeenVersion; its entry has the values
	Failures  int     `json:"lookup_failures,omitzero"` // in a row
	Unfetched bool    `json:"unfetched,omitzero"`       // a rule had to do without it, since the first lookup failed
	Moved     string  `json:"moved,omitzero"`           // how the record came to differ from what was expected or shown
	Effect    *Effect `json:"effect,omitzero"`
	After     *Lookup `json:"after,omitzero"` // the latest that followed the call; its entry has the values
}

// Link ties a call to the record that a rule names for it, whether or not the call gets a verdict.
type Link struct {
	Stamp
	verdict.Record
	Tier   verdict.Tier `json:"tier,omitzero"`
	Policy int64        `json:"policy_entry"` // holds the rule
}

// Linking is the data of a link's entry. The fold keeps only the Link.
type Linking struct {
	Link
	Proposed map[string]string `json:"proposed,omitzero"`
	Asserted map[string]string `json:"asserted,omitzero"` // what the agent says that the record holds
	Chosen   bool              `json:"chosen,omitzero"`   // the rule picked Proposed out; otherwise it is the whole input
}

// Effect is what a call's output says that it did to its record.
type Effect struct {
	Stamp
	Version string `json:"version,omitzero"`
	AuditID string `json:"audit_id,omitzero"` // in the system's own audit trail
	From    int64  `json:"from_entry"`        // the result or the report
}

// RecordKey returns the name under which a record is indexed. It is empty for an empty id.
func RecordKey(system, id string) string {
	if id == "" {
		return ""
	}
	return "rec_" + wire.Digest([]byte(wire.Digest([]byte(system)) + id))[:32]
}

// RecordKey returns the key of the call's record. It is empty if no record is known.
func (k *RecordCheck) RecordKey() string {
	if k.Link == nil {
		return ""
	}
	return RecordKey(k.Link.System, k.Link.ID)
}

// NeedsLookup reports whether an allow of the call must pass a lookup.
func (k *RecordCheck) NeedsLookup() bool { return k.Link != nil && k.Link.Lookup != "" }

// SameLookup reports whether r, which may be nil, asks for the lookup that the call has, or like it for none.
func (k *RecordCheck) SameLookup(r *verdict.Record) bool {
	asksForLookup := r != nil && r.Lookup != ""
	if !asksForLookup || !k.NeedsLookup() {
		return asksForLookup == k.NeedsLookup()
	}
	return k.Link.Is(*r) && k.Link.Version == r.Version
}

func (l *Ledger) linked(c *Call, link Link) {
	if !c.SameLookup(&link.Record) {
		c.Lookup, c.Seen, c.Failures = nil, nil, 0
		c.lapseAll()
	}
	link.Stamp = l.now
	c.Link = &link
}

func (l *Ledger) tookEffect(c *Call, effect Effect) {
	effect.Stamp = l.now
	c.Effect = &effect
}

// Outputs returns the entries that hold the call's output: the worker's report and the platform's
// result, each if it is a success.
func (c *Call) Outputs() (entries []int64) {
	if c.Report != nil && !c.Report.Failed {
		entries = append(entries, c.Report.Seq)
	}
	if success := c.success(); success != nil {
		entries = append(entries, success.Seq)
	}
	return entries
}

// Output returns the text in one of those entries.
func Output(e evidence.Entry) []byte {
	if e.Kind == KindEvent {
		return []byte(wire.ParseEvent(e.Body).Text())
	}
	return e.Body
}

// RefusedAsReserved reports whether the call attempted a reserved action and was denied, by
// Holdpoint or by the platform.
func (c *Call) RefusedAsReserved() bool {
	reserved := (c.Verdict != nil && c.Verdict.Tier == verdict.Reserved) || (c.Link != nil && c.Link.Tier == verdict.Reserved)
	return reserved && c.success() == nil && (c.Permission == wire.Deny || c.Denied())
}

// NoteEntry returns the entry that a note on the call is about: its last output, or the call itself
// if it was refused as reserved. It is 0 if the call can take no note.
func (c *Call) NoteEntry() int64 {
	switch outputs := c.Outputs(); {
	case len(outputs) > 0:
		return outputs[len(outputs)-1]
	case c.RefusedAsReserved():
		return c.Seq
	}
	return 0
}
