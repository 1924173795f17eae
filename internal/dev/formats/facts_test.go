package formats_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/store"
)

// facts lists what a store makes of its log, one fact to a line. A fixture's facts.txt is this list
// as the release gave it, so the wording of a line must stay when the types behind it change.
func facts(t *testing.T, s *store.Store) (lines []string) {
	t.Helper()
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	signed := func(what string, signatures ...evidence.Signature) {
		for _, signature := range signatures {
			add("%s: %s by %s in entry %d", what, signature.Decision, signature.User, signature.Seq)
		}
	}
	all := store.Page{Limit: 10_000}

	calls, _, err := s.Calls(t.Context(), store.CallFilter{}, all)
	must(t, err)
	add("there are %d calls", len(calls))
	for _, c := range calls {
		name := fmt.Sprintf("call %s of %s", c.ID, c.Session)
		add("%s is %s", name, c.Class)
		signed(name+" has the signature", c.Signatures...)
		signed(name+" has the lapsed signature", c.Lapsed...)
		signed(name+" has the note", c.Notes...)
	}

	exceptions, _, err := s.Exceptions(t.Context(), store.ExceptionFilter{}, all)
	must(t, err)
	for _, x := range exceptions {
		// An exception's id is fixed only once a signature names it.
		if x.Open() {
			add("session %s has an open exception of %s", x.Session, x.Cause)
		} else {
			add("exception %s of %s is closed", x.ID, x.Cause)
		}
		signed("exception "+x.ID+" has the disposition", x.Dispositions...)
	}

	documents, err := s.Documents(t.Context(), 0, "audit", "pilot-plan", "pilot-result", "retention", "erasure")
	must(t, err)
	for _, d := range documents {
		signed(fmt.Sprintf("the %s in entry %d has the signature", d.Kind, d.Entry), d.Signatures...)
	}

	state, err := s.Service(t.Context())
	must(t, err)
	for _, a := range state.Accounts {
		if a.Confirmed != nil {
			signed("account "+a.User+" has the signature", *a.Confirmed)
		}
	}
	if p := state.Proposal; p != nil && p.Adopted != nil {
		signed(fmt.Sprintf("the proposal in entry %d has the signature", p.Entry), *p.Adopted)
	}
	var stops, holds []int64
	for _, stop := range state.Stops {
		stops = append(stops, stop.Entry)
	}
	for _, hold := range state.Retention.Holds {
		holds = append(holds, hold.Entry)
	}
	add("the stops in force are those in the entries %v", stops)
	add("the holds in force are those in the entries %v", holds)
	add("the policy in force is that in entry %d", state.PolicyEntry)
	add("the retention period is %d days", state.Retention.At(s.Now()).Days)
	return lines
}

// checkFacts lets a later release find more in a log than the first did, but nothing less.
func checkFacts(t *testing.T, f fixture, s *store.Store) {
	t.Helper()
	found := map[string]bool{}
	for _, line := range facts(t, s) {
		found[line] = true
	}
	for _, line := range strings.Split(f.text(t, "facts.txt"), "\n") {
		if !found[line] {
			t.Errorf("no longer true: %s", line)
		}
	}
}
