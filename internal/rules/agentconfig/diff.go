package agentconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Difference is one way in which a configuration departs from a baseline.
type Difference struct {
	What   string `json:"what"`         // such as "the permission of mcp:qms/update"
	Was    string `json:"was,omitzero"` // empty if the baseline lacks it
	Now    string `json:"now,omitzero"` // empty if the configuration lacks it
	Retest string `json:"retest"`       // the paths to test again, in a sentence
}

// String says what differs, in a sentence.
func (d Difference) String() string {
	what := d.What
	if rest, ok := strings.CutPrefix(what, "the "); ok {
		what = "The " + rest
	}
	switch {
	case d.Was == "":
		return fmt.Sprintf("%s is new: %s.", what, d.Now)
	case d.Now == "":
		return fmt.Sprintf("%s is gone; the baseline has %s.", what, d.Was)
	}
	return fmt.Sprintf("%s is %s; the baseline has %s.", what, d.Now, d.Was)
}

// Diff lists how now departs from baseline in what the agent can do, always in the same order.
// A stricter configuration differs too: it is not the one that was tested.
func Diff(baseline, now Profile) []Difference {
	var found differences
	found.add("the model", baseline.Model, now.Model, retestEverything)
	found.add("the system prompt", baseline.Prompt, now.Prompt, retestEverything)
	found.addList("the list of skills", baseline.Skills, now.Skills,
		"Retest every path on which the agent uses a skill.")
	found.addList("the list of vaults", baseline.Vaults, now.Vaults,
		"Retest every tool that uses a credential, and what that credential can reach.")
	for _, name := range changedKeys(baseline.Servers, now.Servers) {
		found.add("the URL of the MCP server "+name, baseline.Servers[name], now.Servers[name],
			fmt.Sprintf("Retest every tool of mcp:%s/*, and confirm which system it reaches.", name))
	}
	for _, tool := range changedKeys(baseline.Tools, now.Tools) {
		found.addTool(tool, baseline.permission(tool), now.permission(tool))
	}
	for _, tool := range changedKeys(baseline.Details, now.Details) {
		cameOrWent := (baseline.permission(tool) == Disabled) != (now.permission(tool) == Disabled)
		if !cameOrWent { // otherwise the tool itself is listed
			found.addDetail(tool, baseline.Details[tool], now.Details[tool])
		}
	}
	found.addToolLists(baseline.ToolLists, now.ToolLists)
	for _, name := range changedKeys(baseline.Settings, now.Settings) {
		found.add("the setting "+name, baseline.Settings[name], now.Settings[name], retestOfSetting(name))
	}
	found.addRoster(baseline.Roster, now.Roster)
	return found
}

const retestEverything = "Retest every path: the agent may now choose other calls."

func retestOfSetting(name string) string {
	switch name {
	case "speed", "inference_geo", "advisor", "definition":
		return retestEverything
	case "execution_identity":
		return "Retest every tool that acts under this identity, and what it can reach."
	}
	return "Retest delegation, and the calls that other threads make."
}

type differences []Difference

func (found *differences) add(what, was, now, retest string) {
	if was != now {
		*found = append(*found, Difference{what, was, now, retest})
	}
}

func (found *differences) addList(what string, was, now []string, retest string) {
	if !slices.Equal(was, now) {
		found.add(what, strings.Join(sortedSet(was), ", "), strings.Join(sortedSet(now), ", "), retest)
	}
}

func (found *differences) addTool(tool, was, now string) {
	switch {
	case was == now:
		return
	case was == Disabled:
		found.add("the tool "+tool, "", now,
			fmt.Sprintf("Test the allow, deny and timeout paths of %s, and look for other routes that it opens.", tool))
	case now == Disabled:
		found.add("the tool "+tool, was, "",
			fmt.Sprintf("Retest the work that used %s: the agent may look for another route.", tool))
	default:
		found.add("the permission of "+tool, was, now, fmt.Sprintf("Retest the allow, deny and timeout paths of %s.", tool))
	}
}

func (found *differences) addDetail(tool, was, now string) {
	if strings.HasPrefix(tool, "web_") {
		found.add("the limit on "+tool, was, now,
			fmt.Sprintf("Retest %s with a domain that it may reach, and one that it may not.", tool))
		return
	}
	found.add("the definition of "+tool, was, now, fmt.Sprintf("Retest %s, and every rule that reads its input.", tool))
}

func (found *differences) addToolLists(was, now ToolLists) {
	for _, system := range slices.Sorted(maps.Keys(was)) {
		if !has(now, system) {
			continue
		}
		for _, name := range changedKeys(was[system], now[system]) {
			found.addListedTool(Tool{MCP, system, name}.String(), was[system][name], now[system][name])
		}
	}
}

func (found *differences) addListedTool(tool, was, now string) {
	switch {
	case was == "":
		found.add("the system's tool "+tool, "", now,
			fmt.Sprintf("Read what the system tells the agent about %s, give it a rule, and test that rule.", tool))
	case now == "":
		found.add("the system's tool "+tool, was, "",
			fmt.Sprintf("Retest the work that used %s: the agent may look for another route.", tool))
	default:
		found.add("the description or schema of "+tool, was, now,
			fmt.Sprintf("Read what the system now tells the agent about %s. Retest it, and every rule that reads its input.", tool))
	}
}

func (found *differences) addRoster(was, now map[string]Profile) {
	for _, name := range keysOfBoth(was, now) {
		member := fmt.Sprintf("the roster agent %q", name)
		switch {
		case !has(was, name):
			found.add(member, "", now[name].summary(), fmt.Sprintf("Test delegation to %q, and every tool that it has.", name))
		case !has(now, name):
			found.add(member, was[name].summary(), "", fmt.Sprintf("Retest the work that was delegated to %q.", name))
		default:
			for _, d := range Diff(was[name], now[name]) {
				found.add(d.What+" in "+member, d.Was, d.Now, d.Retest)
			}
		}
	}
}

func (p Profile) summary() string {
	if p.Model == "" && p.Tools == nil {
		return "an agent that could not be read"
	}
	tools := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Tools)), func(tool string) bool { return p.Tools[tool] == Disabled })
	if len(tools) == 0 {
		return "an agent with no tools"
	}
	return "an agent with " + strings.Join(tools, ", ")
}

// changedKeys lists, in order, the keys whose values differ.
func changedKeys(a, b map[string]string) []string {
	return slices.DeleteFunc(keysOfBoth(a, b), func(key string) bool { return a[key] == b[key] })
}

func keysOfBoth[V any](a, b map[string]V) []string {
	return sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))
}
