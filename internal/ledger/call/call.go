// Package call folds a session's log entries into its calls, their classes and their exceptions.
//
// The fold is pure: the same entries give the same result whether they are applied as they
// happen, imported, or derived again to verify the indexes.
package call

import (
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// Call is all that the log says of one attempted tool call. Facts arrive in any order, so a
// Call can exist before its own event does.
type Call struct {
	Session string `json:"session_id"`
	ID      string `json:"id"`
	Class   Class  `json:"class,omitzero"` // empty until the call's event arrives
	State   State  `json:"state,omitzero"`

	Request     // what the agent attempted
	Review      // what the policy and people made of it
	Delivery    // how a decision is enforced by answering the platform
	Execution   // how it is enforced by a grant to whoever runs the tool
	RecordCheck // the record that it touches

	Notes  []evidence.Signature `json:"notes,omitzero"`
	Bypass *Bypass              `json:"bypass,omitzero"`
	Gap    bool                 `json:"gap,omitzero"`    // we have given up on history accounting for it
	Raised []string             `json:"raised,omitzero"` // the exceptions that it has opened or joined
	Merged bool                 `json:"merged,omitzero"` // a part of a merge has taken it to another session, where it counts

	Erased       *ErasedCall `json:"erased,omitzero"`        // if set, the call has only what KeptCall lists, and never changes
	AfterErasure bool        `json:"after_erasure,omitzero"` // it came after its session was erased
}

// Request is a call as the platform showed it, and the place in which it was made.
type Request struct {
	Sighting                     // of the call's own event
	Copies      []int64          `json:"copies,omitzero"` // entries with other copies of it
	Tool        agentconfig.Tool `json:"tool,omitzero"`
	InputDigest string           `json:"input_digest,omitzero"`
	InputKey    string           `json:"input_key,omitzero"`   // equal for inputs that differ only in layout
	RequestKey  string           `json:"request_key,omitzero"` // of an MCP call; see the function
	Permission  string           `json:"permission,omitzero"`
	Setting     string           `json:"setting,omitzero"`
	ReasonCode  string           `json:"reason_code,omitzero"`
	Evaluated   bool             `json:"evaluated,omitzero"`
	Unclear     bool             `json:"unclear,omitzero"`
	Unknown     []string         `json:"unknown,omitzero"`
	CoveredBy   string           `json:"covered_by,omitzero"` // see Receipt
	Conflicted  bool             `json:"conflicted,omitzero"` // the platform's own copies disagree
	Mentioned   Stamp            `json:"mentioned,omitzero"`  // the first event that named a call we did not hold

	Config   Config `json:"config,omitzero"`  // the configuration that it ran under; empty if unknown
	Enabled  *bool  `json:"enabled,omitzero"` // whether Config has the tool; looked up only where it matters
	Workflow string `json:"workflow,omitzero"`
}

// Sighting says where and when an event was seen.
type Sighting struct {
	Stamp
	At       time.Time `json:"processed_at,omitzero"` // the platform's clock
	Thread   string    `json:"thread,omitzero"`
	Imported bool      `json:"imported,omitzero"`
	Listed   int64     `json:"listed,omitzero"` // its place among the events that history has shown; 0 until a complete read has
}

// before reports whether s came before other. The platform's clock can step back, so its word
// stands only where the order of history does not contradict it.
func (s Sighting) before(other Sighting) bool {
	return wire.Before(s.At, other.At) && (other.Listed == 0 || s.Listed < other.Listed)
}

// Asked reports whether the platform holds the call for a confirmation. Like the SDK, it takes
// an unknown permission to mean that it does.
func (r *Request) Asked() bool {
	return r.Permission != "" && r.Permission != wire.Allow && r.Permission != wire.Deny
}

// Custom reports whether the tool is a custom one, whose result a client gives to the platform.
func (r *Request) Custom() bool { return r.Tool.Kind == agentconfig.Custom }

// RunsOnGrant reports whether whoever runs the tool is to claim the call first. Of an MCP call, that
// is known only once the gateway has. See Execution.
func (c *Call) RunsOnGrant() bool { return c.Custom() || c.Claim != nil || c.TurnedAway != nil }

// AwaitsResult reports whether the call needs a client and has no result. Ended can be withdrawn
// when a thread revives, so these are the calls that may be open.
func (c *Call) AwaitsResult() bool {
	needsClient := c.Asked() || (c.RunsOnGrant() && c.Permission != wire.Deny)
	return needsClient && len(c.Results) == 0 && c.Erased == nil
}

// Open reports whether the platform still waits on the call.
func (c *Call) Open() bool { return c.AwaitsResult() && c.Ended == "" }

// Answerable reports whether a confirmation sent now would be the call's first.
func (c *Call) Answerable() bool {
	return c.Open() && c.Asked() && !c.Imported && len(c.Confirmations) == 0
}

// Waiting reports whether the call is in the queue for people.
func (c *Call) Waiting() bool {
	return c.Decidable() && c.Decision == nil && c.Verdict != nil && !c.Verdict.Ungoverned()
}

// WaitsUngoverned reports whether the platform holds the call for an answer that Holdpoint will not
// give, since its session is in no workflow.
func (c *Call) WaitsUngoverned() bool {
	return c.Answerable() && c.Decision == nil && c.Verdict != nil && c.Verdict.Ungoverned()
}

// Doubts lists the reasons why no rule may allow the call.
func (c *Call) Doubts() []string {
	doubts := slices.Clone(c.Unknown)
	if c.Conflicted {
		doubts = append(doubts, "The platform gave two different copies of this call.")
	}
	if c.AfterErasure {
		doubts = append(doubts, "What came before this call in its session was erased.")
	}
	if c.Unfetched {
		doubts = append(doubts, "Its record could not be looked up when it was first judged.")
	}
	if c.Moved != "" {
		doubts = append(doubts, c.Moved)
	}
	if c.Custom() && c.Enabled == nil {
		doubts = append(doubts, "The configuration that this call ran under is not known.")
	}
	if c.undeclared() {
		doubts = append(doubts, "The agent does not declare this custom tool.")
	}
	return doubts
}

func (r *Request) undeclared() bool { return r.Custom() && r.Enabled != nil && !*r.Enabled }

// MissingFromHistory reports whether history has yet to show something that we know or expect of the call.
func (c *Call) MissingFromHistory() bool {
	return !c.Gap && c.Erased == nil && c.historyIsIncomplete()
}

func (c *Call) historyIsIncomplete() bool { return c.HasUnlisted() || c.lacksConfirmation() }

// lacksConfirmation reports whether the call has a result that our answer would explain, while the
// confirmation itself has not reached us.
func (d *Delivery) lacksConfirmation() bool {
	return len(d.Results) > 0 && len(d.Confirmations) == 0 && d.MayHaveBeenSent()
}

// HasUnlisted reports whether history has yet to show the call's own event, or one of its confirmations or results.
func (c *Call) HasUnlisted() bool {
	return c.Listed == 0 ||
		slices.ContainsFunc(c.Confirmations, func(f Confirmation) bool { return f.Listed == 0 }) ||
		slices.ContainsFunc(c.Results, func(r Result) bool { return r.Listed == 0 })
}

// NeedsRecheck reports whether the next catch-up has to look at the call.
func (c *Call) NeedsRecheck() bool { return c.MissingFromHistory() || c.HasUnraisedFindings() }

// LastHeard is when the latest event about the call reached us.
func (c *Call) LastHeard() time.Time {
	times := []time.Time{c.Time, c.Mentioned.Time}
	for _, f := range c.Confirmations {
		times = append(times, f.Time)
	}
	for _, r := range c.Results {
		times = append(times, r.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// EffectiveConfirmation returns the confirmation that settled the call: the first one processed, unless an
// error result had closed the call by then.
func (c *Call) EffectiveConfirmation() *Confirmation {
	if len(c.Confirmations) == 0 || !c.Asked() {
		return nil
	}
	first := &c.Confirmations[0]
	if len(c.Results) > 0 && c.Results[0].Failed && c.Results[0].before(first.Sighting) {
		return nil
	}
	return first
}

// inOrder sorts calls as the agent made them, as far as we can tell.
func inOrder(a, b *Call) int { return a.rank().compare(b.rank()) }
