package wire

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// Agent is a snapshot of an agent's configuration.
type Agent struct {
	Raw        []byte `json:"-"`
	ID         string `json:"id,omitzero"` // empty for an inline agent
	Version    int    `json:"version,omitzero"`
	Name       string `json:"name,omitzero"`
	Model      string `json:"model,omitzero"`
	Multiagent bool   `json:"-"`
}

func parseAgent(v jsontext.Value) *Agent {
	if v.Kind() != '{' {
		return nil
	}
	f := as[map[string]jsontext.Value](v)
	model := as[map[string]jsontext.Value](f["model"])
	return &Agent{
		Raw: v, ID: text(f["id"]), Version: as[int](f["version"]), Name: text(f["name"]),
		Model: cmp.Or(text(f["model"]), text(model["id"])), Multiagent: !absent(f["multiagent"]),
	}
}

// ConfigHash identifies what the agent is set up to do with the given vaults. The agent's id and
// version do not, since a session can override or update it.
func (a *Agent) ConfigHash(vaults []string) string { return Digest(a.Configuration(vaults)) }

// Configuration is the JSON whose digest is ConfigHash.
func (a *Agent) Configuration(vaults []string) []byte {
	ids, _ := json.Marshal(slices.Sorted(slices.Values(vaults)), rawjson.Lenient) // strings always encode
	return slices.Concat([]byte(`{"agent":`), rawjson.Canonical(a.Raw), []byte(`,"vault_ids":`), ids, []byte(`}`))
}

// Snapshot is a session or a thread as the platform showed it at one moment.
type Snapshot struct {
	Raw      []byte
	ID       string // empty if the object is unreadable
	Status   string
	Archived bool
	Agent    *Agent // nil if none is shown
	Created  time.Time
	Updated  time.Time

	// Activity changes when the session or thread does something, as far as the object shows.
	Activity string
	Unused   bool // its usage shows that no model has run in it

	Parent string // of a thread; empty for the primary one

	Title       string
	Environment string
	Deployment  string
	Vaults      []string
	Metadata    map[string]string
	Async       bool
}

// ParseSnapshot reads a session or thread object.
func ParseSnapshot(raw []byte) Snapshot {
	f := as[map[string]jsontext.Value](raw)
	// Usage also holds seconds and cost, which move with the clock alone.
	usage := as[map[string]jsontext.Value](f["usage"])
	activity := slices.Concat(f["status"], f["updated_at"], f["archived_at"], usage["input_tokens"], jsontext.Value(" "),
		usage["output_tokens"], jsontext.Value(" "), usage["cache_read_input_tokens"])
	return Snapshot{
		Raw: raw, ID: id(f["id"]), Status: text(f["status"]), Archived: !absent(f["archived_at"]),
		Agent: parseAgent(f["agent"]), Created: timestamp(f["created_at"]), Updated: timestamp(f["updated_at"]),
		Unused:   string(usage["input_tokens"]) == "0" && string(usage["output_tokens"]) == "0",
		Activity: Digest(activity)[:16], Parent: id(f["parent_thread_id"]),
		Title: text(f["title"]), Environment: text(f["environment_id"]), Deployment: text(f["deployment_id"]),
		Vaults: as[[]string](f["vault_ids"]), Metadata: metadata(f["metadata"]), Async: as[typed](f["async_tools"]).Type == "enabled",
	}
}

// Ended says why the session or thread takes no more answers. It is empty while it does.
func (s *Snapshot) Ended() string {
	switch {
	case s.Archived:
		return "archived"
	case s.Status == Terminated:
		return Terminated
	}
	return ""
}

// ContentDigest is a digest of the parts that evidence depends on. A snapshot with the digest of
// the last one recorded adds nothing.
func (s *Snapshot) ContentDigest() string {
	var config string
	if s.Agent != nil {
		config = s.Agent.ConfigHash(s.Vaults)
	}
	return s.digestWith(config)
}

var fingerprintSeed = maphash.MakeSeed()

// Fingerprint is a quick stand-in for ContentDigest, within one process. Snapshots with the same
// fingerprint have the same digest. It also changes with the layout of the agent's JSON.
func (s *Snapshot) Fingerprint() string {
	var agent uint64
	if s.Agent != nil {
		agent = maphash.Bytes(fingerprintSeed, s.Agent.Raw)
	}
	return s.digestWith([]any{agent, s.Vaults})
}

func (s *Snapshot) digestWith(config any) string {
	content := []any{config, s.Ended(), s.Title, s.Environment, s.Metadata}
	parts, _ := json.Marshal(content, rawjson.Lenient, json.Deterministic(true)) // strings always encode
	return Digest(parts)[:32]
}
