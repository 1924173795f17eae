package verdict

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// Requirement is one review that a call needs.
type Requirement struct {
	Rule       string        // empty for the policy's unmatched review
	Approvers  []Approver    // never empty; all are needed
	Overdue    time.Duration // 0 means never
	EscalateTo string        // the role to turn to once overdue; empty for none
	Expire     time.Duration // 0 means never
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

// Roles lists the roles that the review asks for, and the one that it escalates to.
func (r Requirement) Roles() (roles []string) {
	for _, a := range r.Approvers {
		roles = append(roles, a.Roles()...)
	}
	if r.EscalateTo != "" {
		roles = append(roles, r.EscalateTo)
	}
	return roles
}

// AsksFor reports whether one of the review's approvers can be in role.
func (r Requirement) AsksFor(role string) bool {
	return slices.ContainsFunc(r.Approvers, func(a Approver) bool { return a.Accepts(role) })
}

// Clone returns a copy that shares nothing with r.
func (r Requirement) Clone() Requirement {
	r.Approvers = slices.Clone(r.Approvers)
	for i, a := range r.Approvers {
		r.Approvers[i].AnyOf = slices.Clone(a.AnyOf)
	}
	return r
}
