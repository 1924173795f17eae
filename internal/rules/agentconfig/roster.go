package agentconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

const (
	coordinator = "coordinator"
	multiagent  = "multiagent_20261001"
	enabled     = "enabled"
)

// Member is an agent on a roster.
type Member struct {
	Ref     string // an agent's id, or a path from the folder of the roster's file; empty if it is written in place
	Version int    // 0 for the latest
	Agent   *Agent // nil if it is unread
	Err     error  // why it is unread
}

// IsID reports whether ref is the id of an agent or a session, and not a path.
func IsID(ref string) bool {
	prefixed := strings.HasPrefix(ref, "agent_") || strings.HasPrefix(ref, "sesn_")
	return prefixed && !strings.ContainsAny(ref, `./\`)
}

// String is the reference as a person would write it.
func (m Member) String() string {
	if m.Version > 0 {
		return fmt.Sprintf("%s version %d", secret.MaskServers(m.Ref), m.Version)
	}
	return cmp.Or(secret.MaskServers(m.Ref), "an agent written in place")
}

var errOnlyNamed = errors.New("the configuration only names it")

// StartsCopies reports whether the agent can start threads that have its own tools: copies of itself,
// or agents that it defines as it runs.
func (a *Agent) StartsCopies() bool {
	definesAgents := a.settings["subagents.inline_agents"] != "" || a.settings["workflows.inline_agents"] != ""
	return definesAgents || a.settings["self"] != ""
}

func (a *Agent) readRoster() {
	roster := decodeAs[object](a.raw.Roster)
	switch textOf(roster["type"]) {
	case coordinator:
		a.addMembers(roster["agents"])
	case multiagent:
		on := func(v jsontext.Value) bool { return textOf(decodeAs[object](v)["type"]) != Disabled }
		for _, name := range []string{"subagents", "workflows"} {
			if !on(roster[name]) {
				continue
			}
			a.settings[name] = enabled
			part := decodeAs[object](roster[name])
			if on(part["inline_agents"]) {
				a.settings[name+".inline_agents"] = enabled
			}
			a.addMembers(part["predefined_agents"])
		}
		if on(roster["advisor"]) {
			a.set("advisor", textOf(decodeAs[object](roster["advisor"])["model"]), "")
		}
	default:
		if !absent(a.raw.Roster) {
			a.settings["multiagent"] = digest(textOf(a.raw.Roster))
			err := fmt.Errorf("its type %q is not one that Holdpoint knows", textOf(roster["type"]))
			a.Roster = []Member{{Ref: "multiagent", Err: err}}
		}
	}
}

// addMembers adds the entries of one list to the roster.
func (a *Agent) addMembers(list jsontext.Value) {
	for _, entry := range decodeAs[[]jsontext.Value](list) {
		d := decodeAs[definition](entry)
		keys := decodeAs[object](entry)
		ref := cmp.Or(decodeAs[string](entry), textOf(d.ID), textOf(keys["path"]), textOf(keys["manifest"]))
		m := Member{Ref: ref, Version: decodeAs[int](d.Version), Err: errOnlyNamed}
		if textOf(d.Type) == "advisor" {
			a.set("advisor", textOf(d.Model), "")
			continue
		}
		if !absent(d.Model) || !absent(d.Tools) {
			m.Agent, m.Err = d.agent()
		}
		listed := func(other Member) bool { return m.Ref != "" && other.Ref == m.Ref && other.Version == m.Version }
		switch {
		case textOf(d.Type) == "self", m.Ref == "self", a.isSelf(m):
			a.settings["self"] = enabled
		case !slices.ContainsFunc(a.Roster, listed):
			a.Roster = append(a.Roster, m)
		}
	}
}

// isSelf reports whether m stands for a itself, which the platform writes as a's id and version.
// A member that is given in full must also have a's configuration.
func (a *Agent) isSelf(m Member) bool {
	sameVersion := m.Version == 0 || m.Version == a.Version
	if a.ID == "" || m.Ref != a.ID || !sameVersion {
		return false
	}
	return m.Agent == nil || len(Diff(a.ownProfile(), m.Agent.ownProfile())) == 0
}
