package policy

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// Call is an attempted tool call, with all that a rule may know about it.
type Call struct {
	Tool       agentconfig.Tool
	Input      []byte // raw JSON as received; may be empty or malformed
	Evaluation []byte // the platform's own judgement as raw JSON; empty if it gave none
	Session    Session
	Agent      Agent
	Earlier    Earlier   // nil if unknown, and then a rule that looks back cannot tell
	Opinions   []Opinion // of the rules written in Go
	Doubts     []string  // the caller's reasons why no rule may allow, as sentences; a deny rule still denies
}

// Session is the session that a call belongs to.
type Session struct {
	ID          string
	Title       string
	Workflow    string // what Policy.Workflow returned when the session was first governed
	Environment string
	Metadata    map[string]string
}

// Agent is the agent that a session runs.
type Agent struct {
	ID      string
	Name    string
	Model   string
	Version int
}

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

var (
	thens = []Then{Allow, Review, Deny}
	tiers = []Tier{Read, Draft, Controlled, Reserved}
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
}

// Outside is what to show in place of a verdict for a call whose session is in no workflow.
func Outside() Verdict {
	return Verdict{Then: Ungoverned, Why: "The session is in none of the policy's workflows."}
}

// RuleNames returns the names of v.Rules, in their order.
func (v Verdict) RuleNames() (names []string) {
	for _, m := range v.Rules {
		names = append(names, m.Name)
	}
	return names
}

// Approvers returns, by role, the people who satisfy all of v.Reviews. One signature serves every
// review that asks for its role.
func (v Verdict) Approvers() (approvers []Approver) {
	for _, r := range v.Reviews {
		approvers = append(approvers, r.Approvers...)
	}
	slices.SortFunc(approvers, func(a, b Approver) int { return cmp.Or(cmp.Compare(a.Role, b.Role), b.Count-a.Count) })
	return slices.CompactFunc(approvers, func(a, b Approver) bool { return a.Role == b.Role })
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

// Grave reports whether the rule is a controlled or a reserved one, and certainly matches.
func (m Match) Grave() bool { return !m.Unsure && (m.Tier == Controlled || m.Tier == Reserved) }

// Objection returns the rule that a call goes around if it runs with no allow: a grave one, or else
// the strictest that reviews or denies. It is false if there is none.
func (v Verdict) Objection() (Match, bool) {
	if i := slices.IndexFunc(v.Rules, Match.Grave); i >= 0 {
		return v.Rules[i], true
	}
	if len(v.Rules) == 0 || v.Rules[0].Then == Allow {
		return Match{}, false
	}
	return v.Rules[0], true
}

// Requirement is one review that a call needs.
type Requirement struct {
	Rule       string        // empty for the policy's unmatched review
	Approvers  []Approver    // never empty; all are needed
	Overdue    time.Duration // 0 means never
	EscalateTo string        // the role to turn to once overdue; empty for none
	Expire     time.Duration // 0 means never
}

// Approver asks for Count people who hold Role.
type Approver struct {
	Role  string `json:"role,omitzero"`
	Count int    `json:"count,omitzero"`
}

// storedRequirement exists because the JSON library has no default spelling for a time.Duration.
type storedRequirement struct {
	Rule       string     `json:"rule,omitzero"`
	Approvers  []Approver `json:"approvers,omitzero"`
	Overdue    string     `json:"overdue,omitzero"`
	EscalateTo string     `json:"escalate_to,omitzero"`
	Expire     string     `json:"expire,omitzero"`
}

// MarshalJSON spells durations as strings, such as "1h0m0s".
func (r Requirement) MarshalJSON() ([]byte, error) {
	spell := func(d time.Duration) string {
		if d == 0 {
			return ""
		}
		return d.String()
	}
	return json.Marshal(storedRequirement{r.Rule, r.Approvers, spell(r.Overdue), r.EscalateTo, spell(r.Expire)})
}

// UnmarshalJSON reverses MarshalJSON.
func (r *Requirement) UnmarshalJSON(data []byte) error {
	var s storedRequirement
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	overdue, errOverdue := time.ParseDuration(cmp.Or(s.Overdue, "0"))
	expire, errExpire := time.ParseDuration(cmp.Or(s.Expire, "0"))
	*r = Requirement{s.Rule, s.Approvers, overdue, s.EscalateTo, expire}
	return errors.Join(errOverdue, errExpire)
}
