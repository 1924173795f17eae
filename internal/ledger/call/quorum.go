package call

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Needed lists approvals that would complete the call's reviews. It is empty if, and only if, they are
// complete. A signature counts in every review that asks for its role, and fills one place in each.
func (r *Review) Needed() []verdict.Approver {
	var vacant [][]verdict.Approver
	for _, q := range r.requirements() {
		vacant = append(vacant, r.vacant(q))
	}
	return verdict.Combine(vacant...)
}

// vacant lists the places that q still has.
func (r *Review) vacant(q verdict.Requirement) []verdict.Approver {
	vacant := verdict.Vacant(q.Approvers, r.signers(q))
	if verdict.Places(vacant) != 1 {
		return vacant
	}
	// Where entries overlap, the last signature can also be in a role that lets an earlier signer move over.
	roles := vacant[0].Roles()
	for _, role := range q.Roles() {
		if !slices.Contains(roles, role) && r.lacks(q, role) {
			roles = append(roles, role)
		}
	}
	return []verdict.Approver{verdict.AnyOf(1, roles...)}
}

// signers gives the role in which each signature counts in q. A stand-in counts only where q escalates to them.
func (r *Review) signers(q verdict.Requirement) (signers [][]string) {
	for _, s := range r.Signatures {
		switch {
		case s.For == "":
			signers = append(signers, []string{s.Role})
		case s.Role == q.EscalateTo:
			signers = append(signers, []string{s.For})
		}
	}
	return signers
}

// lacks reports whether one more signature in role would bring q nearer to complete.
func (r *Review) lacks(q verdict.Requirement, role string) bool {
	if !q.AsksFor(role) {
		return false
	}
	signers := r.signers(q)
	before := verdict.Vacant(q.Approvers, signers)
	after := verdict.Vacant(q.Approvers, append(signers, []string{role}))
	return verdict.Places(after) < verdict.Places(before)
}

// Awaits reports whether one more signature in role would bring one of the reviews nearer to complete.
func (r *Review) Awaits(role string) bool {
	return slices.ContainsFunc(r.requirements(), func(q verdict.Requirement) bool { return r.lacks(q, role) })
}

// SignsFor returns the needed role that a holder of role would sign for at the given time: their
// own, or one that every requirement lacking it has escalated to them.
func (r *Review) SignsFor(role string, now time.Time) (string, bool) {
	if r.Awaits(role) {
		return role, true
	}
	for _, need := range r.Needed() {
		for _, absent := range need.Roles() {
			insists := func(q verdict.Requirement) bool { return !r.escalatedTo(q, role, now) && r.lacks(q, absent) }
			if !slices.ContainsFunc(r.requirements(), insists) {
				return absent, true
			}
		}
	}
	return "", false
}

// Useful returns those of a person's roles in which they can give a needed signature. The first is
// the one that fits the most entries, since it leaves the most ways to complete the reviews.
func (r *Review) Useful(roles []string, now time.Time) (useful []string) {
	var entries []verdict.Approver
	for _, q := range r.requirements() {
		entries = verdict.Tally(append(entries, q.Approvers...))
	}
	fits := map[string]int{}
	for _, role := range roles {
		signsFor, needed := r.SignsFor(role, now)
		if !needed {
			continue
		}
		useful = append(useful, role)
		for _, a := range entries {
			if a.Accepts(signsFor) {
				fits[role]++
			}
		}
	}
	slices.SortStableFunc(useful, func(a, b string) int { return fits[b] - fits[a] })
	return useful
}

func (r *Review) escalatedTo(q verdict.Requirement, role string, now time.Time) bool {
	return q.EscalateTo == role && !now.Before(r.Queued.Add(q.Overdue))
}

// Concerns reports whether one of the requirements asks for role, or has escalated to it.
func (r *Review) Concerns(role string, now time.Time) bool {
	return slices.ContainsFunc(r.requirements(), func(q verdict.Requirement) bool { return q.AsksFor(role) || r.escalatedTo(q, role, now) })
}
