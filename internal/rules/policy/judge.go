package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// maxMisses bounds how many allow rules explain why they do not cover a call. A limit that is reached is always told.
const maxMisses = 3

// NoRule begins the Why of a verdict on a call that matches no rule, unless only a limit is in its way.
const NoRule = "No rule covers this call."

// Judge gives the verdict on c. It allows only if an allow rule certainly matches, no stricter rule
// may match, and nothing about the call is in doubt. A panic while judging denies, with the cause.
func (p *Policy) Judge(call Call) (v verdict.Verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			why := "The call could not be judged: " + shorten(fmt.Sprint(cause))
			v = verdict.Verdict{Then: verdict.Deny, Why: why, Doubts: append(slices.Clone(call.Doubts), why)}
		}
	}()
	c := p.parseCall(call)
	hits, misses := p.testRules(c)
	for _, o := range call.Opinions {
		hits = append(hits, p.opinionAsHit(o))
	}
	hits = append(hits, p.testPathsOfShell(c, hits)...)
	hits = append(hits, testCriticality(call.LacksCriticality, hits)...)
	slices.SortStableFunc(hits, strictestFirst) // equals stay in order of name

	record := namedRecord(namers(hits, misses), c)
	if record != nil && record.Lookup != "" {
		// An allow would wait for ever for a lookup that cannot be made. A person can deny the call.
		if _, err := p.System(record.System).Lookup.Query(record.ID); err != nil {
			c.doubts = append(c.doubts, "The record cannot be looked up: "+err.Error()+".")
		}
	}

	v = verdict.Verdict{Then: verdict.Review, Doubts: c.doubts, Record: record}
	for _, h := range hits {
		if h.Unsure {
			v.Doubts = append(v.Doubts, h.doubt())
		}
		if h.onlyDoubts {
			continue
		}
		v.Rules = append(v.Rules, h.Match)
		if slices.Index(tiers, h.Tier) > slices.Index(tiers, v.Tier) {
			v.Tier = h.Tier
		}
	}
	if len(hits) > 0 {
		v.Then = hits[0].Then
	}
	if v.Then == verdict.Allow && len(v.Doubts) > 0 {
		v.Then = verdict.Review
	}
	v.Why = explainVerdict(v.Then, c, hits, misses)
	if v.Then == verdict.Review {
		v.Reviews = p.reviews(hits, len(c.doubts) > 0)
	}
	if v.Then == verdict.Allow {
		v.Debits = c.debits
	}
	return v
}

// testRules tests the rules that are about c's tool, in order of name.
// A rule that cannot tell is a miss if it allows, and otherwise a hit.
func (p *Policy) testRules(c *parsedCall) (hits []hit, misses []miss) {
	for _, r := range p.rulesAbout(c.tool) {
		f, atLimit := r.test(c)
		allows := r.then == verdict.Allow
		switch {
		case f.answer == yes, f.answer == unsure && !allows:
			hits = append(hits, hit{rule: r, Match: r.match(f, c)})
		case atLimit, allows && len(misses) < maxMisses:
			misses = append(misses, miss{r, f, atLimit})
		}
	}
	return hits, misses
}

func strictestFirst(a, b hit) int {
	return slices.Index(strictness, b.Then) - slices.Index(strictness, a.Then)
}

// hit is a rule that takes part in a verdict.
type hit struct {
	rule *rule
	verdict.Match
	onlyDoubts bool // it asks for a person, but is not among the verdict's rules, so no call bypasses it
}

func (h hit) doubt() string {
	return fmt.Sprintf("The rule %q cannot tell whether it applies: %s.", h.Name, h.Because)
}

// miss is an allow rule that is about a call's tool but does not cover the call.
type miss struct {
	rule *rule
	finding
	atLimit bool
}

// namers returns the rules that may name the call's record. A limit that is reached does not spare a call its lookup.
func namers(hits []hit, misses []miss) (rules []*rule) {
	for _, h := range hits {
		if h.rule.record != nil {
			rules = append(rules, h.rule)
		}
	}
	for _, m := range misses {
		if m.atLimit && m.rule.record != nil {
			rules = append(rules, m.rule)
		}
	}
	return rules
}

// explainVerdict writes a verdict's Why. It repeats no sentence.
func explainVerdict(then verdict.Then, c *parsedCall, hits []hit, misses []miss) string {
	var parts []string
	add := func(part string) {
		if !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	// A reserved rule's doubt is left out when another rule denies for certain.
	certainDenial := slices.ContainsFunc(hits, func(h hit) bool { return h.Then == verdict.Deny && !h.Unsure })
	for _, h := range hits {
		if h.Then != then || (h.Unsure && certainDenial) {
			continue
		}
		add(h.Why)
		if h.Unsure {
			add(h.doubt())
		}
	}
	if then != verdict.Review {
		return strings.Join(parts, " ")
	}
	if len(hits) == 0 {
		if !slices.ContainsFunc(misses, func(m miss) bool { return m.atLimit && m.answer == no }) {
			add(NoRule)
		}
		for _, m := range misses {
			add(fmt.Sprintf("The rule %q does not allow it: %s.", m.rule.name, c.explain(m.finding)))
		}
	}
	for _, doubt := range c.doubts {
		add("No rule may allow it.")
		add(doubt)
	}
	return strings.Join(parts, " ")
}

// reviews lists what the call would need under every outcome of the rules that cannot tell,
// so that a malformed call never gets by with fewer approvals than a clear one.
func (p *Policy) reviews(hits []hit, inputInDoubt bool) (reviews []verdict.Requirement) {
	var covered, mayDeny bool
	for _, h := range hits {
		switch h.rule.then {
		case verdict.Allow:
			covered = covered || !inputInDoubt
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
		reviews[i] = reviews[i].Clone()
	}
	return reviews
}
