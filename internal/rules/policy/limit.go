package policy

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// limit bounds what an allow rule allows in a rolling time, over all sessions.
type limit struct {
	per     time.Duration
	perText string
	max     verdict.Amount
	node    node
	sum, by *expr.Expr // nil to count calls, and to count all together
}

// Counting is what a limit needs to know, beside the call itself.
type Counting struct {
	Counters verdict.Counters // nil if unknown, and then a rule with a limit cannot tell
	At       time.Time
	Debited  []verdict.Debit // to this call, by earlier verdicts
}

var decimal = regexp.MustCompile(`^(0|[1-9]\d{0,29})(\.\d{1,18})?$`)

// ParseAmount reads a number such as 1000 or 0.5.
func ParseAmount(text string) (verdict.Amount, error) {
	if !decimal.MatchString(text) {
		return "", fmt.Errorf("must be a number such as 1000 or 0.5, with no sign, unit or separator, not %q", shorten(text))
	}
	return verdict.Amount(text), nil
}

func (l *loader) limit(r *rule, n node) {
	if !n.Present() {
		return
	}
	if r.then != verdict.Allow {
		l.Failf(n, "limit has no effect on a rule that says then: %s; put it on the rule that allows", r.then)
	}
	f := l.Fields(n, []string{"per", "max"}, "sum", "by")
	most, err := ParseAmount(l.Text(f["max"]))
	if err != nil {
		l.Failf(f["max"], "max %v", err)
	}
	r.limit = &limit{
		node: n, per: l.duration(f["per"]), perText: l.Text(f["per"]), max: most,
		sum: l.expression(f["sum"], expr.OfCall.Number), by: l.expression(f["by"], expr.OfCall.Value),
	}
}

// warnOfIdleLimits warns of a limit past which another rule would still allow the call.
func (l *loader) warnOfIdleLimits() {
	for _, r := range l.policy.rules {
		if r.limit == nil {
			continue
		}
		takesOver := func(other *rule) bool {
			isBroad := other.when == nil && other.matcher == nil && other.workflows == nil
			namesOne := slices.ContainsFunc(r.tools, func(p Pattern) bool { return other.names(agentconfig.Tool(p)) })
			return other != r && other.then == verdict.Allow && isBroad && namesOne
		}
		if i := slices.IndexFunc(l.policy.rules, takesOver); i >= 0 {
			l.warnf(r.limit.node, "past this limit, the rule %q can still allow the call", l.policy.rules[i].name)
		}
	}
}

// HasLimit reports whether any rule about t has a limit. If none has, Judge does not use Call.Counting.
func (p *Policy) HasLimit(t agentconfig.Tool) bool {
	return slices.ContainsFunc(p.rulesAbout(t), func(r *rule) bool { return r.limit != nil })
}

// fits says whether the call is within r's limit. If it is, its debit is added to c.
func (r *rule) fits(c *parsedCall) finding {
	if c.counting.Counters == nil {
		return finding{answer: unsure, phrase: "what has been used of its limit is not known"}
	}
	debit, key, doubt := r.newDebit(c)
	if doubt != nil {
		return *doubt
	}
	made := slices.IndexFunc(c.counting.Debited, func(made verdict.Debit) bool { return made.Counter == debit.Counter })
	switch {
	case made < 0:
		debit = c.counting.add(debit, r.limit.per)
	case c.counting.Debited[made].Amount == debit.Amount:
		debit = c.counting.Debited[made]
	default:
		return finding{answer: unsure, phrase: "its limit has already counted the call, with another amount"}
	}
	f := finding{answer: yes, phrase: "the call would bring it to " + string(debit.Used) + ", within its " + r.limit.String()}
	if debit.Used.Exceeds(r.limit.max) {
		f = finding{answer: no, phrase: "the call would bring it to " + string(debit.Used) + ", over its " + r.limit.String()}
	} else {
		c.debits = append(c.debits, debit)
	}
	if key != "" {
		f.phrase, f.quote = f.phrase+" for", key
	}
	return f
}

// newDebit reads the call's amount and key.
func (r *rule) newDebit(c *parsedCall) (debit verdict.Debit, key string, doubt *finding) {
	debit.Amount = "1"
	if r.limit.sum != nil {
		amount, err := r.limit.sum.Amount(&c.vars)
		if err != nil {
			return debit, "", &finding{unsure, "the amount for its limit, " + r.limit.sum.Source + ", fails with", err.Error()}
		}
		debit.Amount = verdict.AmountOf(amount)
	}
	// Another spelling of a name must not begin another count.
	key = strings.ToLower(strings.Join(strings.Fields(identifier(r.limit.by, &c.vars)), " "))
	if r.limit.by != nil && key == "" {
		return debit, "", &finding{answer: unsure, phrase: "its limit is by " + r.limit.by.Source + ", which the call does not show"}
	}
	digest := sha256.Sum256([]byte(r.name + "\n" + key))
	debit.Counter = fmt.Sprintf("%x", digest[:16])
	return debit, key, nil
}

// add fills in a new debit from those before it.
func (c Counting) add(debit verdict.Debit, per time.Duration) verdict.Debit {
	debit.At, debit.Used, debit.Total = c.At.Truncate(time.Microsecond), debit.Amount, debit.Amount
	first, latest := c.Counters.Ends(debit.Counter, c.At.Add(-per))
	if latest != nil {
		debit.Total = latest.Total.Plus(debit.Amount)
		debit.At = clock.Later(debit.At, latest.At.Add(time.Microsecond)) // the clock can stand still, or step back
	}
	if first != nil {
		debit.Used = debit.Total.Minus(first.Total).Plus(first.Amount)
	}
	return debit
}

func (l *limit) String() string {
	unit := "calls"
	switch {
	case l.sum != nil:
		unit = "in " + l.sum.Source
	case l.max == "1":
		unit = "call"
	}
	return fmt.Sprintf("limit of %s %s per %s", l.max, unit, l.perText)
}

// Debits is a verdict.Counters in memory, for calls that are judged in order of time. It has each counter's debits.
type Debits map[string][]verdict.Debit

// Add notes the debits of a verdict.
func (t Debits) Add(v verdict.Verdict) {
	for _, debit := range v.Debits {
		t[debit.Counter] = append(t[debit.Counter], debit)
	}
}

// Ends implements verdict.Counters.
func (t Debits) Ends(counter string, after time.Time) (first, latest *verdict.Debit) {
	all := t[counter]
	if len(all) == 0 {
		return nil, nil
	}
	if i := sort.Search(len(all), func(i int) bool { return all[i].At.After(after) }); i < len(all) {
		first = &all[i]
	}
	return first, &all[len(all)-1]
}
