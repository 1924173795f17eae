// Package verdict holds what a policy says of a call, apart from the engine that works it out.
// The log stores verdicts, so whatever reads a log needs this package and no rule engine.
package verdict

import (
	"slices"
)

// Then is what happens to a call. The zero value never allows.
type Then string

// What can happen to a call, from the loosest to the strictest.
const (
	Allow  Then = "allow"
	Review Then = "review"
	Deny   Then = "deny"
)

// Ungoverned stands for the verdict where a session is in no workflow. Judge never gives it.
const Ungoverned Then = "ungoverned"

// Tier says how much is at stake in a call.
type Tier string

// The tiers, from the lowest to the highest.
const (
	Read       Tier = "read"
	Draft      Tier = "draft"
	Controlled Tier = "controlled"
	Reserved   Tier = "reserved"
)

// Verdict is a policy's answer to a call. It survives a round trip through JSON.
type Verdict struct {
	Then    Then          `json:"then,omitzero"`
	Tier    Tier          `json:"tier,omitzero"`    // the highest among Rules; empty if no rule matched
	Why     string        `json:"why,omitzero"`     // what a denied agent is told, or why a person must decide
	Rules   []Match       `json:"rules,omitzero"`   // every matching rule, strictest first, then by name
	Doubts  []string      `json:"doubts,omitzero"`  // sentences from the caller, the input and unsure rules; any one stops an allow
	Reviews []Requirement `json:"reviews,omitzero"` // all must be satisfied; non-empty exactly when Then is Review
	Record  *Record       `json:"record,omitzero"`  // nil unless a matching rule names one
	Debits  []Debit       `json:"debits,omitzero"`  // one for each matching rule with a limit; empty unless Then is Allow
}

// ForUngoverned is what to show in place of a verdict for a call whose session is in no workflow.
func ForUngoverned() Verdict {
	return Verdict{Then: Ungoverned, Why: "The session is in none of the policy's workflows."}
}

// HeldByDoubt reports whether every matching rule allows the call, and a doubt sends it to people all the same.
func (v Verdict) HeldByDoubt() bool {
	return v.Then == Review && len(v.Rules) > 0 && v.Rules[0].Then == Allow
}

// RuleNames returns the names of v.Rules, in their order.
func (v Verdict) RuleNames() (names []string) {
	for _, m := range v.Rules {
		names = append(names, m.Name)
	}
	return names
}

// Approvers returns, in the order of Sort, people who satisfy all of v.Reviews. One signature serves
// every review that asks for its role.
func (v Verdict) Approvers() []Approver {
	var reviews [][]Approver
	for _, r := range v.Reviews {
		reviews = append(reviews, r.Approvers)
	}
	approvers := Combine(reviews...)
	Sort(approvers)
	return approvers
}

// SameQuorum reports whether two verdicts ask for the same people, however their reviews divide them.
func (v Verdict) SameQuorum(other Verdict) bool {
	approvers := v.Approvers()
	// Entries that share a role take one person if they are in two reviews, and two if they are in one.
	differs := func(role string) bool { return v.mostPlaces(role) != other.mostPlaces(role) }
	dividedOtherwise := func(a Approver) bool { return slices.ContainsFunc(a.AnyOf, differs) }
	return slices.EqualFunc(approvers, other.Approvers(), Approver.Equal) && !slices.ContainsFunc(approvers, dividedOtherwise)
}

// mostPlaces is the largest number of places that accept role in any one review.
func (v Verdict) mostPlaces(role string) (most int) {
	for _, r := range v.Reviews {
		accepting := slices.DeleteFunc(slices.Clone(r.Approvers), func(a Approver) bool { return !a.Accepts(role) })
		most = max(most, Places(accepting))
	}
	return most
}

// Match is a rule that applies to a call, or that may apply and is too strict to ignore.
type Match struct {
	Name    string `json:"name,omitzero"`
	Tier    Tier   `json:"tier,omitzero"`
	Then    Then   `json:"then,omitzero"` // for this call: Review for an unsure deny rule that is not reserved
	Why     string `json:"why,omitzero"`
	Because string `json:"because,omitzero"` // what in the call matched, or why the rule could not tell
	Unsure  bool   `json:"unsure,omitzero"`  // the rule could not tell
}

// IsHighStakes reports whether the rule is a controlled or a reserved one, and certainly matches.
func (m Match) IsHighStakes() bool { return !m.Unsure && (m.Tier == Controlled || m.Tier == Reserved) }

// Objection returns the rule that a call goes around if it runs with no allow. That is a controlled or
// reserved rule that certainly matches, or else the strictest that reviews or denies. It is false if there is none.
func (v Verdict) Objection() (Match, bool) {
	if i := slices.IndexFunc(v.Rules, Match.IsHighStakes); i >= 0 {
		return v.Rules[i], true
	}
	if len(v.Rules) == 0 || v.Rules[0].Then == Allow {
		return Match{}, false
	}
	return v.Rules[0], true
}

// Record names the record that a call touches. A field is empty if the call does not show it.
type Record struct {
	Rule    string `json:"rule,omitzero"` // the one that names it
	System  string `json:"system,omitzero"`
	ID      string `json:"id,omitzero"`
	Version string `json:"version,omitzero"` // the one that the agent expects
	Lookup  string `json:"lookup,omitzero"`  // the URL template by which an allow must be checked; empty for none

	ForCondition bool `json:"for_condition,omitzero"` // a condition reads it, so the verdict is to wait for a lookup
}

// Is reports whether two records are the same one, looked up in the same way.
func (r Record) Is(other Record) bool {
	return r.System == other.System && r.ID == other.ID && r.Lookup == other.Lookup
}
