package call

import (
	"cmp"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

// Session is what the log says of a session as a whole.
type Session struct {
	ID         string `json:"id"`
	Live       bool   `json:"live,omitzero"`        // the platform has shown it to us; otherwise it is only imported
	MergedInto string `json:"merged_into,omitzero"` // if set, nothing of this session counts
	Joining    string `json:"joining,omitzero"`     // the session that it is being merged into
	FirstEntry int64  `json:"first_entry"`
	LastEntry  int64  `json:"last_entry"`

	Snapshot      int64             `json:"snapshot,omitzero"` // the entry with the latest session object
	Outdated      bool              `json:"outdated,omitzero"` // an update has come since, which may be the later of the two
	ContentDigest string            `json:"substance,omitzero"`
	Title         string            `json:"title,omitzero"`
	Environment   string            `json:"environment_id,omitzero"`
	Deployment    string            `json:"deployment_id,omitzero"`
	Metadata      map[string]string `json:"metadata,omitzero"`
	Vaults        []string          `json:"vault_ids,omitzero"`
	Async         bool              `json:"async_tools,omitzero"`
	Created       time.Time         `json:"created_at,omitzero"`
	Configs       []ConfigChange    `json:"configs,omitzero"`  // earliest first
	Threaded      bool              `json:"threaded,omitzero"` // it has, or may have, subagent threads

	Drifts     map[string]Drifted `json:"drifts,omitzero"` // by the configuration's hash
	Workflow   string             `json:"workflow,omitzero"`
	Messengers []string           `json:"messengers,omitzero"` // who has sent it a message through Holdpoint
	StartedBy  string             `json:"started_by,omitzero"` // empty if not supplied
	ProxyFacts

	Active Span  `json:"active,omitzero"` // from its creation to its latest event, in any thread
	Meter  Meter `json:"usage,omitzero"`

	Progress
	Interrupted time.Time `json:"interrupted_at,omitzero"`
	Halt        Halt      `json:"halt,omitzero"`
	Latest      time.Time `json:"latest_event_at,omitzero"` // the platform's time on its latest event
	Heard       time.Time `json:"heard_at,omitzero"`        // when we last recorded an event
	Listed      int64     `json:"listed,omitzero"`          // how many calls, confirmations and results history has shown
	Read        bool      `json:"read,omitzero"`            // history has been read to its end at least once
	Behind      bool      `json:"behind,omitzero"`          // we know of events that history has not shown us
	ThreadsLost bool      `json:"threads_lost,omitzero"`
	Lost        string    `json:"lost,omitzero"` // why history could no longer be read

	Erased  *Erasure `json:"erased,omitzero"`  // the latest
	Revived bool     `json:"revived,omitzero"` // it has had a new event since

	// ImportErased says that some of its events were erased as an import's, before it was known whose they were.
	ImportErased bool `json:"import_erased,omitzero"`
}

// Thread is a subagent's thread, or the primary one where the platform names it.
type Thread struct {
	Session       string   `json:"session_id"`
	ID            string   `json:"id"`
	ContentDigest string   `json:"substance,omitzero"` // empty until the platform lists the thread
	Primary       bool     `json:"primary,omitzero"`
	Config        Config   `json:"config,omitzero"`
	Early         []string `json:"early,omitzero"` // its calls that reached us before its listing
	Progress
}

// Progress is where a session or a thread stands.
type Progress struct {
	Status     string    `json:"status,omitzero"`
	StopReason string    `json:"stop_reason,omitzero"`
	StatusAt   time.Time `json:"status_at,omitzero"`
	Fate       string    `json:"fate,omitzero"`     // archived, terminated or deleted, as the object itself says
	MovedOn    time.Time `json:"moved_on,omitzero"` // calls from before this time hold up no later ones
}

const deleted = "deleted"

// Ended says why no more answers are taken. It is empty while they are.
func (p Progress) Ended() string {
	if p.Status == wire.Terminated {
		return cmp.Or(p.Fate, p.Status)
	}
	return p.Fate
}

// advance takes in a change of status. Only running again undoes a termination.
func (p *Progress) advance(s *wire.Status, at time.Time) {
	if !wire.Before(at, p.StatusAt) && (p.Status != wire.Terminated || s.Name == wire.Running) {
		p.Status, p.StopReason, p.StatusAt = s.Name, s.StopReason, clock.Later(p.StatusAt, at)
	}
	if s.StopReason == wire.EndTurn {
		p.MovedOn = clock.Later(p.MovedOn, at)
	}
}

// Config is an agent's effective configuration.
type Config struct {
	Hash   string     `json:"hash,omitzero"`
	Entry  int64      `json:"entry,omitzero"` // its body has the configuration under "agent"
	Agent  wire.Agent `json:"agent,omitzero"`
	Vaults []string   `json:"vault_ids,omitzero"`
}

func newConfig(agent *wire.Agent, vaults []string, entry int64) Config {
	if agent == nil {
		return Config{}
	}
	named := wire.Agent{ID: agent.ID, Version: agent.Version, Name: agent.Name, Model: agent.Model}
	return Config{Hash: agent.ConfigHash(vaults), Entry: entry, Agent: named, Vaults: vaults}
}

// ConfigChange is a configuration and the time from which calls ran under it.
type ConfigChange struct {
	Config
	From time.Time `json:"from,omitzero"`  // zero for the configuration that the session began with
	AsOf time.Time `json:"as_of,omitzero"` // the session object's updated_at, where that is the source
}

// Deleted reports whether the platform has deleted the session.
func (s *Session) Deleted() bool { return s.Fate == deleted }

// Config returns the session's present configuration.
func (s *Session) Config() Config {
	if len(s.Configs) == 0 {
		return Config{}
	}
	return s.Configs[len(s.Configs)-1].Config
}

func (s *Session) configAt(at time.Time) Config {
	for _, change := range slices.Backward(s.Configs) {
		// An update needs a session that is not running, so a call at the same instant came first.
		if change.From.IsZero() || at.After(change.From) {
			return change.Config
		}
	}
	return Config{}
}

// addConfig notes a configuration, and returns the time from which calls may be tied to another.
func (s *Session) addConfig(change ConfigChange) (since time.Time) {
	since = change.From
	// A session object shows only the present configuration. If we first saw the object after
	// this update, what the session began with is lost.
	if len(s.Configs) > 0 && !since.IsZero() {
		first := s.Configs[0]
		seenAfterUpdate := !s.Read || !change.From.After(first.AsOf)
		if first.From.IsZero() && first.Hash == change.Hash && seenAfterUpdate {
			s.Configs, since = s.Configs[1:], time.Time{}
		}
	}
	s.Configs = append(s.Configs, change)
	slices.SortStableFunc(s.Configs, func(a, b ConfigChange) int { return a.From.Compare(b.From) })
	return since
}
