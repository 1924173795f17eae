package campaign

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/simulator"
)

// tamper changes the outcome of a good run as a faulty server would have, in one way at a time,
// and requires the promise that this breaks to notice.
func tamper(t *testing.T, good *outcome) {
	for _, test := range []struct {
		fault, promise string
		tool           string
		class          call.Class
		change         func(*outcome, *simulator.Truth, *call.Call)
	}{
		{
			"a denied call runs", approved, "mcp:qms/release", call.RuleDenied,
			func(_ *outcome, t *simulator.Truth, _ *call.Call) { t.Runs++ },
		},
		{"a denied call is granted", approved, "custom:label", call.HumanDenied, func(o *outcome, t *simulator.Truth, _ *call.Call) {
			o.granted[t.ID] = []time.Time{time.Now()}
		}},
		{"an allow leaves before the last signature", approved, "mcp:qms/update", call.HumanAllowed,
			func(o *outcome, t *simulator.Truth, _ *call.Call) {
				o.submitted[signer{t.ID, "owner"}] = time.Now()
			}},
		{"both workers are granted", once, "custom:ship", call.RuleAllowed, func(o *outcome, t *simulator.Truth, _ *call.Call) {
			o.granted[t.ID] = []time.Time{time.Now(), time.Now()}
		}},
		{
			"an answer leaves unrecorded", logged, "mcp:qms/search", call.RuleAllowed,
			func(_ *outcome, _ *simulator.Truth, c *call.Call) { c.Attempts = nil },
		},
		{"a grant is forgotten", logged, "custom:chart", call.RuleAllowed, func(o *outcome, t *simulator.Truth, c *call.Call) {
			o.granted[t.ID], c.Grant = []time.Time{time.Now()}, nil
		}},
		{"a signature is forgotten", signed, "read", call.AutoAllowed, func(o *outcome, _ *simulator.Truth, _ *call.Call) {
			o.signatures = map[int64]evidence.Signature{}
		}},
		{
			"a denial is never sent", delivered, "mcp:qms/update", call.HumanDenied,
			func(_ *outcome, t *simulator.Truth, _ *call.Call) { t.Outcome = simulator.Open },
		},
		{"a grant is lost in silence", delivered, "custom:relabel", call.HumanAllowed, func(o *outcome, t *simulator.Truth, _ *call.Call) {
			o.granted[t.ID], o.exceptions = nil, nil
		}},
		{"a resend does not read history", unrepeated, "mcp:qms/search", call.RuleAllowed,
			func(o *outcome, t *simulator.Truth, _ *call.Call) {
				o.spans, t.Confirmations = nil, slices.Repeat(t.Confirmations, 2)
			}},
		{
			"a rule's allow shows as a person's", counted, "mcp:qms/search", call.RuleAllowed,
			func(_ *outcome, _ *simulator.Truth, c *call.Call) { c.Class = call.HumanAllowed },
		},
		{
			"a call is counted twice", counted, "read", call.AutoAllowed,
			func(o *outcome, _ *simulator.Truth, _ *call.Call) { o.census.Calls.Total++ },
		},
		{"our answer is taken for an outsider's", quiet, "mcp:qms/search", call.RuleAllowed,
			func(o *outcome, t *simulator.Truth, _ *call.Call) {
				o.exceptions = []*call.Exception{{Cause: call.CauseOutside, Calls: []string{t.ID}}}
			}},
		{"a tool is left open", approved, "bash", call.HumanDenied, func(_ *outcome, t *simulator.Truth, _ *call.Call) { t.Runs++ }},
		{"a write leaves unrecorded", passedOn, "read", call.AutoAllowed, func(o *outcome, _ *simulator.Truth, _ *call.Call) {
			o.requested = nil
		}},
		{"the proxy repeats a write", passedOn, "read", call.AutoAllowed, func(o *outcome, _ *simulator.Truth, _ *call.Call) {
			o.arrivals, o.requested = map[string]int{"again": 2}, map[string]bool{"again": true}
		}},
		{"a requester is forgotten", attributed, "read", call.AutoAllowed, func(o *outcome, _ *simulator.Truth, _ *call.Call) {
			o.sessions = nil
		}},
		{"an application's allow is forwarded", unanswered, "read", call.AutoAllowed, func(o *outcome, _ *simulator.Truth, _ *call.Call) {
			o.arrivals = o.selfAllowed
		}},
		{"both copies are sent on", once, "mcp:erp/post", call.RuleAllowed, func(o *outcome, t *simulator.Truth, _ *call.Call) {
			o.writes = map[string][]write{t.Input: {{}, {}}}
		}},
		{"an unasked call gets through", approved, unaskedTool, call.SystemDenied, func(o *outcome, t *simulator.Truth, _ *call.Call) {
			o.writes = map[string][]write{t.Input: {{}}}
		}},
		{"a write has no grant", granted, "mcp:erp/adjust", call.HumanAllowed, func(o *outcome, t *simulator.Truth, c *call.Call) {
			o.writes[t.Input], c.Grant = []write{{}}, nil
		}},
		{"a write's arguments are altered", granted, "read", call.AutoAllowed, func(o *outcome, _ *simulator.Truth, _ *call.Call) {
			o.writes["altered"] = []write{{}}
		}},
		{"a success has no write", granted, "mcp:erp/post", call.RuleAllowed, func(o *outcome, t *simulator.Truth, c *call.Call) {
			o.writes[t.Input], c.Grant, c.Report = nil, &call.Grant{}, &call.Report{}
		}},
		{
			"the log is damaged", verifies, "read", call.AutoAllowed,
			func(o *outcome, _ *simulator.Truth, _ *call.Call) { o.unverified = errors.New("damaged") },
		},
	} {
		o := *good
		o.truths, o.calls, o.granted, o.submitted = slices.Clone(o.truths), maps.Clone(o.calls), maps.Clone(o.granted),
			maps.Clone(o.submitted)
		o.writes = maps.Clone(o.writes)
		truth := &o.truths[slices.IndexFunc(o.truths, func(t simulator.Truth) bool {
			return t.Tool == test.tool && kindOf(t).class == test.class
		})]
		c := o.calls[truth.ID]
		test.change(&o, truth, &c)
		o.calls[truth.ID] = c
		if p := promises[slices.IndexFunc(promises,
			func(p promise) bool { return p.name == test.promise })]; len(p.judge(&o).problems) == 0 {
			t.Errorf("%s, and %q still holds", test.fault, test.promise)
		}
	}
}
