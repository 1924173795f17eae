package console

import (
	"context"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

// namedCall is a call under its headline. The template "headline" sets the agent's values apart.
type namedCall struct {
	Path     string
	Headline policy.Headline
	Also     []policy.Headline // those of its other rules
	Edit     policy.Headline   // what it would change in a file; may be nil
}

// ShowsValues reports whether any of the headlines has a value from the agent.
func (n namedCall) ShowsValues() bool {
	all := slices.Concat(n.Headline, n.Edit, slices.Concat(n.Also...))
	return slices.ContainsFunc(all, func(p policy.Phrase) bool { return p.Value != "" })
}

// nameCall works out what a call would do, in the words of the policy that judged it or else in ours.
func nameCall(ctx context.Context, r store.Reader, c *call.Call) (namedCall, error) {
	named := namedCall{Path: callPath(c.Session, c.ID)}
	if c.Erased != nil {
		named.Headline = policy.Headline{{Words: "An erased call"}}
		return named, nil
	}
	entry, err := r.Entry(ctx, c.Seq)
	if err != nil {
		return named, err
	}
	var input []byte
	if attempted := wire.ParseEvent(entry.Body).Call; attempted != nil {
		input = attempted.Input
	}
	var all []policy.Headline
	if c.Verdict != nil {
		judge, err := policies.Judge(ctx, r, c.Verdict)
		if err != nil {
			return named, err
		}
		all = judge.Headlines(c.Verdict.Verdict, c.Tool, input)
	}
	if len(all) == 0 {
		all = append(all, plainHeadline(c, input))
	}
	named.Headline, named.Also = all[0], all[1:]
	named.Edit = editInBrief(c.Tool, input, named.Headline)
	return named, nil
}

// plainHeadline names the tool, and what it is used on. It claims to know what a tool does only of the platform's own.
func plainHeadline(c *call.Call, input []byte) policy.Headline {
	if does := action(c.Tool); does != "" {
		h := policy.Headline{{Words: strings.ToUpper(does[:1]) + does[1:]}}
		if target, ok := readInput([]byte(secret.Mask(string(input)))).targetFor(c.Tool); ok {
			h = append(h, policy.Phrase{Words: ": "}, policy.ValuePhrase(target))
		}
		return h
	}
	h := policy.Headline{{Words: "Use "}, policy.ValuePhrase(c.Tool.String())}
	if c.Tool.String() == "" {
		h = policy.Headline{{Words: "Use an unnamed tool"}}
	}
	if c.Link != nil && c.Link.ID != "" {
		h = append(h, policy.Phrase{Words: " on "}, policy.ValuePhrase(c.Link.ID))
	}
	return h
}
