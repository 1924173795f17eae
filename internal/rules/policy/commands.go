package policy

import "github.com/holdpoint/holdpoint/internal/rules/policy/shell"

func (l *loader) commands(entries []node, every bool) func(*subject) finding {
	listed := parseAll(l, entries, "command", shell.ParsePrefix)
	for i, prefix := range listed {
		if risk := prefix.Risk(); every && risk != "" {
			l.warnf(entries[i], "%q is allowed with any arguments, and can %s", prefix, risk)
		}
	}
	return func(s *subject) finding {
		if s.line == nil {
			command, ok := s.text("command")
			if restart := s.vars.Input["restart"] == true && !s.has("command"); !ok && !restart {
				return s.lacks("command")
			}
			s.line = shell.Parse(command)
		}
		if every {
			ok, reason := s.line.Only(listed)
			if ok {
				return finding{yes, reason.Phrase, reason.Subject}
			}
			return finding{no, reason.Phrase, reason.Subject}
		}
		switch runs, reason := s.line.Runs(listed); runs {
		case shell.Yes:
			return finding{yes, reason.Phrase, reason.Subject}
		case shell.No:
			return finding{answer: no}
		default:
			return finding{unsure, reason.Phrase, reason.Subject}
		}
	}
}
