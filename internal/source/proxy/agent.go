package proxy

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

// The types of a reference to an agent.
const (
	plainAgent      = "agent"
	overriddenAgent = "agent_with_overrides"
)

// overrideKeys are the parts of an agent that a session can replace.
var overrideKeys = []string{"model", "system", "tools", "mcp_servers", "skills"}

// readReference reads the agent that a body names, as an object.
func readReference(body object) (ref object, err error) {
	switch {
	case !body.has("agent"):
		return nil, refuse(http.StatusBadRequest, "The body names no agent.")
	case body["agent"].Kind() == '"':
		return object{"type": encode(plainAgent), "id": body["agent"]}, nil
	}
	ref, err = readObject(body["agent"], "The agent")
	if err != nil {
		return nil, err
	}
	known := []string{"type", "id", "version"}
	switch kind := ref.text("type"); kind {
	case overriddenAgent:
		known = append(known, overrideKeys...)
	case plainAgent, "":
		ref["type"] = encode(plainAgent)
	default:
		return nil, forbidden("The agent has the type %.60q, which this release of Holdpoint does not know.", kind)
	}
	if _, err := readFields(body["agent"], "The agent", known...); err != nil {
		return nil, err
	}
	return ref, checkTools(ref)
}

// checkTools refuses a list of tools in which Holdpoint and the platform could find different permissions,
// or a list of MCP servers in which they could find different URLs.
func checkTools(agent object) error {
	if _, err := agent.objects("mcp_servers", "An MCP server"); err != nil {
		return err
	}
	tools, err := agent.objects("tools", "A tool")
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	once := func(names ...string) error {
		key := strings.TrimSpace(strings.Join(names, " "))
		if seen[key] {
			return forbidden("The tools have %.200q twice, so they could be read in two ways. Keep one.", key)
		}
		seen[key] = true
		return nil
	}
	for _, tool := range tools {
		set := tool.text("type")
		switch set {
		case "custom":
			set += " " + tool.text("name")
		case "mcp_toolset":
			set += " " + tool.text("mcp_server_name")
		}
		configs, err := tool.objects("configs", "An entry of configs")
		err = cmp.Or(err, once(set), checkSetting(tool, "default_config"), checkSetting(tool, "permission_policy"))
		for _, config := range configs {
			err = cmp.Or(err, once(set, config.text("name")), checkSetting(config, "permission_policy"), checkEntryType(config))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkTeam is checkTools for an agent and its roster, which the platform may have stored as they were written.
func checkTeam(lead *agentconfig.Agent) error {
	check := func(a *agentconfig.Agent) error {
		return checkTools(object{"tools": a.Tools(), "mcp_servers": a.RawServers()})
	}
	err := check(lead)
	for _, member := range lead.Roster {
		if member.Agent != nil {
			err = cmp.Or(err, check(member.Agent))
		}
	}
	return err
}

// checkSetting reads the object under a key, if there is one, and its own permission_policy.
func checkSetting(parent object, key string) error {
	if !parent.has(key) {
		return nil
	}
	setting, err := readObject(parent[key], key)
	if err != nil {
		return err
	}
	return checkSetting(setting, "permission_policy")
}

// checkEntryType refuses an entry of configs whose type and name are of two tools.
func checkEntryType(config object) error {
	if config.has("type") && config.text("type") != config.text("name") {
		return forbidden("An entry of configs has the type %.60q and the name %.60q. Make them the same.", config.text("type"),
			config.text("name"))
	}
	return nil
}

// agentVersion names a definition, which never changes, as one version of the API spells it.
type agentVersion struct {
	id, api string
	version int
}

// definition reads one version of an agent, or the latest for 0.
func (x *exchange) definition(id string, version int) ([]byte, error) {
	if !isPlainID(id) {
		return nil, refuse(http.StatusBadRequest, "%.100q is not the id of an agent.", id)
	}
	key := agentVersion{id, x.in.Header.Get("Anthropic-Version"), version}
	if raw, found := x.agents.Get(key); found {
		return raw, nil
	}
	if version == 0 {
		return x.get(x.ctx, "/v1/agents/"+id)
	}
	raw, err := x.get(x.ctx, "/v1/agents/"+id+"?version="+strconv.Itoa(version))
	if err == nil {
		x.agents.Put(key, raw)
	}
	return raw, err
}

// resolve returns the agent that a reference names, with its overrides and its roster. It pins
// the reference to that version, so that the agent cannot change between the check and its use.
func (x *exchange) resolve(ref object) (*agentconfig.Agent, error) {
	var version int
	if ref.has("version") && (json.Unmarshal(ref["version"], &version) != nil || version < 1) {
		return nil, refuse(http.StatusBadRequest, "The agent's version must be a whole number from 1.")
	}
	raw, err := x.definition(ref.text("id"), version)
	if err != nil {
		return nil, err
	}
	agent, err := x.withOverrides(raw, ref)
	if err != nil {
		return nil, err
	}
	if agent.ID != ref.text("id") || agent.Version < 1 {
		return nil, fmt.Errorf("%w: it is not the agent %s", errNoAnswer, ref.text("id"))
	}
	ref["version"] = encode(agent.Version)
	x.request.Agent, x.request.Version = agent.ID, agent.Version
	return agent, nil
}

// withOverrides reads a definition, with the parts that overrides replaces, and then its roster.
func (x *exchange) withOverrides(raw []byte, overrides object) (*agentconfig.Agent, error) {
	var definition object
	if err := json.Unmarshal(raw, &definition, rawjson.Lenient); err != nil || definition == nil {
		return nil, fmt.Errorf("%w: it is not an agent", errNoAnswer)
	}
	own, err := agentconfig.Parse(raw)
	if err != nil {
		return nil, forbidden("This release of Holdpoint cannot read the agent's tools.")
	}
	for _, key := range overrideKeys {
		if overrides.has(key) {
			definition[key] = overrides[key]
		}
	}
	agent, err := agentconfig.Parse(encode(definition))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "The tools are not a list of tools as the API spells them.")
	}
	agent.Roster = own.Roster // in which its copies of itself are known for what they are
	return agent, x.readRoster(agent)
}

func (x *exchange) readRoster(agent *agentconfig.Agent) error {
	for i, member := range agent.Roster {
		if member.Agent != nil || !agentconfig.IsID(member.Ref) {
			continue
		}
		raw, err := x.definition(member.Ref, member.Version)
		if err != nil {
			return err
		}
		agent.Roster[i].Agent, agent.Roster[i].Err = agentconfig.Parse(raw)
		if read := agent.Roster[i].Agent; read != nil {
			read.Roster = nil // the platform delegates only one level down
		}
	}
	return nil
}

// closureIn works out what an agent needs in a session that is in the given workflows.
func (x *exchange) closureIn(workflows string, agent *agentconfig.Agent) (inspect.Closure, error) {
	if err := checkTeam(agent); err != nil {
		return inspect.Closure{}, err
	}
	agent.Session = &agentconfig.Session{}
	closure, err := inspect.Close(x.policy, verdict.ParseWorkflows(workflows), agent)
	if err != nil {
		return closure, forbidden("This release of Holdpoint cannot change the agent's tools: %v.", err)
	}
	return closure, nil
}

// closeTools returns the override that closes an agent's tools, and those tools. They are nil if
// the agent needs none. It refuses an agent that no override can close.
func (x *exchange) closeTools(workflows string, agent *agentconfig.Agent) (call.Override, jsontext.Value, error) {
	closure, err := x.closureIn(workflows, agent)
	switch {
	case err != nil:
		return call.Override{}, nil, err
	case len(closure.Obstacles) > 0:
		return call.Override{}, nil, forbidden("%s", strings.Join(closure.Obstacles, " "))
	case closure.Closed == nil:
		return call.Override{}, nil, nil
	}
	return call.Override{Changes: closure.Changes, Asked: toolsOf(agent), Sent: toolsOf(closure.Closed)}, closure.Closed.Tools(), nil
}

func toolsOf(agent *agentconfig.Agent) agentconfig.Profile {
	profile := agent.Profile(nil)
	return agentconfig.Profile{Tools: profile.Tools, Details: profile.Details}
}

// configuration is the body of an entry about an agent that the proxy passed on.
func configuration(asked, sent jsontext.Value) []byte {
	return []byte(secret.Mask(string(encode(object{"asked": asked, "sent": sent}))))
}
