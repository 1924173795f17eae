package console

import (
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

var actions = map[string]string{
	"bash": "run a command", "edit": "edit a file", "write": "write a file", "read": "read a file",
	"glob": "list files", "grep": "search files", "web_fetch": "fetch a web page", "web_search": "search the web",
}

// action says what one of the platform's own tools does. It is empty for any other tool, whose
// name is no proof of what it does.
func action(t agentconfig.Tool) string {
	if t.Kind != agentconfig.Builtin {
		return ""
	}
	return actions[t.Name]
}

// targets has, for each of those tools, the field of its input that says what it acts on.
var targets = map[string]string{
	"bash": "command", "edit": "file_path", "write": "file_path", "read": "file_path",
	"glob": "pattern", "grep": "pattern", "web_fetch": "url", "web_search": "query",
}

// targetFor returns what an input has t act on, unless that is in doubt.
func (f field) targetFor(t agentconfig.Tool) (target string, ok bool) {
	return f.soleText(targets[t.Name])
}

// soleText returns the string in a field of an input, unless another field could be taken for it.
func (f field) soleText(name string) (text string, ok bool) {
	isNamed := func(inner field) bool { return strings.EqualFold(inner.Name, name) }
	i := slices.IndexFunc(f.Fields, isNamed)
	if i < 0 || f.Fields[i].value == nil || slices.ContainsFunc(f.Fields[i+1:], isNamed) {
		return "", false
	}
	return *f.Fields[i].value, true
}

// laidOutFor sets a command or a file's content apart, and shows an edit as a difference. An input
// that is not of the tool's usual shape stays as it is.
func (f field) laidOutFor(t agentconfig.Tool) field {
	if action(t) == "" || slices.ContainsFunc(f.Fields, func(inner field) bool { return inner.Repeated }) {
		return f
	}
	find := func(name string) int {
		return slices.IndexFunc(f.Fields, func(inner field) bool { return inner.Name == name && inner.value != nil })
	}
	command, content := find("command"), find("content")
	before, after := find("old_string"), find("new_string")
	switch {
	case t.Name == "bash" && command >= 0:
		f.Fields[command].Block = "command"
	case t.Name == "write" && content >= 0:
		f.Fields[content].Block = "file"
	case t.Name == "edit" && before >= 0 && after >= 0 && *f.Fields[before].value != *f.Fields[after].value:
		edit := diff(*f.Fields[before].value, *f.Fields[after].value)
		f.Fields[before] = field{Name: "old_string → new_string", Block: "edit", Diff: edit}
		f.Fields = slices.Delete(f.Fields, after, after+1)
	}
	return f
}
