package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// maxMisses bounds how many allow rules explain why they do not cover a call.
const maxMisses = 3

// Judge gives the verdict on c. It allows only if an allow rule certainly matches, no stricter rule
// may match, and nothing about the call is in doubt. A panic while judging denies, with the cause.
func (p *Policy) Judge(c Call) (v verdict.Verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			why := "The call could not be judged: " + shorten(fmt.Sprint(cause))
			v = verdict.Verdict{Then: verdict.Deny, Why: why, Doubts: append(slices.Clone(c.Doubts), why)}
		}
	}()
	s := p.subject(c)
	var hits []hit
	misses := make([]miss, 0, maxMisses)
	for _, i := range p.index.candidates(c.Tool) {
		r := p.rules[i]
		if !r.names(c.Tool) {
			continue
		}
		switch f := r.test(s); {
		case f.answer == yes, f.answer == unsure && r.then != verdict.Allow:
			hits = append(hits, hit{r, r.match(f, s)})
		case r.then == verdict.Allow && len(misses) < maxMisses:
			misses = append(misses, miss{r, f})
		}
	}
	for _, o := range c.Opinions {
		hits = append(hits, p.hit(o))
	}
	// The rules are in order of name already.
	slices.SortStableFunc(hits, func(a, b hit) int { return slices.Index(thens, b.Then) - slices.Index(thens, a.Then) })

	named := record(hits, s)
	if named != nil && named.Lookup != "" {
		// Otherwise a rule's allow would wait for ever, where a person can deny the call.
		if _, err := p.Lookup(named.System).URL(named.ID); err != nil {
			s.doubts = append(s.doubts, "The record cannot be looked up: "+err.Error()+".")
		}
	}
	v = verdict.Verdict{Then: verdict.Review, Doubts: s.doubts, Record: named}
	for _, h := range hits {
		v.Rules = append(v.Rules, h.Match)
		if slices.Index(tiers, h.Tier) > slices.Index(tiers, v.Tier) {
			v.Tier = h.Tier
		}
		if h.Unsure {
			v.Doubts = append(v.Doubts, h.doubt())
		}
	}
	if len(hits) > 0 && (hits[0].Then != verdict.Allow || len(v.Doubts) == 0) {
		v.Then = hits[0].Then
	}
	v.Why = why(v.Then, hits, s, misses)
	if v.Then == verdict.Review {
		v.Reviews = p.reviews(hits, len(s.doubts) > 0)
	}
	return v
}

// hit is a rule that takes part in a verdict.
type hit struct {
	rule *rule
	verdict.Match
}

func (h hit) doubt() string {
	return fmt.Sprintf("The rule %q cannot tell whether it applies: %s.", h.Name, h.Because)
}

// miss is an allow rule that is about a call's tool but does not cover the call.
type miss struct {
	rule *rule
	finding
}

func why(then verdict.Then, hits []hit, s *subject, misses []miss) string {
	var parts []string
	add := func(part string) {
		if !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	// A reserved rule's doubt is left out when another rule denies for certain.
	certain := slices.ContainsFunc(hits, func(h hit) bool { return h.Then == verdict.Deny && !h.Unsure })
	for _, h := range hits {
		if h.Then != then || h.Unsure && certain {
			continue
		}
		if add(h.Why); h.Unsure {
			add(h.doubt())
		}
	}
	if then != verdict.Review {
		return strings.Join(parts, " ")
	}
	if len(hits) == 0 {
		add("No rule covers this call.")
		for _, m := range misses {
			add(fmt.Sprintf("The rule %q does not allow it: %s.", m.rule.name, s.words(m.finding)))
		}
	}
	for _, doubt := range s.doubts {
		add("No rule may allow it.")
		add(doubt)
	}
	return strings.Join(parts, " ")
}

// reviews lists what the call would need under every outcome of the rules that cannot tell,
// so that a malformed call never gets by with fewer approvals than a clear one.
func (p *Policy) reviews(hits []hit, doubted bool) (reviews []verdict.Requirement) {
	var covered, mayDeny bool
	for _, h := range hits {
		switch h.rule.then {
		case verdict.Allow:
			covered = covered || !doubted
		case verdict.Review:
			covered = covered || !h.Unsure
			reviews = append(reviews, h.rule.review)
		default:
			mayDeny = true
		}
	}
	if !covered || mayDeny {
		reviews = append(reviews, p.unmatched)
	}
	for i := range reviews {
		reviews[i].Approvers = slices.Clone(reviews[i].Approvers)
	}
	return reviews
}
