// Package call folds a session's log entries into its calls, their classes and their exceptions.
//
// The fold is pure: the same entries give the same result whether they are applied as they
// happen, imported, or derived again to verify the indexes.
package call

import (
	"cmp"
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

	Sighting                     // of the call's own event
	Copies      []int64          `json:"copies,omitzero"` // entries with other copies of it
	Tool        agentconfig.Tool `json:"tool,omitzero"`
	InputDigest string           `json:"input_digest,omitzero"`
	InputKey    string           `json:"input_key,omitzero"` // equal for inputs that differ only in layout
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

	Verdict         *Verdict             `json:"verdict,omitzero"`
	Queued          time.Time            `json:"queued,omitzero"`       // when it was put to its present approvers; deadlines run from here
	FirstQueued     time.Time            `json:"first_queued,omitzero"` // when people could first decide it
	ReviewRequested Stamp                `json:"summoned,omitzero"`     // when it last came to need signatures that it had not needed
	Escalated       Stamp                `json:"escalated,omitzero"`
	Owner           string               `json:"owner,omitzero"`
	Stale           bool                 `json:"stale,omitzero"` // a doubt arose after the verdict
	Signatures      []evidence.Signature `json:"signatures,omitzero"`
	Lapsed          []evidence.Signature `json:"lapsed,omitzero"` // given for a requirement or a decision that no longer stands
	Decision        *Decision            `json:"decision,omitzero"`
	Voided          []Decision           `json:"voided,omitzero"`

	Attempts      []Attempt      `json:"attempts,omitzero"`
	Withheld      string         `json:"withheld,omitzero"`      // why the allow is not sent again
	WithheldBy    int64          `json:"withheld_by,omitzero"`   // the entry of the emergency stop, if that is why
	Confirmations []Confirmation `json:"confirmations,omitzero"` // processed ones, first to last
	Results       []Result       `json:"results,omitzero"`
	Interrupted   bool           `json:"interrupted,omitzero"`
	Ended         string         `json:"ended,omitzero"` // why the platform stopped waiting without a result

	Awaited bool    `json:"awaited,omitzero"` // an idle event has listed it; noted for custom calls only
	Claim   *Claim  `json:"claim,omitzero"`
	Grant   *Grant  `json:"grant,omitzero"`
	Report  *Report `json:"report,omitzero"`
	Overdue bool    `json:"unreported,omitzero"` // the time for a report ran out

	TurnedAway *Claim  `json:"turned_away,omitzero"` // the first claim that was refused before the call was judged
	Bypass     *Bypass `json:"bypass,omitzero"`

	Link     *Link                `json:"link,omitzero"`
	Lookup   *Lookup              `json:"lookup,omitzero"`          // the latest that came in time to count
	Seen     *Lookup              `json:"seen,omitzero"`            // the first to show SeenVersion; its entry has the values
	Failures int                  `json:"lookup_failures,omitzero"` // in a row
	Moved    string               `json:"moved,omitzero"`           // how the record came to differ from what was expected or shown
	Effect   *Effect              `json:"effect,omitzero"`
	Notes    []evidence.Signature `json:"notes,omitzero"`

	Gap    bool     `json:"gap,omitzero"`    // we have given up on history accounting for it
	Raised []string `json:"raised,omitzero"` // the exceptions that it has opened or joined

	Erased       *ErasedCall `json:"erased,omitzero"`        // if set, the call has only what KeptCall lists, and never changes
	AfterErasure bool        `json:"after_erasure,omitzero"` // it came after its session was erased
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

// Confirmation is an answer that the platform has processed.
type Confirmation struct {
	Event string `json:"event"`
	Sighting
	Result   string `json:"result"`
	Message  string `json:"message,omitzero"`
	Ours     bool   `json:"ours,omitzero"`
	Inferred bool   `json:"inferred,omitzero"` // ours because it matches an attempt whose reply gave no id
}

// Result is the event that closed a call.
type Result struct {
	Event string `json:"event"`
	Sighting
	Failed   bool `json:"failed,omitzero"`
	ByClient bool `json:"by_client,omitzero"`
	NotRun   bool `json:"not_run,omitzero"` // by the word of a worker that had no grant
}

// Asked reports whether the platform holds the call for a confirmation. Like the SDK, it takes
// an unknown permission to mean that it does.
func (c *Call) Asked() bool {
	return c.Permission != "" && c.Permission != wire.Allow && c.Permission != wire.Deny
}

// Custom reports whether the tool runs in the customer's own process.
func (c *Call) Custom() bool { return c.Tool.Kind == agentconfig.Custom }

// Unresolved reports whether the call needs a client and has no result. Ended can be withdrawn
// when a thread revives, so these are the calls that may be open.
func (c *Call) Unresolved() bool {
	return (c.Asked() || c.Custom() && c.Permission != wire.Deny) && len(c.Results) == 0 && c.Erased == nil
}

// Open reports whether the platform still waits on the call.
func (c *Call) Open() bool { return c.Unresolved() && c.Ended == "" }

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

// Allowed reports whether Holdpoint's decision on the call is to allow it.
func (c *Call) Allowed() bool { return c.Decision != nil && c.Decision.Result == wire.Allow }

// Doubts lists the reasons why no rule may allow the call.
func (c *Call) Doubts() []string {
	doubts := slices.Clone(c.Unknown)
	if c.Conflicted {
		doubts = append(doubts, "The platform gave two different copies of this call.")
	}
	if c.AfterErasure {
		doubts = append(doubts, "What came before this call in its session was erased.")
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

func (c *Call) undeclared() bool { return c.Custom() && c.Enabled != nil && !*c.Enabled }

// MissingFromHistory reports whether history has yet to show something that we know or expect of the call.
func (c *Call) MissingFromHistory() bool {
	lacksConfirmation := len(c.Results) > 0 && len(c.Confirmations) == 0 && c.MayHaveBeenSent()
	return !c.Gap && c.Erased == nil && (c.HasUnlisted() || lacksConfirmation)
}

// HasUnlisted reports whether history has yet to show the call's own event, or one of its confirmations or results.
func (c *Call) HasUnlisted() bool {
	return c.Listed == 0 ||
		slices.ContainsFunc(c.Confirmations, func(f Confirmation) bool { return f.Listed == 0 }) ||
		slices.ContainsFunc(c.Results, func(r Result) bool { return r.Listed == 0 })
}

// Unsettled reports whether the next catch-up has to look at the call.
func (c *Call) Unsettled() bool { return c.MissingFromHistory() || c.HasUnraisedFindings() }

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

// success returns the call's first result that is not an error.
func (c *Call) success() *Result {
	if i := slices.IndexFunc(c.Results, func(r Result) bool { return !r.Failed }); i >= 0 {
		return &c.Results[i]
	}
	return nil
}

// Effective returns the confirmation that settled the call: the first one processed, unless an
// error result had closed the call by then.
func (c *Call) Effective() *Confirmation {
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
func inOrder(a, b *Call) int {
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.ID, b.ID))
}
