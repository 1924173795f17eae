package simulator

import (
	"cmp"
	"slices"
)

var (
	sandboxTools = []string{"bash", "read", "write", "edit", "glob", "grep"}
	builtinTools = append([]string{"web_fetch", "web_search"}, sandboxTools...)
)

const (
	alwaysAllow = "always_allow"
	alwaysAsk   = "always_ask"
	auto        = "auto"

	allow = "allow"
	ask   = "ask"
	deny  = "deny"
)

// policies map a tool, or "mcp:server/*", to its permission policy. A tool
// that is disabled maps to "".
type policies map[string]string

func (p policies) of(tool string) string {
	policy, listed := p[tool]
	if kind, server, _ := splitTool(tool); !listed && kind == mcpTool {
		return p["mcp:"+server+"/*"]
	}
	return policy
}

// resolveTools fills in a tool list's defaults as the API does.
func resolveTools(tools []any) ([]any, policies, error) {
	resolved, p := make([]any, len(tools)), policies{}
	for i, entry := range tools {
		tool, _ := entry.(object)
		kind, name := member[string](tool, "type"), member[string](tool, "name")
		server := member[string](tool, "mcp_server_name")
		var err error
		switch {
		case kind == "agent_toolset_20260401":
			tool, err = p.addToolset(tool, "", builtinTools, alwaysAllow)
		case kind == "mcp_toolset" && server != "":
			tool, err = p.addToolset(tool, "mcp:"+server+"/", []string{"*"}, alwaysAsk)
		case kind == "custom" && name != "":
			_, p["custom:"+name], err = resolveConfig(tool, defaultConfig(alwaysAllow))
		default:
			err = invalid("needs a known type, and the name of its tool or MCP server")
		}
		if err != nil {
			return nil, nil, invalid("tools[%d]: %v", i, err)
		}
		resolved[i] = tool
	}
	return resolved, p, nil
}

// addToolset notes the policies of a toolset, and returns it with its defaults filled in. The prefix
// is empty for the built-in tools.
func (p policies) addToolset(toolset object, prefix string, covered []string, fallback string) (object, error) {
	defaults, policy, err := resolveConfig(member[object](toolset, "default_config"), defaultConfig(fallback))
	if err != nil {
		return nil, err
	}
	for _, name := range covered {
		p[prefix+name] = policy
	}
	configs := []any{}
	for _, entry := range member[[]any](toolset, "configs") {
		given, _ := entry.(object)
		config, policy, err := resolveConfig(given, defaults)
		if err != nil {
			return nil, err
		}
		name := member[string](config, "name")
		if prefix == "" {
			name = cmp.Or(name, member[string](config, "type"))
			config["name"], config["type"] = name, name
		}
		unknownBuiltin := prefix == "" && !slices.Contains(builtinTools, name)
		if name == "" || unknownBuiltin {
			return nil, invalid("configs: no tool is named %q", name)
		}
		p[prefix+name] = policy
		configs = append(configs, config)
	}
	return merged(toolset, object{"default_config": defaults, "configs": configs}), nil
}

func defaultConfig(policy string) object {
	return object{"enabled": true, "permission_policy": object{"type": policy}}
}

func resolveConfig(given, defaults object) (config object, policy string, err error) {
	config = merged(given)
	for _, name := range []string{"enabled", "permission_policy"} {
		if config[name] == nil {
			config[name] = defaults[name]
		}
	}
	policy = member[string](member[object](config, "permission_policy"), "type")
	if policy != alwaysAllow && policy != alwaysAsk && policy != auto {
		return nil, "", invalid("permission_policy: type must be always_allow, always_ask or auto")
	}
	if !member[bool](config, "enabled") {
		policy = ""
	}
	return config, policy, nil
}

// An evaluation is how the platform treats a call, and the fields that say so.
type evaluation struct {
	permission string
	shown      fields
}

func evaluated(permission, detail string) evaluation {
	shown := fields{}.text("evaluated_permission", permission)
	if detail != "" {
		shown = shown.literal("evaluation", detail)
	}
	return evaluation{permission, shown}
}

func judged(permission, reason string) evaluation {
	detail := fields{}.text("type", permission)
	if reason != "" {
		detail = detail.text("reason_code", reason)
	}
	return evaluated(permission, `{"type":"auto","evaluated_permission":`+string(detail.object())+`}`)
}

var (
	byPolicy = map[string]evaluation{
		"":          evaluated(deny, ""),
		alwaysAllow: evaluated(allow, `{"type":"always_allow"}`),
		alwaysAsk:   evaluated(ask, `{"type":"always_ask"}`),
	}
	byJudgement = map[Judgement]evaluation{
		AutoAllow:         judged(allow, ""),
		AutoAsk:           judged(ask, "indeterminate"),
		AutoDeny:          judged(deny, "high_risk"),
		AutoIndeterminate: judged(deny, "indeterminate"),
	}
)

func evaluate(c Call, policy string) evaluation {
	e := byPolicy[policy]
	if policy == auto {
		e = byJudgement[cmp.Or(c.Auto, AutoAsk)]
	}
	if c.Shown == "" {
		return e
	}
	shown := must(decodeRaw(c.Shown))
	if permission := shown.text("evaluated_permission"); permission == allow || permission == deny {
		e.permission = permission
	} else if shown["evaluated_permission"] != nil {
		e.permission = ask
	}
	e.shown = membersOf(c.Shown)
	return e
}
