package simulator

// A snapshot is the immutable configuration that a session or a thread runs.
type snapshot struct {
	agent      *Agent // nil for an inline agent
	name       string
	definition object // defaults filled in, roster agents as references
	policies   policies
	roster     map[string]*snapshot // by name
	inSession  []byte               // the session's agent, with its roster in full
	inThread   object               // a thread's agent, which has no roster
}

func (a *Agent) newSnapshot(given object) (*snapshot, error) {
	s := &snapshot{agent: a, name: member[string](given, "name"), roster: map[string]*snapshot{}}
	model := given["model"]
	if id, ok := model.(string); ok {
		model = object{"id": id}
	}
	if s.name == "" || model == nil {
		return nil, invalid("an agent needs a name and a model")
	}
	for _, name := range []string{"tools", "mcp_servers", "skills"} {
		if _, ok := given[name].([]any); !ok && given[name] != nil {
			return nil, invalid("%s: must be an array", name)
		}
	}
	tools, policies, err := resolveTools(member[[]any](given, "tools"))
	if err != nil {
		return nil, err
	}
	identity := given["execution_identity"]
	if identity == nil {
		identity = object{"type": "service_account"}
	}
	s.policies = policies
	s.inThread = object{
		"type": "agent", "id": a.ID, "version": given["version"], "name": s.name,
		"description": given["description"], "system": given["system"], "model": model,
		"execution_identity": identity, "tools": tools,
		"mcp_servers": member[[]any](given, "mcp_servers"), "skills": member[[]any](given, "skills"),
	}
	s.definition = merged(s.inThread, object{"multiagent": given["multiagent"]})

	multiagent, err := mapRoster(given["multiagent"], func(ref object) (object, error) {
		// Overrides reach the agent's copies of itself and no other roster agent.
		entry := s
		if ref["id"] != a.ID {
			v, err := a.sim.referencedVersion(ref)
			if err != nil {
				return nil, err
			}
			entry = v.snapshot
		}
		s.roster[entry.name] = entry
		return entry.inThread, nil
	})
	if err != nil {
		return nil, err
	}
	s.inSession = encode(merged(s.inThread, object{"multiagent": multiagent}))
	return s, nil
}

// override returns s with the named fields replaced by those that changes has.
// The id and version stay, as they do on the platform.
func (s *snapshot) override(changes object, names ...string) (*snapshot, error) {
	replaced := object{}
	for _, name := range names {
		if value, given := changes[name]; given {
			replaced[name] = value
		}
	}
	if len(replaced) == 0 {
		return s, nil
	}
	return s.agent.newSnapshot(merged(s.definition, replaced))
}

// subagent returns the roster agent of that name, or an inline one with s's tools.
func (s *snapshot) subagent(name string) *snapshot {
	if entry := s.roster[name]; entry != nil {
		return entry
	}
	inline := merged(s.inThread, object{"type": "inline", "name": name})
	delete(inline, "id")
	delete(inline, "version")
	return &snapshot{name: name, policies: s.policies, inThread: inline}
}

// pinRoster ties each roster entry to a version. An entry for a itself gets ownVersion.
func (a *Agent) pinRoster(multiagent any, ownVersion int) (any, error) {
	return mapRoster(multiagent, func(ref object) (object, error) {
		if ref["type"] == "self" || ref["id"] == a.ID {
			return object{"type": "agent", "id": a.ID, "version": float64(ownVersion)}, nil
		}
		v, err := a.sim.referencedVersion(ref)
		if err != nil {
			return nil, err
		}
		return v.reference(), nil
	})
}

// mapRoster returns a multiagent setting with its defaults filled in and each
// agent of its rosters replaced. Null stays null.
func mapRoster(multiagent any, replace func(object) (object, error)) (any, error) {
	if multiagent == nil {
		return multiagent, nil
	}
	setting, _ := multiagent.(object)
	switch setting["type"] {
	case "coordinator":
		return mapEntries(setting, "agents", replace)
	case "multiagent_20261001":
		result := merged(object{"advisor": object{"type": "disabled"}}, setting)
		for _, name := range []string{"subagents", "workflows"} {
			part := member[object](setting, name)
			if part["type"] == "disabled" {
				continue
			}
			part = merged(object{"type": "enabled", "inline_agents": object{"type": "enabled"}}, part)
			mapped, err := mapEntries(part, "predefined_agents", replace)
			if err != nil {
				return nil, err
			}
			result[name] = mapped
		}
		return result, nil
	}
	return nil, invalid("multiagent: type must be coordinator or multiagent_20261001")
}

func mapEntries(holder object, name string, replace func(object) (object, error)) (object, error) {
	entries := []any{}
	for _, entry := range member[[]any](holder, name) {
		ref := agentReference(entry)
		if ref["type"] == "advisor" {
			entries = append(entries, ref)
			continue
		}
		replaced, err := replace(ref)
		if err != nil {
			return nil, err
		}
		entries = append(entries, replaced)
	}
	return merged(holder, object{name: entries}), nil
}
