package call

import (
	"fmt"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// FreshFor is how long after it began a lookup can clear an allow.
const FreshFor = 10 * time.Second

// maxFailures is how many lookups fail in a row before people are told. We go on trying.
const maxFailures = 5

// Lookup is one request for a call's record, and what came of it.
type Lookup struct {
	Stamp
	URL      string    `json:"url,omitzero"`  // empty if none could be made, and then it is not tried again
	Tool     string    `json:"tool,omitzero"` // the MCP tool that was called there; empty for a GET
	Began    time.Time `json:"began"`
	Link     int64     `json:"link_entry"`              // as it stood then
	Decision int64     `json:"decision_entry,omitzero"` // likewise; 0 if there was none
	Version  string    `json:"version,omitzero"`        // empty exactly if it failed
	Error    string    `json:"error,omitzero"`

	After      bool     `json:"after_call,omitzero"` // it follows a granted call, and shows what that did
	Mismatches []string `json:"mismatches,omitzero"` // as clauses; see the function
}

// Fetched is the data of a lookup's entry. One that follows the call, or shows another version than
// it has seen, has the values, and the answer as its body. The fold keeps only the Lookup.
type Fetched struct {
	Lookup
	Values map[string]string `json:"values,omitzero"`
}

// SeenVersion is the version that reviewers are shown, and that a decision rests on. It is empty
// until a lookup has succeeded.
func (k *RecordCheck) SeenVersion() string {
	if k.Seen == nil {
		return ""
	}
	return k.Seen.Version
}

// WhyUnverified says why the call's record stands in the way of an approval. It is empty if it does not.
func (k *RecordCheck) WhyUnverified() string {
	switch {
	case !k.NeedsLookup():
		return ""
	case k.Lookup == nil:
		return "The record has yet to be looked up."
	case k.Lookup.Error != "":
		return "The record could not be looked up: " + k.Lookup.Error + "."
	case k.Link.Version != "" && k.Link.Version != k.Lookup.Version:
		return fmt.Sprintf("The record is at version %.100s, and the agent expects version %.100s.", k.Lookup.Version, k.Link.Version)
	}
	return ""
}

// Cleared reports whether the call's allow may leave now, as far as its record goes. That takes a
// fresh lookup that found nothing amiss, and that began after the decision, after the last attempt
// to send it, and no earlier than since.
func (c *Call) Cleared(since, now time.Time) bool {
	if !c.NeedsLookup() {
		return true
	}
	if !c.lookedUpSinceDecided() {
		return false
	}
	// A time that lies ahead is from before the clock stepped back. It makes no lookup fresh, and holds up none.
	spent := slices.ContainsFunc(c.Attempts, func(a Attempt) bool {
		return a.Seq > c.Lookup.Seq || (a.Time.After(c.Lookup.Began) && !a.Time.After(now))
	})
	tooEarly := c.Lookup.Began.Before(since) && !since.After(now)
	age := now.Sub(c.Lookup.Began)
	fresh := age >= 0 && age < FreshFor
	return fresh && !spent && !tooEarly
}

// lookedUpSinceDecided is the part of Cleared that needs no clock, and that the fold insists on.
func (c *Call) lookedUpSinceDecided() bool {
	if !c.NeedsLookup() {
		return true
	}
	return c.WhyUnverified() == "" && !c.Stale && c.Decision != nil && c.Lookup.Decision == c.Decision.Seq
}

// VerdictAwaitsLookup reports whether a rule's condition reads the call's record, which has yet to be looked up.
func (c *Call) VerdictAwaitsLookup() bool {
	return c.NeedsLookup() && c.Link.ForCondition && c.Lookup == nil && c.Decision == nil && c.Decidable()
}

// AwaitsLookups reports whether a lookup could change what becomes of the call.
func (c *Call) AwaitsLookups() bool {
	givenUp := c.Withheld != "" || (c.Answerable() && c.Abandoned())
	switch {
	case !c.NeedsLookup() || !c.Decidable() || givenUp:
		return false
	case c.Decision != nil:
		return c.Allowed()
	case c.VerdictAwaitsLookup():
		return true
	}
	return c.Waiting() && c.Verdict.Then == verdict.Review && !c.Verdict.Observing
}

// LookupAt is when the record is next due to be looked up, unless a signature, a send or a claim
// calls for that sooner. It is zero for never.
func (c *Call) LookupAt() time.Time {
	hasNoURL := c.Lookup != nil && c.Lookup.URL == ""
	switch {
	case c.AwaitsLookupAfter():
		return c.lookupAfterAt()
	case !c.AwaitsLookups() || hasNoURL:
		return time.Time{}
	case c.Failures > 0:
		return c.retryAfter(c.Lookup)
	case c.Decision != nil:
		return time.Time{}
	case c.Lookup == nil:
		return c.Link.Time
	}
	// Ever more rarely, so that a long wait does not fill the log.
	waited := c.Lookup.Time.Sub(c.Link.Time)
	return c.Lookup.Time.Add(min(max(waited, 30*time.Second), 6*time.Hour))
}

// retryAfter is when to try again after the latest of the failures.
func (k *RecordCheck) retryAfter(failed *Lookup) time.Time {
	return failed.Time.Add(min(time.Second<<min(k.Failures-1, 10), 5*time.Minute))
}

func (l *Ledger) lookedUp(c *Call, k Lookup) {
	if k.After {
		l.lookedUpAfter(c, k)
		return
	}
	if !c.AwaitsLookups() || k.Link != c.Link.Seq {
		return // it came too late, and may show the call's own work
	}
	k.Stamp = l.now
	c.Lookup = &k
	if k.Error != "" {
		c.Failures++
		c.Unfetched = c.Unfetched || (c.Link.ForCondition && c.Seen == nil)
		if c.Failures == maxFailures {
			summary := fmt.Sprintf("The call to %s is held up. %s", c.Tool, c.WhyUnverified())
			l.raise(finding{CauseLookup, c.ID, summary, []int64{c.Seq, k.Seq}}, c)
		}
		return
	}
	c.Failures = 0
	seen := c.SeenVersion()
	if k.Version == seen {
		return
	}
	moved := c.WhyUnverified()
	if seen != "" {
		moved = fmt.Sprintf("The record moved from version %.100s to version %.100s while the call waited.", seen, k.Version)
	}
	if moved != "" {
		c.Moved, c.Stale = moved, true
	}
	if c.Link.ForCondition && c.Waiting() { // its verdict was given without the record
		c.Stale = true
	}
	if !c.MayHaveBeenSent() { // an allow that has left rests on the old version for good
		c.Seen = &k
	}
}
