package policy

import "github.com/holdpoint/holdpoint/internal/rules/policy/shell"

var shellAnswers = map[shell.Answer]answer{shell.Yes: yes, shell.No: no, shell.Maybe: unsure}

func (l *loader) commands(entries []node, allows bool) callTest {
	listed := parseAll(l, entries, "command", shell.ParsePrefix)
	for i, prefix := range listed {
		if risk := prefix.Risk(); allows && risk != "" {
			l.warnf(entries[i], "%q is allowed with any arguments, and can %s", prefix, risk)
		}
	}
	return func(c *parsedCall) finding {
		line := c.commandLine()
		if line == nil {
			return c.lacks("command")
		}
		ask := line.RunsAny
		if allows {
			ask = line.RunsOnly
		}
		runs, reason := ask(listed)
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
