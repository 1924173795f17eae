package simulator

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

// An Agent is a saved agent, with its versions and its script.
type Agent struct {
	ID string

	place
	sim               *Simulator
	versions          listing[*version]
	script            []Step
	created, archived time.Time
}

// A version is one immutable state of an agent.
type version struct {
	place
	agent      *Agent
	definition object // resolved, with id and version
	metadata   map[string]string
	updated    time.Time
	snapshot   *snapshot // shared by every session that overrides nothing
}

// AddAgent saves an agent from the JSON that POST /v1/agents takes. Here name
// and model are optional, and an id is honoured. Its sessions play script upon
// each user.message.
func (sim *Simulator) AddAgent(definition string, script ...Step) *Agent {
	sim.mu.Lock()
	defer sim.commit()
	return must(sim.addAgent(definition, script))
}

// Agent returns the agent with that id, or nil.
func (sim *Simulator) Agent(id string) *Agent {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	return sim.agents[id]
}

// SetScript replaces the script. A turn that has begun keeps the old one.
func (a *Agent) SetScript(script ...Step) {
	check(validateScript(script))
	a.sim.mu.Lock()
	defer a.sim.commit()
	a.script = script
}

// Update saves a new version from the JSON that POST /v1/agents/{id} takes.
func (a *Agent) Update(changes string) error {
	a.sim.mu.Lock()
	defer a.sim.commit()
	return a.update([]byte(changes))
}

func (sim *Simulator) addAgent(definition string, script []Step) (*Agent, error) {
	given, err := decodeObject([]byte(cmp.Or(definition, "{}")))
	if err != nil {
		return nil, err
	}
	if err := validateScript(script); err != nil {
		return nil, err
	}
	id := member[string](given, "id")
	if id == "" {
		id = sim.newID("agent")
	}
	return sim.saveAgent(id, merged(object{"name": "agent", "model": "simulated"}, given), script)
}

func (sim *Simulator) saveAgent(id string, given object, script []Step) (*Agent, error) {
	if sim.agents[id] != nil {
		return nil, invalid("agent %q already exists", id)
	}
	a := &Agent{ID: id, sim: sim, script: script, created: sim.now()}
	a.place = sim.placeAt(a.created)
	if err := a.addVersion(&version{}, given); err != nil {
		return nil, err
	}
	sim.agents[id] = a
	sim.agentList.insert(a)
	return a, nil
}

func (a *Agent) update(body []byte) error {
	changes, err := decodeObject(body)
	if err != nil {
		return err
	}
	if !a.archived.IsZero() {
		return invalid("agent %q is archived", a.ID)
	}
	if expected, given := changes["version"].(float64); given && int(expected) != len(a.versions) {
		return &refusal{status: http.StatusConflict, message: "version: the agent has changed since"}
	}
	return a.addVersion(a.latest(), changes)
}

func (a *Agent) addVersion(base *version, changes object) (err error) {
	number := len(a.versions) + 1
	v := &version{place: place{sequence: int64(number)}, agent: a, updated: a.sim.now()}
	if v.metadata, err = patchMetadata(base.metadata, changes["metadata"]); err != nil {
		return err
	}
	d := merged(base.definition, changes, object{"id": a.ID, "version": float64(number)})
	if d["multiagent"], err = a.pinRoster(d["multiagent"], number); err != nil {
		return err
	}
	if v.snapshot, err = a.newSnapshot(d); err != nil {
		return err
	}
	v.definition = v.snapshot.definition
	a.versions = append(a.versions, v)
	return nil
}

func (a *Agent) latest() *version { return a.versions[len(a.versions)-1] }

// findVersion returns that version of an agent, or the latest for 0.
func (sim *Simulator) findVersion(id string, number int) (*version, error) {
	a := sim.agents[id]
	switch {
	case a == nil:
		return nil, notFound("agent", id)
	case number == 0:
		return a.latest(), nil
	case number < 0 || number > len(a.versions):
		return nil, notFound("version", strconv.Itoa(number))
	}
	return a.versions[number-1], nil
}

// reference reads an agent named by its id alone or by an object.
func reference(v any) object {
	if id, ok := v.(string); ok {
		return object{"type": "agent", "id": id}
	}
	ref, _ := v.(object)
	return ref
}

func (sim *Simulator) follow(ref object) (*version, error) {
	return sim.findVersion(member[string](ref, "id"), int(member[float64](ref, "version")))
}

func (a *Agent) json() []byte { return a.latest().json() }

func (v *version) json() []byte {
	return membersOf(string(encode(v.definition))).value("metadata", v.metadata).
		time("created_at", v.agent.created).time("updated_at", v.updated).time("archived_at", v.agent.archived).object()
}

// patchMetadata returns a copy of base in which patch has set keys, and removed
// those that it maps to null.
func patchMetadata(base map[string]string, patch any) (map[string]string, error) {
	changes, ok := patch.(object)
	if !ok && patch != nil {
		return nil, invalid("metadata: must be an object")
	}
	result := map[string]string{}
	for key, value := range base {
		if _, changed := changes[key]; !changed {
			result[key] = value
		}
	}
	for key, value := range changes {
		if value == nil {
			continue
		}
		text, ok := value.(string)
		if !ok || len([]rune(key)) > 64 || len([]rune(text)) > 512 {
			return nil, invalid("metadata: %q needs a key of up to 64 characters and text of up to 512", key)
		}
		result[key] = text
	}
	if len(result) > 16 {
		return nil, invalid("metadata: holds at most 16 pairs")
	}
	return result, nil
}

func (sim *Simulator) createAgent(r *request) ([]byte, error) {
	given, err := decodeObject(r.body)
	if err != nil {
		return nil, err
	}
	a, err := sim.saveAgent(sim.newID("agent"), given, nil)
	if err != nil {
		return nil, err
	}
	return a.json(), nil
}

func (sim *Simulator) listAgents(r *request) ([]byte, error) {
	archived := r.Query.Get("include_archived") == "true"
	return sim.agentList.page(r.Query, paging{limit: 20, maxLimit: 100, descending: true, filtered: true}, sim.quirks,
		func(a *Agent) bool { return archived || a.archived.IsZero() })
}

func (sim *Simulator) getAgent(r *request) ([]byte, error) {
	number, err := strconv.Atoi(r.Query.Get("version"))
	if err != nil && r.Query.Has("version") {
		return nil, invalid("version: must be a number")
	}
	v, err := sim.findVersion(r.agent.ID, number)
	if err != nil {
		return nil, err
	}
	return v.json(), nil
}

func (sim *Simulator) listVersions(r *request) ([]byte, error) {
	return r.agent.versions.page(r.Query, paging{limit: 20, maxLimit: 100, descending: true}, sim.quirks, nil)
}

func (sim *Simulator) updateAgent(r *request) ([]byte, error) {
	if err := r.agent.update(r.body); err != nil {
		return nil, err
	}
	return r.agent.json(), nil
}

func (sim *Simulator) archiveAgent(r *request) ([]byte, error) {
	if r.agent.archived.IsZero() {
		r.agent.archived = sim.now()
	}
	return r.agent.json(), nil
}
