package agentconfig

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
)

// Baseline writes profiles as the value of a workflow's baseline key: one as a map, more as a list.
func Baseline(profiles ...Profile) (string, error) {
	raw, err := json.Marshal(profiles, allowInvalidUTF8, json.Deterministic(true))
	if err != nil {
		return "", err
	}
	list, err := yamltree.ParseJSON(raw)
	if len(list.Items) == 1 {
		list = list.Items[0]
	}
	return yamlText(list), err
}

func yamlText(n node) string { return strings.Join(yamlLines(n), "\n") + "\n" }

// yamlLines writes a map or a list in block style. Unlike a YAML library it escapes hidden
// characters, so the text is safe to show and still reads back the same.
func yamlLines(n node) (lines []string) {
	for _, item := range n.Items {
		head := "-"
		if n.Kind == yamltree.Map {
			head = yamlScalar(textNode("", item.Key)) + ":"
		}
		if short, ok := yamlInline(item); ok {
			lines = append(lines, head+" "+short)
			continue
		}
		inner := yamlLines(item)
		if n.Kind == yamltree.List {
			head, inner = "- "+inner[0], inner[1:]
		}
		lines = append(lines, head)
		for _, line := range inner {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

// yamlInline writes the values that read best on one line.
func yamlInline(n node) (string, bool) {
	var items []string
	for _, item := range n.Items {
		if item.Kind != yamltree.Text || !yamlWord.MatchString(item.Text) {
			return "", false
		}
		items = append(items, yamlScalar(item))
	}
	switch {
	case n.Kind == yamltree.List:
		return "[" + strings.Join(items, ", ") + "]", true
	case n.Kind != yamltree.Map:
		return yamlScalar(n), true
	case len(items) == 0:
		return "{}", true
	}
	onlyType := len(items) == 1 && n.Items[0].Key == "type"
	return "{type: " + items[0] + "}", onlyType && n.Key != ""
}

var (
	yamlWord    = regexp.MustCompile(`^[\w.-]+$`)
	yamlPlain   = regexp.MustCompile(`^[a-zA-Z]([\w ./,;()*@=?-]|:[\w/])*$`)
	yamlKeyword = regexp.MustCompile(`(?i)^(true|false|null|yes|no|on|off|y|n)$| $`)
)

func yamlScalar(n node) string {
	if yamlPlain.MatchString(n.Text) && !yamlKeyword.MatchString(n.Text) {
		return n.Text
	}
	line, _ := visible.JSONLine(jsontext.Value(n.AppendJSON(nil))) // that is valid JSON
	return strings.TrimSpace(string(line))
}
