package verdict

import (
	"fmt"
	"slices"
	"strings"
)

// Approver asks for Count people who hold Role, or who each hold one of AnyOf. Each of them fills one place.
type Approver struct {
	Role  string   `json:"role,omitzero"`   // empty exactly if AnyOf is not
	AnyOf []string `json:"any_of,omitzero"` // two or more different roles, in the policy's order
	Count int      `json:"count,omitzero"`
}

// AnyOf asks for count people who each hold one of the roles, which must all differ.
func AnyOf(count int, roles ...string) Approver {
	if len(roles) == 1 {
		return Approver{Role: roles[0], Count: count}
	}
	return Approver{AnyOf: roles, Count: count}
}

// Roles returns a new list of the roles that will do.
func (a Approver) Roles() []string {
	if len(a.AnyOf) == 0 {
		return []string{a.Role}
	}
	return slices.Clone(a.AnyOf)
}

// Accepts reports whether a signature in role will do.
func (a Approver) Accepts(role string) bool {
	return role != "" && (role == a.Role || slices.Contains(a.AnyOf, role))
}

// AcceptsAny reports whether a signature in one of the roles will do.
func (a Approver) AcceptsAny(roles []string) bool { return slices.ContainsFunc(roles, a.Accepts) }

// acceptsAll reports whether everyone who will do for other will do for a.
func (a Approver) acceptsAll(other Approver) bool {
	return !slices.ContainsFunc(other.Roles(), func(role string) bool { return !a.Accepts(role) })
}

// SameRoles reports whether a and other accept the same roles, in whatever order they name them.
func (a Approver) SameRoles(other Approver) bool { return a.acceptsAll(other) && other.acceptsAll(a) }

// Equal reports whether a and other ask for the same signatures.
func (a Approver) Equal(other Approver) bool { return a.Count == other.Count && a.SameRoles(other) }

// Who names the roles, as in "qa or qa-deputy".
func (a Approver) Who() string { return strings.Join(a.Roles(), " or ") }

// Term is Who as one term of a longer phrase, as in "qa" and "(qa or qa-deputy)".
func (a Approver) Term() string {
	if len(a.AnyOf) == 0 {
		return a.Role
	}
	return "(" + a.Who() + ")"
}

// Describe puts approvers in words, as in "2 × reviewer and 1 × (qa or qa-deputy)".
func Describe(approvers []Approver) string {
	var parts []string
	for _, a := range approvers {
		parts = append(parts, fmt.Sprintf("%d × %s", a.Count, a.Term()))
	}
	return strings.Join(parts, " and ")
}

// Places counts the people that the approvers ask for.
func Places(approvers []Approver) (n int) {
	for _, a := range approvers {
		n += a.Count
	}
	return n
}

// Tally returns a new list in which entries with the same roles are added up, where the first of them stood.
func Tally(approvers []Approver) (sums []Approver) {
	for _, a := range approvers {
		if i := slices.IndexFunc(sums, a.SameRoles); i >= 0 {
			sums[i].Count += a.Count
		} else {
			sums = append(sums, a)
		}
	}
	return sums
}

// Sort puts approvers in an order that does not depend on how a policy wrote them.
func Sort(approvers []Approver) {
	sorted := func(a Approver) []string { return slices.Sorted(slices.Values(a.Roles())) }
	slices.SortFunc(approvers, func(a, b Approver) int { return slices.Compare(sorted(a), sorted(b)) })
}
