package qualify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// What many steps expect. The functions that observe never use these, so a slip here fails a step.
//
// Steps join sentences with +. So a sentence that comes before a call's outcome ends in a space, and
// one that comes after it begins with a space.
const (
	waits         = "Simulator: waits, no answer. Log: pending."
	ranByRule     = "Simulator: ran once, answered allow. Log: rule_allowed."
	ranByPeople   = "Simulator: ran once, answered allow. Log: human_allowed."
	deniedByQA    = "Simulator: never ran (denied), answered deny. Log: human_denied."
	ranUnasked    = "Simulator: ran once, no answer. Log: auto_allowed."
	deniedByRule  = "Simulator: never ran (denied), answered deny. Log: rule_denied."
	deniedByAuto  = "Simulator: never ran (refused), no answer. Log: server_denied."
	lacksRole     = "Refused: “This call needs 1 × qa, and you hold no such role for it.” "
	logIsComplete = " Events missing from the log: 0. Events in it twice: 0."
	signed        = "Signed. "
	verifies      = "The log verifies."
	matchesHeld   = "The log verifies, and matches the held checkpoint."
)

// outcome says what became of a call once all has settled: in truth, and by the log.
func (b *bench) outcome(id string) string {
	b.settle()
	return fmt.Sprintf("%s Log: %s.", b.truth(id), b.call(id).Class)
}

// truth says what became of a call in the simulator.
func (b *bench) truth(id string) string {
	t := b.sim.Truth(id)
	var fate string
	switch {
	case t.Runs == 1:
		fate = "ran once"
	case t.Runs > 1:
		fate = fmt.Sprintf("ran %d times", t.Runs)
	case t.Outcome == simulator.Open:
		fate = "waits"
	default:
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

// searchUnderStop has the agent search in a session that is stopped. The denial and an interrupt race,
// and either may close the call, so this does not say how it was closed.
func (b *bench) searchUnderStop() string {
	t := b.sim.Truth(b.attempt(search))
	return fmt.Sprintf("Simulator: closed: %s; runs: %d.", yesNo(t.Outcome != simulator.Open), t.Runs)
}

func (s *site) state() *service.State { return must(s.store.Service(s.ctx)) }

func (b *bench) openExceptions() []*call.Exception {
	filter := store.ExceptionFilter{Session: b.session.ID, Open: true}
	all, _, err := b.store.Exceptions(b.ctx, filter, store.Page{Limit: 100})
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
func (s *site) entries(session string) []evidence.Entry {
	return must(s.store.Entries(s.ctx, session, 0, 10_000))
}

// ofKinds leaves the entries of the given kinds.
func ofKinds(entries []evidence.Entry, kinds ...string) []evidence.Entry {
	return slices.DeleteFunc(entries, func(e evidence.Entry) bool { return !slices.Contains(kinds, e.Kind) })
}

// dataOf decodes an entry's data.
func dataOf[T any](e evidence.Entry) (v T) {
	check(json.Unmarshal(e.Data, &v))
	return v
}

func (s *site) verify(st *store.Store) string {
	if _, err := st.Verify(s.ctx); err != nil {
		return "Verification fails: " + err.Error()
	}
	return "The log verifies."
}

func signers(signatures []evidence.Signature) string {
	return list(signatures, func(s evidence.Signature) string { return s.Name + " as " + s.Role })
}

// list puts each item in words, and joins them.
func list[T any](items []T, word func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return join(words)
}

func join(words []string) string { return cmp.Or(strings.Join(words, ", "), "none") }

func yesNo(so bool) string {
	if so {
		return "yes"
	}
	return "no"
}

// stops describes the stops in force.
func (b *bench) stops() string {
	return " Stops: " + list(b.state().Stops, func(s service.Stop) string {
		return strings.Replace(s.Scope(), "the session "+b.session.ID, "this session", 1) + ", by " + s.By
	}) + "."
}

func (b *bench) denyMessages(id string) string {
	return " The agent is told: " +
		list(b.sim.Truth(id).Confirmations, func(c simulator.Confirmation) string { return c.DenyMessage })
}

// completeness compares the log with the platform's history of the session.
func (b *bench) completeness() string {
	copies := map[string]int{}
	for _, e := range ofKinds(b.entries(b.session.ID), call.KindEvent) {
		copies[string(e.Body)]++
	}
	var missing, twice int
	for _, event := range b.session.History() {
		if copies[event] == 0 {
			missing++
		} else if copies[event] > 1 {
			twice++
		}
	}
	return fmt.Sprintf(" Events missing from the log: %d. Events in it twice: %d.", missing, twice)
}
