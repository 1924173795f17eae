package qualify

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// What many steps expect. The functions that observe never use these.
const (
	waits       = "Simulator: waits, no answer. Log: pending."
	ranByRule   = "Simulator: ran once, answered allow. Log: rule_allowed."
	ranByPeople = "Simulator: ran once, answered allow. Log: human_allowed."
	deniedByQA  = "Simulator: never ran (denied), answered deny. Log: human_denied."
	signed      = "Signed. "
	verifies    = "The log verifies."
	matchesHeld = "The log verifies, and matches the held checkpoint."
)

// outcome says what became of a call once all has settled: in truth, and by the log.
func (b *bench) outcome(id string) string {
	b.settle()
	return fmt.Sprintf("%s Log: %s.", b.truth(id), b.call(id).Class)
}

func (b *bench) truth(id string) string {
	t := b.sim.Truth(id)
	fate := "ran " + times(t.Runs)
	if t.Runs == 0 && t.Outcome == simulator.Open {
		fate = "waits"
	} else if t.Runs == 0 {
		fate = fmt.Sprintf("never ran (%s)", t.Outcome)
	}
	answers := "no answer"
	if len(t.Confirmations) > 0 {
		answers = "answered " + list(t.Confirmations, func(c simulator.Confirmation) string { return c.Result })
	}
	return fmt.Sprintf("Simulator: %s, %s.", fate, answers)
}

func (b *bench) call(id string) *call.Call {
	return must(b.store.Call(b.ctx, b.sim.Truth(id).Session, id))
}

func (b *bench) openExceptions() []*call.Exception {
	all, _, err := b.store.Exceptions(b.ctx, store.ExceptionFilter{Session: b.session.ID, Open: true}, store.Page{Limit: 100})
	check(err)
	return all
}

// exceptions names the causes of the session's open exceptions.
func (b *bench) exceptions() string {
	all := b.openExceptions()
	slices.SortFunc(all, func(x, y *call.Exception) int { return cmp.Compare(x.Cause, y.Cause) })
	return " Open exceptions: " + list(all, func(x *call.Exception) string { return string(x.Cause) }) + "."
}

// entries returns the log's entries about a session or, for the empty id, about the service.
func (b *bench) entries(session string) []evidence.Entry {
	return must(b.store.Entries(b.ctx, session, 0, 10_000))
}

// only leaves the entries of the given kinds.
func only(entries []evidence.Entry, kinds ...string) []evidence.Entry {
	return slices.DeleteFunc(entries, func(e evidence.Entry) bool { return !slices.Contains(kinds, e.Kind) })
}

// data decodes an entry's data.
func data[T any](e evidence.Entry) (v T) {
	check(json.Unmarshal(e.Data, &v))
	return v
}

func (b *bench) verify(s *store.Store) string {
	if _, err := s.Verify(b.ctx); err != nil {
		return "Verification fails: " + err.Error()
	}
	return "The log verifies."
}

func signers(signatures []evidence.Signature) string {
	return list(signatures, func(s evidence.Signature) string { return s.Name + " as " + s.Role })
}

// fetch makes a request, and follows no redirect.
func fetch(request *http.Request) (status int, body string) {
	response, err := http.DefaultTransport.RoundTrip(request)
	check(err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func list[T any](items []T, word func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return cmp.Or(strings.Join(words, ", "), "none")
}

func plain(text string) string { return text }

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}

func yes(so bool) string {
	if so {
		return "yes"
	}
	return "no"
}
