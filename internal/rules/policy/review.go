package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

const maxApprovers = 20

var (
	oneReviewer = []verdict.Approver{{Role: "reviewer", Count: 1}}
	roleName    = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	// Those who run the system, check it or carry out its calls do not also approve them.
	neverApprove = []string{"admin", "auditor", "executor"}
)

// ruleReview reads the review block of the rule at n. Unlike the unmatched review, it has no deadline by default.
func (l *loader) ruleReview(r *rule, n, block node) {
	r.review = l.review(block, verdict.Requirement{Rule: r.name, Approvers: oneReviewer})
	hasDeadline := r.review.Overdue > 0 || r.review.Expire > 0
	if r.then == verdict.Review && !hasDeadline {
		l.warnf(n, "the rule %q has no deadline, so its calls can wait for ever; give its review escalate or expire", r.name)
	}
}

// review reads a review block over the defaults in r.
func (l *loader) review(n node, r verdict.Requirement) verdict.Requirement {
	f := l.Fields(n, nil, "approvers", "escalate", "expire", "reasons")
	l.offerReasons(r.Rule, f["reasons"])
	if f["approvers"].Present() {
		r.Approvers = l.approvers(f["approvers"])
	}
	escalate := l.Fields(f["escalate"], []string{"after"}, "to")
	after := l.duration(escalate["after"])
	r.Overdue = cmp.Or(after, r.Overdue)
	r.EscalateTo = l.role(escalate["to"])
	r.Expire = l.duration(f["expire"])
	if r.Expire > 0 && after >= r.Expire {
		l.warnf(f["expire"], "the review expires before it can escalate")
	}
	return r
}

func (l *loader) approvers(n node) (approvers []verdict.Approver) {
	items := l.List(n)
	if len(items) > maxApprovers {
		l.Failf(n, "a review can name at most %d roles", maxApprovers)
		return nil
	}
	for _, item := range items {
		a := ReadApprover(&l.Reader, item)
		if slices.ContainsFunc(approvers, a.SameRoles) {
			l.Failf(item, "the role %q is listed twice; use count to ask for several people", a.Who())
		}
		approvers = append(approvers, a)
	}
	return approvers
}

// ReadApprover reads one entry of a list of approvers, in a policy or in its cases.
func ReadApprover(r *yamltree.Reader, n yamltree.Node) verdict.Approver {
	f := r.Fields(n, nil, "role", "any_of", "count")
	var roles []string
	switch {
	case f["role"].Present() && f["any_of"].Present():
		r.Failf(n, "an approver has either role or any_of; put all the roles that will do in any_of")
	case f["role"].Present():
		roles = []string{readRole(r, f["role"])}
	case f["any_of"].Present():
		roles = readAnyOf(r, f["any_of"])
	default:
		r.Failf(n, "an approver needs a role, or any_of with a list of roles")
	}
	count, err := strconv.Atoi(cmp.Or(r.Text(f["count"]), "1"))
	if err != nil || count < 1 || count > maxApprovers {
		r.Failf(f["count"], "count must be a whole number from 1 to %d", maxApprovers)
	}
	return verdict.AnyOf(count, roles...)
}

func readAnyOf(r *yamltree.Reader, n node) (roles []string) {
	items := r.List(n)
	if len(items) > maxApprovers {
		r.Failf(n, "any_of can name at most %d roles", maxApprovers)
		return nil
	}
	for _, item := range items {
		role := readRole(r, item)
		if slices.Contains(roles, role) {
			r.Failf(item, "the role %q is listed twice; use count to ask for several people", role)
		}
		roles = append(roles, role)
	}
	return roles
}

func (l *loader) role(n node) string { return readRole(&l.Reader, n) }

func readRole(r *yamltree.Reader, n node) string {
	role := r.Text(n)
	switch {
	case strings.Contains(role, " or "):
		r.Failf(n, "%q is not one role; among approvers, write a choice as any_of: [qa, qa-deputy]", role)
	case role != "" && !roleName.MatchString(role):
		r.Failf(n, "the role %q must be lower-case words joined by hyphens, such as process-owner", role)
	case slices.Contains(neverApprove, role):
		r.Failf(n, "the role %q cannot approve calls; name one such as reviewer or qa", role)
	}
	return role
}

// duration reads a positive length of time. It returns 0 if n is absent.
func (l *loader) duration(n node) time.Duration {
	text := l.Text(n)
	if text == "" {
		return 0
	}
	var length period.Length
	if length.UnmarshalText([]byte(text)) != nil || length <= 0 {
		l.Failf(n, "%s must be a length of time above zero, such as 30m, 4h or 2d, not %q", n.Key, text)
	}
	return time.Duration(length)
}
