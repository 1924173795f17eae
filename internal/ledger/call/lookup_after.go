package call

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// lookupGrace is how long the lookup after a call is left to the process that took its report.
	lookupGrace = 10 * time.Second
	// maxFailuresAfter ends the tries after about ten minutes. A later lookup would say little of the call.
	maxFailuresAfter = 10
)

// AwaitsLookupAfter reports whether the call may have changed its record, and no lookup has shown that since.
func (c *Call) AwaitsLookupAfter() bool {
	if c.Grant == nil || !c.Grant.LooksAfter {
		return false
	}
	over := c.Report != nil || c.success() != nil || c.Overdue
	neverLeft := c.Report != nil && c.Report.NotSent
	settled := c.After != nil && (c.After.Error == "" || c.After.URL == "" || c.Failures >= maxFailuresAfter)
	return over && !neverLeft && !settled
}

func (c *Call) lookupAfterAt() time.Time {
	switch {
	case c.After != nil:
		return c.retryAfter(c.After)
	case c.Report != nil:
		return c.Report.Time.Add(lookupGrace)
	}
	return c.Grant.Time.Add(lookupGrace)
}

func (l *Ledger) lookedUpAfter(c *Call, k Lookup) {
	k.Stamp = l.now
	c.After = &k
	if k.Error == "" {
		c.Failures = 0
	} else {
		c.Failures++
	}
	entries := []int64{c.Seq, k.Seq}
	switch {
	case len(k.Mismatches) > 0:
		summary := fmt.Sprintf("%s may not have done what was allowed. %s", c.Tool, k.mismatchWords())
		l.raise(finding{CauseMismatch, c.ID, summary, entries}, c)
	case c.Failures == maxFailures, k.URL == "":
		summary := fmt.Sprintf("After the call to %s, its record could not be looked up: %s.", c.Tool, k.Error)
		l.raise(finding{CauseLookup, c.ID + " after", summary, entries}, c)
	}
}

func (k Lookup) mismatchWords() string {
	return fmt.Sprintf("After the call, a lookup showed the record at version %.100s, and %s.", k.Version, strings.Join(k.Mismatches, "; "))
}

// Mismatches says how a record, as it was fetched after the call, differs from what was allowed or from what
// the tool claimed. With exact, every value belongs to the record, so one that changed unasked counts too.
func (c *Call) Mismatches(link Linking, before, after Fetched, exact bool) (found []string) {
	moved := after.Version != before.Version
	succeeded := len(c.Outputs()) > 0
	if !succeeded && !moved {
		return nil
	}
	if !succeeded && c.Report != nil {
		found = append(found, fmt.Sprintf("it has moved from version %.100s although the tool failed", before.Version))
	}
	if c.Effect != nil && c.Effect.Version != "" && c.Effect.Version != after.Version {
		found = append(found, fmt.Sprintf("the tool claimed version %.100s", c.Effect.Version))
	}
	var wrong, unasked []string
	all := map[string]string{}
	maps.Copy(all, before.Values)
	maps.Copy(all, after.Values)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		was, now := before.Values[name], after.Values[name]
		proposed, isProposed := link.Proposed[name]
		isTheVersion := moved && was == before.Version && now == after.Version
		switch {
		case isTheVersion:
			continue
		case isProposed && !holdsValue(now, proposed):
			wrong = append(wrong, name)
		case !isProposed && exact && link.Chosen && now != was:
			unasked = append(unasked, name)
		}
	}
	if len(wrong) > 0 {
		found = append(found, fmt.Sprintf("these values are not the approved ones: %.500s", strings.Join(wrong, ", ")))
	}
	if len(unasked) > 0 {
		found = append(found, fmt.Sprintf("these changed with no approval: %.500s", strings.Join(unasked, ", ")))
	}
	return found
}

// holdsValue reports whether a fetched value is the proposed one. Of an object, a call may propose only some members.
func holdsValue(fetched, proposed string) bool {
	var has, wanted map[string]jsontext.Value
	if json.Unmarshal([]byte(fetched), &has) != nil || json.Unmarshal([]byte(proposed), &wanted) != nil || has == nil || wanted == nil {
		return fetched == proposed
	}
	for name, value := range wanted {
		if !holdsValue(string(has[name]), string(value)) {
			return false
		}
	}
	return true
}
