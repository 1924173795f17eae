// Package pilot makes the two documents of a pilot: the plan, and the result that sets what was
// observed against it. The gate freezes them and takes their signatures.
package pilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

// The limits of a plan.
const (
	MaxLine  = 300  // characters in the title, a regulation or a criterion
	MaxUse   = 4000 // characters in the intended use
	MaxLines = 30   // regulations, criteria or settings
)

// Plan is the body of an entry of evidence.KindPlan. Its period is the pilot's window.
type Plan struct {
	service.Heading
	IntendedUse   string      `json:"intended_use"`
	Configuration []Setting   `json:"configuration"`
	Regulations   []string    `json:"regulations"` // each with its version
	Criteria      []Criterion `json:"criteria"`
}

// Setting is one part of a configuration.
type Setting struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
	Label string `json:"label,omitzero"` // the agent that has the configuration, if one is known
}

// The kinds of setting, and the values of Mode.
const (
	Policy = "policy" // its version
	Mode   = "mode"
	Agent  = "agent" // the hash of its configuration

	Live      = "live"
	Observing = "observing"
)

// Criterion is a limit on a figure, or else a text for people to judge.
type Criterion struct {
	Text   string  `json:"text"`
	Figure string  `json:"figure,omitzero"`
	Limit  float64 `json:"limit"`
}

// AgentSetting describes an agent's configuration.
func AgentSetting(c call.Config) Setting {
	label := cmp.Or(c.Agent.Name, c.Agent.ID, "An unnamed agent")
	if c.Agent.Version != 0 {
		label += fmt.Sprint(", version ", c.Agent.Version)
	}
	if c.Agent.Model != "" {
		label += ", on " + c.Agent.Model
	}
	if c.Hash == "" {
		label = "Not known"
	}
	return Setting{Agent, c.Hash, secret.Mask(label)}
}

// CompilePlan checks a plan, and returns it under a user's name, ready to be frozen.
func CompilePlan(ctx context.Context, s store.Viewer, user string, plan Plan) (*Plan, error) {
	scope := service.Scope{Period: plan.Period, Workflow: plan.Workflow}
	plan.Heading = service.Heading{Title: plan.Title, Scope: scope, Seats: plan.Seats, By: user, Frozen: s.Now()}
	plan.Criteria, plan.Configuration = slices.Clone(plan.Criteria), slices.Clone(plan.Configuration)
	if err := s.View(ctx, func(r store.Reader) error { return plan.complete(ctx, r) }); err != nil {
		return nil, err
	}
	return &plan, nil
}

// complete checks the plan against the store, and spells out the agents that it names.
func (p *Plan) complete(ctx context.Context, r store.Reader) error {
	state, err := r.Service(ctx)
	if err != nil {
		return err
	}
	refusal := cmp.Or(p.checkTexts(), p.checkScope(state), p.checkConfiguration(), p.wordCriteria(), p.checkSeats(state))
	if refusal != "" {
		return refusal
	}
	for i, setting := range p.Configuration {
		if setting.Kind != Agent {
			continue
		}
		use, err := r.ConfigUse(ctx, setting.Value)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		p.Configuration[i] = AgentSetting(use.Config)
	}
	return nil
}

func (p *Plan) checkTexts() authority.Refusal {
	lines := append([]string{p.Title}, p.Regulations...)
	for _, c := range p.Criteria {
		lines = append(lines, c.Text)
	}
	switch {
	case p.Title == "":
		return "Give the pilot a title."
	case p.IntendedUse == "":
		return "State the intended use."
	case len(p.Regulations) == 0:
		return "Name the regulations that apply, each with its version."
	case len(p.Criteria) == 0:
		return "Set at least one acceptance criterion."
	case utf8.RuneCountInString(p.IntendedUse) > MaxUse:
		return authority.Refusal(fmt.Sprintf("Keep the intended use within %d characters.", MaxUse))
	case slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line) > MaxLine }):
		return authority.Refusal(fmt.Sprintf("Keep the title, each regulation and each criterion within %d characters.", MaxLine))
	case max(len(p.Regulations), len(p.Criteria), len(p.Configuration)) > MaxLines:
		return authority.Refusal(fmt.Sprintf("A plan has at most %d regulations, and as many criteria and configurations.", MaxLines))
	}
	return ""
}

func (p *Plan) checkScope(state *service.State) authority.Refusal {
	switch {
	case p.Period.From.IsZero() || p.Period.Until.IsZero():
		return "Give the first and the last day of the window."
	case p.Workflow != "" && !slices.Contains(state.Terms.Workflows, p.Workflow):
		return "The policy has no such workflow."
	}
	return ""
}

var (
	digest = regexp.MustCompile(`^[0-9a-f]{64}$`)
	role   = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
)

func (s Setting) valid() bool {
	switch s.Kind {
	case Mode:
		return s.Value == Live || s.Value == Observing
	case Policy, Agent:
		return digest.MatchString(s.Value)
	}
	return false
}

func (p *Plan) checkConfiguration() authority.Refusal {
	named := map[string]bool{}
	for _, s := range p.Configuration {
		if !s.valid() {
			const words = "%.80q names no %.10s. A policy or an agent's configuration is named by all 64 of its hexadecimal digits."
			return authority.Refusal(fmt.Sprintf(words, s.Value, s.Kind))
		}
		named[s.Kind] = true
	}
	if !named[Policy] || !named[Mode] || !named[Agent] {
		return "Name the policy, the mode and at least one agent's configuration. " +
			"Holdpoint knows a configuration once a session has had it."
	}
	return ""
}

// wordCriteria gives each measured criterion its text.
func (p *Plan) wordCriteria() authority.Refusal {
	for i, c := range p.Criteria {
		if c.Figure == "" {
			continue
		}
		f := figure(c.Figure)
		switch {
		case f == nil:
			return authority.Refusal(fmt.Sprintf("There is no figure %.40q.", c.Figure))
		case math.IsNaN(c.Limit) || c.Limit < 0 || c.Limit > 1e9 || (f.Unit == percent && c.Limit > 100):
			return authority.Refusal(f.Label + ": the limit must be a number from 0 up, and a share cannot be over 100.")
		}
		p.Criteria[i].Text = f.Label + ": " + f.Bound() + " " + number(c.Limit) + f.Unit
	}
	return ""
}

func (p *Plan) checkSeats(state *service.State) authority.Refusal {
	var roles []string
	for _, seat := range Seats {
		r := p.RoleOf(seat.Name)
		usable := len(r) <= MaxLine && role.MatchString(r) && !service.BuiltIn(r)
		if !usable || slices.Contains(roles, r) || len(p.Seats) != len(Seats) {
			return "The workflow owner, QA and security each need a role of their own, in lower case, and not admin, auditor or executor."
		}
		roles = append(roles, r)
	}
	if !slices.Contains(state.Terms.Roles, p.RoleOf(service.SeatQA)) {
		named := strings.Join(state.Terms.Roles, ", ")
		return authority.Refusal("QA approves the plan, so its role must be one that the policy names: " + named + ".")
	}
	return ""
}

// Seats lists those who decide, with the roles that a form starts with.
var Seats = []service.Seat{
	{Name: service.SeatOwner, Role: "process-owner"}, {Name: service.SeatQA, Role: "qa"}, {Name: service.SeatSecurity, Role: "security"},
}
