package policy

import (
	"strings"

	"github.com/holdpoint/holdpoint/internal/rules/policy/shell"
)

var shellAnswers = map[shell.Answer]answer{shell.Yes: yes, shell.No: no, shell.Maybe: unsure}

func (l *loader) commands(m *matcher, n node, allows bool) callTest {
	entries := l.List(n)
	listed := parseAll(l, entries, "command", shell.ParsePrefix)
	m.commands = listed
	for i, prefix := range listed {
		if risk := prefix.Risk(); allows && risk != "" {
			l.warnf(entries[i], "%q is allowed with any arguments, and can %s", prefix, risk)
		}
	}
	if allows {
		return askLine((*shell.Line).RunsOnly, listed)
	}
	return askLine((*shell.Line).RunsAny, listed)
}

func (l *loader) readOnly(m *matcher, n node, allows bool) callTest {
	if !allows {
		l.Failf(n, "read_only is for a rule that allows")
	}
	if strings.ToLower(l.Text(n)) != "true" {
		l.Failf(n, "read_only can only be true; leave it out of any other rule")
	}
	return askLine((*shell.Line).ReadsOnly, m.commands)
}

func askLine(ask func(*shell.Line, []shell.Prefix) (shell.Answer, shell.Reason), listed []shell.Prefix) callTest {
	return func(c *parsedCall) finding {
		line := c.commandLine()
		if line == nil {
			return c.lacks("command")
		}
		runs, reason := ask(line, listed)
		return finding{shellAnswers[runs], reason.Phrase, reason.Quote}
	}
}

// commandLine returns what a call to bash runs. It is nil if the input does not say.
func (c *parsedCall) commandLine() *shell.Line {
	if c.line != nil {
		return c.line
	}
	command, isText := c.text("command")
	onlyRestarts := c.vars.Input["restart"] == true && !c.has("command")
	if isText || onlyRestarts {
		c.line = shell.Parse(command)
	}
	return c.line
}
