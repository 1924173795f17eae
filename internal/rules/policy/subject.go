package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/policy/shell"
)

// subject is a call as rules see it. Each part is parsed at most once, however many rules ask.
type subject struct {
	policy *Policy
	tool   agentconfig.Tool
	input  []byte
	vars   expr.Vars
	doubts []string

	line   *shell.Line // nil until a rule needs it, as are the next three
	file   *target
	url    *address
	secret *finding
}

func (p *Policy) subject(c Call) *subject {
	s := &subject{policy: p, tool: c.Tool, input: c.Input, vars: expr.Vars{
		Evaluation: c.Evaluation,
		Tool:       expr.Tool{Kind: string(c.Tool.Kind), Server: c.Tool.Server, Name: c.Tool.Name},
		Agent:      expr.Agent(c.Agent),
		Session: expr.Session{
			ID: c.Session.ID, Title: c.Session.Title, Environment: c.Session.Environment, Metadata: c.Session.Metadata,
			Workflows: p.workflowsOf(c.Session.Workflow, c.Agent.ID, c.Session.Metadata),
		},
	}}
	if c.Earlier != nil {
		s.vars.Earlier = lookBack{c.Earlier, p.askedAbout}
	}
	s.doubts = append(s.doubts, c.Doubts...)
	if !identified(c.Tool) && !s.doubted("name its tool") {
		s.doubts = append(s.doubts, "The call does not name its tool.")
	}
	s.vars.Input, s.vars.InputErr = expr.Decode(c.Input)
	switch repeat, repeats := errors.AsType[*expr.RepeatedKey](s.vars.InputErr); {
	case repeats && s.doubted("duplicate keys"):
	case repeats:
		s.doubts = append(s.doubts, s.words(finding{unsure, "The input repeats the key", repeat.Key})+".")
	case s.vars.InputErr != nil:
		s.doubts = append(s.doubts, "The input "+shorten(s.vars.InputErr.Error())+".")
	}
	if c.Tool.Kind == agentconfig.Builtin {
		for _, field := range builtins[c.Tool.Name] {
			if _, ok := s.text(field); !ok && s.has(field) {
				s.doubts = append(s.doubts, fmt.Sprintf("The input's %s is not text.", field))
			}
		}
	}
	return s
}

// doubted reports whether the caller has already raised a doubt in these words.
func (s *subject) doubted(words string) bool {
	return slices.ContainsFunc(s.doubts, func(doubt string) bool { return strings.Contains(doubt, words) })
}

func identified(t agentconfig.Tool) bool {
	known := slices.Contains([]agentconfig.Kind{agentconfig.Builtin, agentconfig.MCP, agentconfig.Custom}, t.Kind)
	return known && t.Name != "" && (t.Server != "") == (t.Kind == agentconfig.MCP)
}

func (s *subject) has(field string) bool {
	_, ok := s.vars.Input[field]
	return ok
}

func (s *subject) text(field string) (string, bool) {
	text, ok := s.vars.Input[field].(string)
	return text, ok
}

var unreadable = finding{answer: unsure, phrase: "the input cannot be read"}

// lacks is the finding of a matcher that needs field and cannot have it.
func (s *subject) lacks(field string) finding {
	if s.vars.InputErr != nil {
		return unreadable
	}
	return finding{answer: unsure, phrase: naming("the input has no text under", field)}
}
