package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy/expr"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// The bounds that keep a headline on the first screen of a phone.
const (
	maxHeadline       = 200 // characters in a template
	maxHeadlineValues = 4
	maxValueWidth     = 60 // characters as they are shown
)

// Headline says in plain words what a call would do. It is worked out whenever it is shown and is
// never stored, so it goes when the call's input is erased.
type Headline []Phrase

// Phrase is a part of a headline. Whoever shows one has to set Value apart from Words.
type Phrase struct {
	Words string // the policy's or our own; if set, the rest is empty

	Value     string // the agent's, with credentials masked
	Shortened bool
	Gap       string // in place of a value: missing, empty or unreadable
}

// String puts the agent's values in quotes that they cannot break out of.
func (h Headline) String() string {
	var b strings.Builder
	for _, p := range h {
		switch {
		case p.Words != "":
			b.WriteString(p.Words)
		case p.Gap != "":
			b.WriteString("(" + p.Gap + ")")
		case p.Shortened:
			b.WriteString(strconv.Quote(visible.Line(p.Value)) + "…")
		default:
			b.WriteString(strconv.Quote(visible.Line(p.Value)))
		}
	}
	return b.String()
}

// ValuePhrase bounds a value from the agent. A hidden character counts for the length of its escape.
func ValuePhrase(value string) Phrase {
	if strings.TrimSpace(value) == "" {
		return Phrase{Gap: "empty"}
	}
	value = secret.Mask(value) // first, since half a credential is not recognised
	width := 0
	for offset, r := range value {
		width += utf8.RuneCountInString(visible.Line(string(r)))
		if width > maxValueWidth {
			return Phrase{Value: value[:offset], Shortened: true}
		}
	}
	return Phrase{Value: value}
}

// template is a headline as a rule writes it: "Close deviation {input.deviation_id}".
type template []slot

// slot is words or an expression.
type slot struct {
	words string
	value *expr.Expr
}

func (l *loader) headline(n node) template {
	source := strings.TrimSpace(l.Text(n))
	if source == "" {
		return nil
	}
	t, err := parseTemplate(source)
	if err != nil {
		l.Failf(n, "headline: %v", err)
	}
	return t
}

func parseTemplate(source string) (t template, err error) {
	const advice = "put each value in one pair of braces, as in Close deviation {input.deviation_id}"
	switch {
	case !printable(source):
		return nil, errors.New("it must be one line of visible characters")
	case utf8.RuneCountInString(source) > maxHeadline:
		return nil, fmt.Errorf("it can have at most %d characters", maxHeadline)
	}
	hasWords, values := false, 0
	for rest := source; rest != ""; {
		words, after, opens := strings.Cut(rest, "{")
		inside, after, closes := strings.Cut(after, "}")
		switch {
		case strings.Contains(words, "}"):
			return nil, fmt.Errorf("a } has no { before it; %s", advice)
		case opens && !closes:
			return nil, fmt.Errorf("a { is never closed; %s", advice)
		case opens && (strings.Contains(inside, "{") || strings.TrimSpace(inside) == ""):
			return nil, fmt.Errorf("{%s} is no value; %s", inside, advice)
		}
		if words != "" {
			t, hasWords = append(t, slot{words: words}), hasWords || strings.TrimSpace(words) != ""
		}
		if opens {
			value, err := expr.OfInput.Shown(inside)
			if err != nil {
				return nil, fmt.Errorf("{%s}: %w", inside, err)
			}
			t, values = append(t, slot{value: value}), values+1
		}
		rest = after
	}
	switch {
	case !hasWords:
		return nil, errors.New("it needs words of its own, or the agent would write all of it")
	case values > maxHeadlineValues:
		return nil, fmt.Errorf("it can have at most %d values", maxHeadlineValues)
	}
	return t, nil
}

func (t template) fill(vars *expr.Vars) (h Headline) {
	for _, s := range t {
		h = append(h, s.fill(vars))
	}
	return h
}

func (s slot) fill(vars *expr.Vars) Phrase {
	if s.value == nil {
		return Phrase{Words: s.words}
	}
	if s.value.Absent(vars) {
		return Phrase{Gap: "missing"}
	}
	value, err := s.value.Spelled(vars)
	if err != nil {
		return Phrase{Gap: "unreadable"}
	}
	return ValuePhrase(value)
}

// Headlines returns those of the rules in v, which this policy gave for the tool and the input, in
// the order of v.Rules. A rule that cannot tell gives none, since its words may not be true of the call.
func (p *Policy) Headlines(v verdict.Verdict, tool agentconfig.Tool, input []byte) (all []Headline) {
	var vars *expr.Vars
	for _, m := range v.Rules {
		r := p.ruleNamed(m.Name)
		if r == nil || r.headline == nil || m.Unsure {
			continue
		}
		if vars == nil {
			// An expression could take a credential apart, so it sees none.
			vars = &p.parseCall(Call{Tool: tool, Input: []byte(secret.Mask(string(input)))}).vars
		}
		h := r.headline.fill(vars)
		if !slices.ContainsFunc(all, func(other Headline) bool { return slices.Equal(other, h) }) {
			all = append(all, h)
		}
	}
	return all
}
