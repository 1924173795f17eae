package formats_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

// The words of format 1. They are spelled out, so that they stay when the code's own lists change.
const (
	entryKinds = `
		origin start outage policy proposal stop account access notice clock audit pilot-plan pilot-result prices
		checkpoint export key restore retention erasure hold erased kept-call kept-exception reindex
		session thread event catch-up gap lost merge assignment drift verdict escalation owner signature lapse refusal
		decision void withhold link effect lookup claim grant report unreported instruction send reply`
	signedActs = `
		decide_call note_call dispose_exception release_stop change_policy confirm_holder release_hold
		review_audit_trail approve_pilot_plan decide_pilot set_retention erase_sessions`
	signedDecisions = `
		decide_call:allow decide_call:deny note_call:no_issues note_call:issues note_call:receipt
		dispose_exception:accept dispose_exception:correct release_stop:release
		change_policy:adopt change_policy:approve change_policy:reject confirm_holder:confirm release_hold:release
		review_audit_trail:no_issues review_audit_trail:issues approve_pilot_plan:approve approve_pilot_plan:reject
		decide_pilot:go decide_pilot:no_go set_retention:approve set_retention:reject erase_sessions:erase erase_sessions:reject`
	sendOutcomes    = `accepted refused postponed uncertain`
	exceptionCauses = `
		unknown_value outside_confirmation contradiction undeliverable history_gap conflicting_copies server_denial
		missing_tool undeclared_tool ran_unasked drift outcome_unknown lookup_failed`
	callClasses = `
		auto_allowed human_allowed human_denied server_denied missing_tool pending rule_allowed rule_denied system_denied
		outside_allowed outside_denied closed_unanswered unknown ungated no_permission`
)

// wordsInLog reads the log's own table, which no release may change, and goes through no fold.
func wordsInLog(t *testing.T, f fixture) map[string]bool {
	rows, err := storetest.SQL(t, f.unpack(t)).Query(`SELECT kind, data, body FROM entries`)
	must(t, err)
	defer rows.Close()
	found := map[string]bool{}
	for rows.Next() {
		var kind string
		var data, body []byte
		must(t, rows.Scan(&kind, &data, &body))
		if len(data) == 0 { // it was erased
			continue
		}
		found[kind] = true
		var fields, statement map[string]any
		switch kind {
		case "reply":
			must(t, json.Unmarshal(data, &fields))
			found[fields["outcome"].(string)] = true
		case "signature":
			must(t, json.Unmarshal(data, &fields))
			must(t, json.Unmarshal(body, &statement))
			act := statement["act"].(string)
			found[act+":"+statement["decision"].(string)] = true
			found[act+" with "+fields["method"].(string)] = true
		}
	}
	must(t, rows.Err())
	return found
}

func TestTheRichLogHasEveryKindAndAct(t *testing.T) {
	want := strings.Fields(entryKinds + " " + signedDecisions + " " + sendOutcomes)
	for _, act := range strings.Fields(signedActs) {
		want = append(want, act+" with password", act+" with passkey")
	}
	want = append(want, "decide_call with oidc")

	found := wordsInLog(t, rich)
	for _, word := range want {
		if !found[word] {
			t.Errorf("the log has no %s", word)
		}
	}
}

// The tests of the stores hold each release to these facts.
func TestTheRichFactsHaveEveryCauseAndClass(t *testing.T) {
	var endings []string
	for _, cause := range strings.Fields(exceptionCauses) {
		endings = append(endings, "has an open exception of "+cause, "of "+cause+" is closed")
	}
	for _, class := range strings.Fields(callClasses) {
		endings = append(endings, "is "+class)
	}

	recorded := string(rich.read(t, "facts.txt"))
	for _, ending := range endings {
		if !strings.Contains(recorded, " "+ending+"\n") {
			t.Errorf("no fact ends in %q", ending)
		}
	}
}
