package console

import (
	"slices"
	"strings"
	"unicode"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// editInBrief says what the platform's edit tool would change, and in which file unless the headline has that.
// It is nil for any other tool, and for an input of an unusual shape.
func editInBrief(t agentconfig.Tool, input []byte, headline policy.Headline) policy.Headline {
	if action(t) == "" || t.Name != "edit" {
		return nil
	}
	f := readInput([]byte(secret.Mask(string(input))))
	before, hasBefore := f.soleText("old_string")
	after, hasAfter := f.soleText("new_string")
	if !hasBefore || !hasAfter || before == after {
		return nil
	}
	from, to := differingParts([]rune(before), []rune(after))
	h := policy.Headline{{Words: "From "}, policy.ValuePhrase(from), {Words: " to "}, policy.ValuePhrase(to)}
	if slices.ContainsFunc(f.Fields, func(inner field) bool { return inner.Name == "replace_all" && inner.Text != "false" }) {
		h = append(h, policy.Phrase{Words: " everywhere"})
	}
	if file, ok := f.targetFor(t); ok && !slices.Contains(headline, policy.Phrase{Value: file}) {
		h = append(h, policy.Phrase{Words: " in "}, policy.ValuePhrase(endOf(file)))
	}
	return h
}

// endOf shortens a path from its start, so that the file's name stays.
func endOf(path string) string {
	const most = 40
	if all := []rune(path); len(all) > most {
		return "…" + string(all[len(all)-most:])
	}
	return path
}

// differingParts leaves out what two texts share at their start and at their end, but for a few words.
func differingParts(a, b []rune) (from, to string) {
	const around = 14 // characters
	shorter, start, end := min(len(a), len(b)), 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	lead, trail := string(a[:start]), string(a[len(a)-end:])
	if start > around {
		near := a[start-around : start]
		lead = "…" + string(near[slices.IndexFunc(near, unicode.IsSpace)+1:])
	}
	if end > around {
		trail = string(a[len(a)-end:][:around])
		if i := strings.LastIndexFunc(trail, unicode.IsSpace); i > 0 {
			trail = trail[:i]
		}
		trail += "…"
	}
	part := func(text []rune) string {
		return strings.ReplaceAll(lead+string(text[start:len(text)-end])+trail, "\n", "⏎")
	}
	return part(a), part(b)
}
