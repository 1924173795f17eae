package gatetest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/holdpoint/holdpoint/internal/store"
)

// System answers lookups on loopback. All of its records have the same version, at first 7.
type System struct {
	Version atomic.Int64
	Down    atomic.Bool  // it answers 503
	Asked   atomic.Int64 // requests so far

	url string
}

// NewSystem returns a system that lasts as long as the test.
func NewSystem(t testing.TB) *System {
	s := &System{}
	s.Version.Store(7)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.Asked.Add(1)
		if s.Down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		const answer = `{"version": %d, "fields": {"severity": "minor", "status": "open", "root_cause": "Under investigation."}}`
		_, _ = fmt.Fprintf(w, answer, s.Version.Load())
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// Policy links every call that has an id to a record of s. It has a reviewer decide, unless the
// input says "auto": true, and it denies release as reserved.
func (s *System) Policy() string {
	const record = `{system: qms, id: input.id, version: input.expected, values: input.changes, old_values: input.was, ` +
		`new_version: result.version, audit_id: result.audit_id}`
	return fmt.Sprintf(`version: 1
systems:
  - {name: qms, lookup: "%s/records/{id}", version: answer.version, values: answer.fields}
rules:
  - {name: change, tier: controlled, tools: ["*"], when: has(input.id) && !has(input.auto), then: review, `+
		`why: Changes a record., record: %s}
  - {name: routine, tier: draft, tools: ["*"], when: has(input.auto), then: allow, why: Routine., record: %[2]s}
  - {name: search, tier: read, tools: ["mcp:qms/search"], then: allow, why: Changes no record.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release"], then: deny, why: A person releases batches., record: %[2]s}
`, s.url, record)
}

// LookUp makes the lookup that the call waits for, as the watcher would.
func (c Call) LookUp() Call {
	c.f.t.Helper()
	_, err := c.f.Gate.LookUp(c.f.t.Context(), store.CallKey{Session: c.Session, ID: c.ID})
	c.f.Must(err)
	return c
}

// Output records a successful result with the given text.
func (c Call) Output(text string) Call {
	c.f.t.Helper()
	const result = `"type": "agent.mcp_tool_result", "mcp_tool_use_id": %q, "content": [{"type": "text", "text": %q}]`
	c.f.Read(c.Session, c.f.Event(fmt.Sprintf(result, c.ID, text)))
	return c
}
