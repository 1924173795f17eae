package agentconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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
	return (strings.HasPrefix(ref, "agent_") || strings.HasPrefix(ref, "sesn_")) && !strings.ContainsAny(ref, `./\`)
}

// String is the reference as a person would write it.
func (m Member) String() string {
	if m.Version > 0 {
		return fmt.Sprintf("%s version %d", Mask(m.Ref), m.Version)
	}
	return cmp.Or(Mask(m.Ref), "an agent written in place")
}

var errOnlyNamed = errors.New("the configuration only names it")

// Copies reports whether the agent can start threads that have its own tools: copies of itself,
// or agents that it defines as it runs.
func (a *Agent) Copies() bool {
	return a.settings["self"] != "" || a.settings["subagents.inline_agents"] != "" || a.settings["workflows.inline_agents"] != ""
}

func (a *Agent) readRoster() {
	roster := as[object](a.raw.Roster)
	switch text(roster["type"]) {
	case coordinator:
		a.enrol(roster["agents"])
	case multiagent:
		on := func(v jsontext.Value) bool { return text(as[object](v)["type"]) != Disabled }
		for _, name := range []string{"subagents", "workflows"} {
			if part := as[object](roster[name]); on(roster[name]) {
				a.settings[name] = enabled
				if on(part["inline_agents"]) {
					a.settings[name+".inline_agents"] = enabled
				}
				a.enrol(part["predefined_agents"])
			}
		}
		if on(roster["advisor"]) {
			a.set("advisor", text(as[object](roster["advisor"])["model"]), "")
		}
	default:
		if !absent(a.raw.Roster) {
			a.settings["multiagent"] = digest(text(a.raw.Roster))
			a.Roster = []Member{{Ref: "multiagent", Err: fmt.Errorf("its type %q is not one that Holdpoint knows", text(roster["type"]))}}
		}
	}
}

// enrol adds the entries of one list to the roster.
func (a *Agent) enrol(list jsontext.Value) {
	for _, entry := range as[[]jsontext.Value](list) {
		d := as[definition](entry)
		m := Member{Ref: cmp.Or(as[string](entry), text(d.ID)), Version: as[int](d.Version), Err: errOnlyNamed}
		if text(d.Type) == "advisor" {
			a.set("advisor", text(d.Model), "")
			continue
		}
		if !absent(d.Model) || !absent(d.Tools) {
			m.Agent, m.Err = d.agent()
		}
		listed := func(other Member) bool { return m.Ref != "" && other.Ref == m.Ref && other.Version == m.Version }
		switch {
		case text(d.Type) == "self", m.Ref == "self", a.is(m):
			a.settings["self"] = enabled
		case !slices.ContainsFunc(a.Roster, listed):
			a.Roster = append(a.Roster, m)
		}
	}
}

// is reports whether m is the platform's way to write self. An id and a version alone do not show
// that, where the member is given in full.
func (a *Agent) is(m Member) bool {
	if a.ID == "" || m.Ref != a.ID || m.Version != 0 && m.Version != a.Version {
		return false
	}
	return m.Agent == nil || len(Diff(a.ownProfile(), m.Agent.ownProfile())) == 0
}
