package starter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// System is a system to put behind the gateway.
type System struct {
	policy.System
	Tools []mcpwire.Tool // as it lists them; empty if they are not known
}

// WithSystems returns the starter policy for systems that are each spelt NAME=URL or NAME=URL,VARIABLE.
// So they meet the checks of a policy before anyone sends them a credential.
func WithSystems(spelt []string) (*policy.Policy, error) {
	var found inventory
	for _, text := range spelt {
		var s System
		name, rest, _ := strings.Cut(text, "=")
		s.MCP, s.Credential.Env, _ = strings.Cut(rest, ",")
		s.Name = name
		if s.Name == "" || s.MCP == "" {
			return nil, errors.New("write NAME=URL,VARIABLE, as in qms=https://qms.example/mcp,HOLDPOINT_SYSTEM_QMS")
		}
		if slices.ContainsFunc(found.Systems, func(other System) bool { return other.Name == s.Name }) {
			return nil, fmt.Errorf("the name %q is given twice", s.Name)
		}
		found.Systems = append(found.Systems, s)
	}
	p, err := found.policy()
	if fault, ok := errors.AsType[*yamltree.Error](err); ok { // whose line is of no file
		return nil, errors.New(strings.Replace(fault.Cause, "token_env must", "what follows the comma must", 1))
	}
	return p, err
}
