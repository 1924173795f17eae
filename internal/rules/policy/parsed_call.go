package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/policy/shell"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// parsedCall is a call as rules see it. Each part is parsed at most once, however many rules ask.
type parsedCall struct {
	policy   *Policy
	tool     agentconfig.Tool
	input    []byte
	vars     expr.Vars
	doubts   []string
	fetched  Fetched
	counting Counting

	debits  []verdict.Debit // of the rules so far whose limits it fits
	readers []*rule         // those so far whose conditions depend on the record

	line   *shell.Line // nil until a rule needs it, as are the next three
	file   *target
	url    *address
	secret *finding
}

func (p *Policy) parseCall(c Call) *parsedCall {
	parsed := &parsedCall{policy: p, tool: c.Tool, input: c.Input, doubts: append([]string(nil), c.Doubts...)}
	parsed.fetched, parsed.counting = c.Fetched, c.Counting
	parsed.vars = expr.Vars{
		Now:        c.Now,
		Evaluation: c.Evaluation,
		Tool:       expr.Tool{Kind: string(c.Tool.Kind), Server: c.Tool.Server, Name: c.Tool.Name},
		Agent:      expr.Agent(c.Agent),
		Session:    p.sessionOf(c),
	}
	if c.Earlier != nil {
		parsed.vars.Earlier = earlierByPattern{c.Earlier, p.askedAbout}
	}
	parsed.vars.Input, parsed.vars.InputErr = expr.Decode(c.Input)
	parsed.addDoubts()
	return parsed
}

func (p *Policy) sessionOf(c Call) expr.Session {
	s, placing := c.Session, c.Session.Metadata
	if s.PlacedByToken {
		placing = nil
	}
	if s.StartedBy == "" && p.StartedBy(s.Metadata) != "" {
		s.StartedBy, s.StartedByBasis = p.StartedBy(s.Metadata), "metadata"
	}
	return expr.Session{
		ID: s.ID, Title: s.Title, Environment: s.Environment, Metadata: s.Metadata,
		Workflows:   p.workflowsOf(s.Workflow, c.Agent.ID, placing),
		Application: s.Application, StartedBy: s.StartedBy, StartedByBasis: s.StartedByBasis,
	}
}

// addDoubts adds a doubt for each way in which the call is malformed, unless the caller has raised it.
func (c *parsedCall) addDoubts() {
	if !fullyNamed(c.tool) && !c.hasDoubt("name its tool") {
		c.doubts = append(c.doubts, "The call does not name its tool.")
	}
	repeated, isRepeat := errors.AsType[*expr.RepeatedKey](c.vars.InputErr)
	if isRepeat && !c.hasDoubt("duplicate keys") {
		c.doubts = append(c.doubts, c.explain(finding{unsure, "The input repeats the key", repeated.Key})+".")
	}
	if !isRepeat && c.vars.InputErr != nil {
		c.doubts = append(c.doubts, "The input "+shorten(c.vars.InputErr.Error())+".")
	}
	if c.tool.Kind != agentconfig.Builtin {
		return
	}
	for _, field := range builtinTextFields[c.tool.Name] {
		if _, isText := c.text(field); c.has(field) && !isText {
			c.doubts = append(c.doubts, fmt.Sprintf("The input's %s is not text.", field))
		}
	}
}

// hasDoubt reports whether one of the doubts contains text.
func (c *parsedCall) hasDoubt(text string) bool {
	return slices.ContainsFunc(c.doubts, func(doubt string) bool { return strings.Contains(doubt, text) })
}

// fullyNamed reports whether t has a known kind and a name, and a server if and only if it is an MCP tool.
func fullyNamed(t agentconfig.Tool) bool {
	switch t.Kind {
	case agentconfig.MCP:
		return t.Name != "" && t.Server != ""
	case agentconfig.Builtin, agentconfig.Custom:
		return t.Name != "" && t.Server == ""
	}
	return false
}

func (c *parsedCall) has(field string) bool {
	_, ok := c.vars.Input[field]
	return ok
}

func (c *parsedCall) text(field string) (string, bool) {
	text, ok := c.vars.Input[field].(string)
	return text, ok
}

var unreadable = finding{answer: unsure, phrase: "the input cannot be read"}

// lacks is the finding of a matcher that needs field and cannot have it.
func (c *parsedCall) lacks(field string) finding {
	if c.vars.InputErr != nil {
		return unreadable
	}
	return finding{answer: unsure, phrase: withQuote("the input has no text under", field)}
}
