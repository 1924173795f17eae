package policy

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// Baseline is the configuration that a workflow has approved.
type Baseline struct {
	Workflow string
	Profiles []agentconfig.Profile // any one is approved; never empty, and not to be changed
}

// Baselines returns the baseline of each workflow in name, as Workflow returned it, that pins one.
func (p *Policy) Baselines(name string) (baselines []Baseline) {
	for _, part := range verdict.ParseWorkflows(name) {
		i, found := slices.BinarySearchFunc(p.workflows, part, func(w workflow, name string) int { return cmp.Compare(w.name, name) })
		if found && len(p.workflows[i].baseline) > 0 {
			baselines = append(baselines, Baseline{part, p.workflows[i].baseline})
		}
	}
	return baselines
}

// baseline reads one profile or a list of them.
func (l *loader) baseline(n node) []agentconfig.Profile {
	if !n.Present() {
		return nil
	}
	items := []node{n}
	if n.Kind == yamltree.List {
		items = l.List(n)
	}
	profiles := make([]agentconfig.Profile, len(items))
	for i, item := range items {
		l.Pairs(item) // a baseline that pins nothing is a mistake
		l.fill(reflect.ValueOf(&profiles[i]).Elem(), item)
		l.checkToolLists(item, profiles[i])
	}
	return profiles
}

// checkToolLists refuses a list that the gateway would never compare. It keeps an empty one, which pins that there are no tools.
func (l *loader) checkToolLists(n node, profile agentconfig.Profile) {
	for _, system := range slices.Sorted(maps.Keys(profile.ToolLists)) {
		if l.policy.systems[system].MCP == "" {
			l.Failf(n, "unknown system %q under tool_lists; it needs an item in systems, with mcp", system)
		}
		if profile.ToolLists[system] == nil {
			profile.ToolLists[system] = map[string]string{}
		}
	}
	for _, member := range profile.Roster {
		if member.ToolLists != nil {
			l.Failf(n, "tool_lists has no effect under roster; the leading agent's covers its whole roster")
		}
	}
}

// fill reads n into a part of a profile. The keys are the profile's JSON names, so that the two cannot
// drift apart. Here "vaults: []" says something, so an empty value of the right shape is accepted.
func (l *loader) fill(v reflect.Value, n node) {
	empty := n.Kind == shapeOf(v) && len(n.Items) == 0 && n.Text == ""
	if !n.Present() || empty {
		return
	}
	element := func(n node) reflect.Value {
		e := reflect.New(v.Type().Elem()).Elem()
		l.fill(e, n)
		return e
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(l.Text(n))
	case reflect.Slice:
		for _, item := range l.List(n) {
			v.Set(reflect.Append(v, element(item)))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, pair := range l.Pairs(n) {
			v.SetMapIndex(reflect.ValueOf(pair.Key), element(pair))
		}
	default:
		var keys []string
		for field := range v.Type().Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			keys = append(keys, key)
		}
		f := l.Fields(n, nil, keys...)
		for i, key := range keys {
			l.fill(v.Field(i), f[key])
		}
	}
}

// shapeOf says how v is written in YAML.
func shapeOf(v reflect.Value) yamltree.Kind {
	switch v.Kind() {
	case reflect.String:
		return yamltree.Text
	case reflect.Slice:
		return yamltree.List
	}
	return yamltree.Map
}
