package dossier

import (
	"context"
	"fmt"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Source says whose word a version or a value is.
type Source string

// The sources.
const (
	Fetched  Source = "fetched"  // a lookup's
	Asserted Source = "asserted" // only the agent's
	Claimed  Source = "claimed"  // only the tool's, in its output
)

// Fact is a version or a value, and whose word it is. The zero Fact is not known.
type Fact struct {
	Text   string `json:"text"`
	Source Source `json:"source"`
}

// RecordLink is what one call has to do with its record.
type RecordLink struct {
	Key      string `json:"key,omitzero"` // empty if the call does not show the id
	System   string `json:"system,omitzero"`
	ID       string `json:"id,omitzero"`
	Expected string `json:"expected_version,omitzero"` // by the agent
	Before   Fact   `json:"version_before,omitzero"`

	After       string `json:"version_after,omitzero"`
	AfterSource Source `json:"version_after_source,omitzero"`
	Claimed     string `json:"claimed_version,omitzero"` // by the tool, where a lookup showed another
	AuditID     string `json:"audit_id,omitzero"`        // as the call's output gives it

	LookupAfter *call.Lookup `json:"lookup_after,omitzero"` // the latest that followed the call

	Lookup     *call.Lookup `json:"lookup,omitzero"`     // the latest that came in time to count
	Unverified string       `json:"unverified,omitzero"` // why no allow can pass, while the call waits for one
	Moved      string       `json:"moved,omitzero"`

	Fields []FieldChange `json:"fields,omitzero"` // only in a dossier
}

// touchOf returns nil for a call that no rule links to a record.
func touchOf(c *call.Call) *RecordLink {
	if c.Link == nil {
		return nil
	}
	t := &RecordLink{Key: c.RecordKey(), System: c.Link.System, ID: c.Link.ID, Expected: c.Link.Version, Lookup: c.Lookup, Moved: c.Moved}
	if c.Seen != nil {
		t.Before = Fact{c.Seen.Version, Fetched}
	} else if t.Expected != "" {
		t.Before = Fact{t.Expected, Asserted}
	}
	t.showEffect(c)
	if c.AwaitsLookups() {
		t.Unverified = c.WhyUnverified()
	}
	return t
}

// showEffect prefers what a lookup showed after the call to what its tool claimed.
func (t *RecordLink) showEffect(c *call.Call) {
	var claimed string
	if c.Effect != nil {
		claimed, t.AuditID = c.Effect.Version, c.Effect.AuditID
	}
	t.LookupAfter = c.After
	switch {
	case c.After != nil && c.After.Error == "":
		t.After, t.AfterSource = c.After.Version, Fetched
	case claimed != "":
		t.After, t.AfterSource = claimed, Claimed
	}
	if claimed != t.After {
		t.Claimed = claimed
	}
}

// RecordSummary is a record as a list shows it.
type RecordSummary struct {
	Key    string  `json:"key"`
	System string  `json:"system,omitzero"`
	ID     string  `json:"id"`
	Calls  int     `json:"calls"`
	Latest Summary `json:"latest_call"`
}

// Records returns a page of the selected records, the last to be attempted first, and how many there are.
func Records(ctx context.Context, r store.Reader, f store.RecordFilter, page store.Page) ([]RecordSummary, int, error) {
	latest, total, err := r.Records(ctx, f, page)
	if err != nil {
		return nil, 0, err
	}
	all := make([]RecordSummary, len(latest))
	for i, c := range latest {
		all[i] = RecordSummary{Key: c.RecordKey(), System: c.Link.System, ID: c.Link.ID, Latest: Summarize(c)}
		all[i].Calls, err = r.CountCallsOn(ctx, all[i].Key)
		if err != nil {
			return nil, 0, err
		}
	}
	return all, total, nil
}

// RecordOf returns the record with the given key, or store.ErrNotFound.
func RecordOf(ctx context.Context, r store.Reader, key string) (RecordSummary, error) {
	latest, total, err := r.CallsOn(ctx, key, store.Page{Limit: 1})
	if err == nil && len(latest) == 0 {
		err = store.ErrNotFound
	}
	if err != nil {
		return RecordSummary{}, fmt.Errorf("record %q: %w", key, err)
	}
	c := latest[0]
	return RecordSummary{Key: key, System: c.Link.System, ID: c.Link.ID, Calls: total, Latest: Summarize(c)}, nil
}

// RecordCall is one call in a record's history.
type RecordCall struct {
	Summary
	Signatures []evidence.Signature `json:"signatures"`
	Notes      []evidence.Signature `json:"notes"`
}

// RecordCallOf returns what a record's history says of c.
func RecordCallOf(c *call.Call) RecordCall { return RecordCall{Summarize(c), c.Signatures, c.Notes} }
