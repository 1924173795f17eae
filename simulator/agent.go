package simulator

import (
	"cmp"
	"maps"
	"strconv"
	"time"
)

// An Agent is a saved agent, with its versions and its script.
type Agent struct {
	ID string

	sortKey
	sim               *Simulator
	versions          listing[*version]
	script            []Step
	fromClient        bool // it was created through the API
	created, archived time.Time
}

// A version is one immutable state of an agent.
type version struct {
	sortKey
	agent    *Agent
	metadata map[string]string
	updated  time.Time
	snapshot *snapshot // shared by every session that overrides nothing
}

// AddAgent saves an agent from the JSON that POST /v1/agents takes. Here name
// and model are optional, and an id is honoured. Its sessions play script upon
// each user.message.
func (sim *Simulator) AddAgent(definition string, script ...Step) *Agent {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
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
	defer a.sim.unlockAndSignal()
	a.script = script
}

// ScriptAgents gives a script to every agent of that name or id that has none of its own, whether it
// exists yet or not. It is the way to script an agent that a client creates. Without a script, such an
// agent obeys each line of a message that reads like one of these, and otherwise says how to script it:
//
//	Call bash with {"command": "ls"}
//	Ask checker to call mcp:qms/search with {"text": "cold room"}
func (sim *Simulator) ScriptAgents(name string, script ...Step) {
	check(validateScript(script))
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	sim.scripts[name] = script
}

// scriptOf returns the script of a saved agent: its own, or else the one for its id or its name.
func (sim *Simulator) scriptOf(runs *snapshot) []Step {
	if own := runs.agent.script; len(own) > 0 {
		return own
	}
	if byID := sim.scripts[runs.agent.ID]; len(byID) > 0 {
		return byID
	}
	return sim.scripts[runs.name]
}

// Update saves a new version from the JSON that POST /v1/agents/{id} takes.
func (a *Agent) Update(changes string) error {
	a.sim.mu.Lock()
	defer a.sim.unlockAndSignal()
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
	a.sortKey = sim.sortKeyAt(a.created)
	if err := a.addVersion(nil, nil, given); err != nil {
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
		return conflict("version: the agent has changed since")
	}
	return a.addVersion(a.latest().snapshot.definition, a.latest().metadata, changes)
}

// addVersion saves the version that results from changes to a definition and its metadata.
func (a *Agent) addVersion(definition object, metadata map[string]string, changes object) (err error) {
	number := len(a.versions) + 1
	v := &version{sortKey: sortKey{sequence: int64(number)}, agent: a, updated: a.sim.now()}
	v.metadata, err = patchMetadata(metadata, changes["metadata"])
	if err != nil {
		return err
	}
	changed := merged(definition, changes, object{"id": a.ID, "version": float64(number)})
	if setting := member[object](changes, "multiagent"); setting["type"] == "multiagent_20261001" {
		changed["multiagent"] = patched(member[object](definition, "multiagent"), setting)
	}
	changed["multiagent"], err = a.pinRoster(changed["multiagent"], number)
	if err != nil {
		return err
	}
	v.snapshot, err = a.newSnapshot(changed)
	if err != nil {
		return err
	}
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

// agentReference reads an agent named by its id alone or by an object.
func agentReference(v any) object {
	if id, ok := v.(string); ok {
		return object{"type": "agent", "id": id}
	}
	ref, _ := v.(object)
	return ref
}

func (sim *Simulator) referencedVersion(ref object) (*version, error) {
	number := int(member[float64](ref, "version"))
	isVersion := number >= 1 && ref["version"] == float64(number)
	if ref["version"] != nil && !isVersion {
		return nil, invalid("version: must be a whole number, from 1")
	}
	return sim.findVersion(member[string](ref, "id"), number)
}

// liveVersion is referencedVersion for an agent that must not be archived.
func (sim *Simulator) liveVersion(ref object) (*version, error) {
	v, err := sim.referencedVersion(ref)
	if err == nil && !v.agent.archived.IsZero() {
		return nil, invalid("agent %q is archived", v.agent.ID)
	}
	return v, err
}

func (v *version) reference() object {
	return object{"type": "agent", "id": v.agent.ID, "version": v.snapshot.definition["version"]}
}

func (a *Agent) json() []byte { return a.latest().json() }

func (v *version) json() []byte {
	return membersOf(string(encode(v.snapshot.definition))).value("metadata", v.metadata).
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
	maps.Copy(result, base)
	for key, value := range changes {
		if value == nil {
			delete(result, key)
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
