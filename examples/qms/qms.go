// Package qms is a toy quality system: versioned deviations, and its own audit trail.
// It keeps everything in memory, and has two faces. [System.Handler] is an API for a custom tool
// to write to, and knows nothing of Holdpoint. [System.MCPHandler] is an MCP server to put behind
// Holdpoint's gateway: it checks each change's grant, and copies the signers into the trail.
package qms

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"
)

// Record is a deviation. Every change raises its version by one.
type Record struct {
	ID      string            `json:"id"`
	Version int               `json:"version"`
	Fields  map[string]string `json:"fields"`
}

// Change is a request to set some of a record's fields.
type Change struct {
	ExpectedVersion int               `json:"expected_version"`
	Fields          map[string]string `json:"fields"`
	By              string            `json:"by"`
	Approvers       []string          `json:"approvers,omitzero"`
	Reference       string            `json:"reference,omitzero"` // the caller's own id for the change
}

// Receipt is the answer to a change that was made.
type Receipt struct {
	Version int    `json:"version"`
	AuditID string `json:"audit_id"`
}

// Entry is one change in the audit trail.
type Entry struct {
	Receipt
	Change
	Time   time.Time
	Record string
	Key    string            // the request's idempotency key
	Before map[string]string // all of the record's fields
}

// Why a change is refused.
var (
	ErrNotFound = errors.New("there is no such record")
	ErrStale    = errors.New("the record has changed")
	ErrInvalid  = errors.New("the change is not valid")
)

// System holds the records and the trail. It is safe for concurrent use.
type System struct {
	mu      sync.Mutex
	records map[string]Record // a change replaces Fields, so a copy of a Record stays as it was
	trail   []Entry
}

// New returns a system with the given records and an empty trail.
func New(records ...Record) *System {
	s := &System{records: map[string]Record{}}
	for _, r := range records {
		s.records[r.ID] = r
	}
	return s
}

// Records returns the records as they are now, by id.
func (s *System) Records() map[string]Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.records)
}

// Trail returns every change, oldest first.
func (s *System) Trail() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.trail)
}

// Apply makes a change and its audit entry together, if the record has the expected version.
// A repeat under the same idempotency key changes nothing, and gets the first receipt.
func (s *System) Apply(id, key string, c Change) (Receipt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.trail, func(e Entry) bool { return e.Key == key }); i >= 0 {
		if first := s.trail[i]; first.Record == id && reflect.DeepEqual(first.Change, c) {
			return first.Receipt, nil
		}
		return Receipt{}, fmt.Errorf("%w: its idempotency key was used for another", ErrInvalid)
	}
	r, ok := s.records[id]
	switch {
	case !ok:
		return Receipt{}, ErrNotFound
	case key == "" || c.By == "" || len(c.Fields) == 0:
		return Receipt{}, fmt.Errorf("%w: it needs an idempotency key, an author and a field", ErrInvalid)
	case c.ExpectedVersion != r.Version:
		return Receipt{}, fmt.Errorf("%w: it is at version %d, not %d", ErrStale, r.Version, c.ExpectedVersion)
	}
	fields := maps.Clone(r.Fields)
	for name, value := range c.Fields {
		if _, ok := fields[name]; !ok {
			return Receipt{}, fmt.Errorf("%w: the record has no field %q", ErrInvalid, name)
		}
		fields[name] = value
	}
	receipt := Receipt{Version: r.Version + 1, AuditID: fmt.Sprintf("AUD-%04d", len(s.trail)+1)}
	s.records[id] = Record{id, receipt.Version, fields}
	s.trail = append(s.trail, Entry{Receipt: receipt, Change: c, Time: time.Now().UTC(), Record: id, Key: key, Before: r.Fields})
	return receipt, nil
}
