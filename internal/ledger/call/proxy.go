package call

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/timeline"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// Basis says how Holdpoint knows who asked for something.
type Basis string

// The bases, from the best.
const (
	Verified     Basis = "verified" // by the person's ID token
	Asserted     Basis = "asserted" // by an application
	FromMetadata Basis = "metadata" // by whoever could write the session's metadata
)

// Words says how far a name with this basis can be trusted.
func (b Basis) Words() string {
	return map[Basis]string{
		Verified:     "verified by an ID token",
		Asserted:     "asserted by the application",
		FromMetadata: "only from the session's metadata",
	}[b]
}

// Requester is the person on whose behalf an application acts.
type Requester struct {
	Name    string   `json:"name"`
	Basis   Basis    `json:"basis"`
	Aliases []string `json:"aliases,omitzero"` // the other names in their ID token
}

// Names lists all that the requester goes by. It is empty if there is none.
func (r Requester) Names() []string {
	if r.Name == "" {
		return nil
	}
	return append([]string{r.Name}, r.Aliases...)
}

// Caller is who made a request at the proxy.
type Caller struct {
	Application string    `json:"application"`
	Requester   Requester `json:"requester,omitzero"`
}

// Asked puts in words that the caller asked for an action, such as "start a session".
func (c Caller) Asked(action Action) string {
	words := fmt.Sprintf("The application %s asked to %s", c.Application, action)
	if c.Requester.Name != "" {
		words += fmt.Sprintf(", for %s (%s)", c.Requester.Name, c.Requester.Basis.Words())
	}
	return words + "."
}

// Action is what a request at the proxy asks for, in words that follow "to".
type Action string

// The actions that mean something to a session's fold.
const (
	SendMessage   Action = "send a message"
	DeleteSession Action = "delete the session"
)

// Override is what the proxy changed in an agent's tools. It is zero if that was nothing.
type Override struct {
	Changes []string `json:"changes,omitzero"` // such as "bash asks"

	// The parts of the profile that are about tools, as the application asked for them and as they were sent.
	Asked agentconfig.Profile `json:"asked,omitzero"`
	Sent  agentconfig.Profile `json:"sent,omitzero"`
}

// Words says what was changed, in a sentence. It is empty if nothing was.
func (o Override) Words() string {
	if len(o.Changes) == 0 {
		return ""
	}
	return "The proxy asked the platform to close the agent's tools: " + strings.Join(o.Changes, ", ") + "."
}

// Proxied says that a session was started through the proxy, or by a deployment that was made there.
type Proxied struct {
	Caller
	Request  int64    `json:"request"`           // the entry that was written before it was forwarded
	Workflow string   `json:"workflow,omitzero"` // that of the application's token
	Override Override `json:"override,omitzero"`
	Authors  []string `json:"authors,omitzero"` // the requesters who made or changed its deployment
}

// Forwarded is written before the proxy passes on a write to a session. History shows what came of it.
type Forwarded struct {
	Caller
	Action   Action   `json:"action"`
	Override Override `json:"override,omitzero"`
	Copied   bool     `json:"copied,omitzero"` // the history had just been copied to its end
}

// Detour says that a session is not under the proxy's control, though it should be.
type Detour struct {
	Why     string `json:"why"`
	Stopped bool   `json:"stopped,omitzero"` // a stop on the session follows from it
}

// ProxyFacts is what the proxy has learned of a session.
type ProxyFacts struct {
	Application   string    `json:"application,omitzero"`    // empty unless it was started through the proxy
	TokenWorkflow string    `json:"token_workflow,omitzero"` // where that application's token puts it, whatever its metadata
	Requester     Requester `json:"requester,omitzero"`
	Senders       []string  `json:"senders,omitzero"`   // the names of the requesters who have sent it a message
	Overrides     []int64   `json:"overrides,omitzero"` // the entries in which the proxy changed its tools
	Detoured      bool      `json:"detoured,omitzero"`

	// CopiedAt is when its history was copied for a deletion. It is zero again after any later event.
	CopiedAt time.Time `json:"copied_at,omitzero"`
}

// deletionFollowsWithin is how long after the copy a deletion is taken for the one that was asked for.
const deletionFollowsWithin = 10 * time.Minute

// StartedByBasis says how StartedBy is known. It is empty if that is.
func (s *Session) StartedByBasis() Basis {
	if s.Requester.Name == "" && s.StartedBy != "" {
		return FromMetadata
	}
	return s.Requester.Basis
}

// Starters lists all the names of whoever started the session.
func (s *Session) Starters() []string { return append([]string{s.StartedBy}, s.Requester.Aliases...) }

// Placing returns as much of the given metadata as has a say in the session's workflow.
func (s *Session) Placing(metadata map[string]string) map[string]string {
	if s.TokenWorkflow != "" {
		return nil
	}
	return metadata
}

func (l *Ledger) proxied(p Proxied) {
	l.Application, l.TokenWorkflow, l.Requester = p.Application, p.Workflow, p.Requester
	if p.Requester.Name != "" {
		l.StartedBy = p.Requester.Name
	}
	l.overridden(p.Override)
	l.addSenders(p.Authors)
}

func (l *Ledger) forwarded(f Forwarded) {
	l.overridden(f.Override)
	switch f.Action {
	case SendMessage:
		l.addSenders(f.Requester.Names())
	case DeleteSession:
		if f.Copied && l.Read && !l.Behind {
			l.CopiedAt = l.now.Time
		}
	}
}

func (l *Ledger) addSenders(names []string) {
	for _, name := range names {
		if !slices.Contains(l.Senders, name) {
			l.Senders = append(l.Senders, name)
		}
	}
}

func (l *Ledger) overridden(o Override) {
	if len(o.Changes) > 0 {
		l.Overrides = append(l.Overrides, l.now.Seq)
	}
}

func (l *Ledger) detoured(d Detour) {
	l.Detoured = true
	l.raiseHere(CauseDetour, "", d.Why)
}

// wasCopiedForDeletion reports whether the log has all the history that a deletion takes away.
func (l *Ledger) wasCopiedForDeletion() bool {
	return !l.CopiedAt.IsZero() && l.now.Time.Sub(l.CopiedAt) < deletionFollowsWithin
}

// WithoutOverride returns a profile of the session as it would be if the proxy had not closed its
// tools. It is false if the proxy did not make those tools.
func (l *Ledger) WithoutOverride(profile agentconfig.Profile) (agentconfig.Profile, bool) {
	var undone bool
	for _, seq := range slices.Backward(l.Overrides) { // a later override may have closed an earlier one further
		o := fold.Read[Forwarded](l.Entry(seq).Data).Override
		if maps.Equal(profile.Tools, o.Sent.Tools) && maps.Equal(profile.Details, o.Sent.Details) {
			profile.Tools, profile.Details, undone = o.Asked.Tools, o.Asked.Details, true
		}
	}
	return profile, undone
}

func (p Proxied) item() timeline.Item {
	return timeline.Instruction.By(p.Application, strings.TrimSpace(p.Asked("start the session")+" "+p.Override.Words()))
}

func (f Forwarded) item() timeline.Item {
	return timeline.Instruction.By(f.Application, strings.TrimSpace(f.Asked(f.Action)+" "+f.Override.Words()))
}

func (d Detour) item() timeline.Item {
	item := timeline.Status.By(timeline.Holdpoint, d.Why)
	if d.Stopped {
		return item.Ending(timeline.Stopped)
	}
	return item
}
