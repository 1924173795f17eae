package simulator

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// replyTo returns the steps that a batch with a message sets off. An agent that a client created and
// nobody scripted takes them from the message.
func (s *Session) replyTo(batch []clientEvent) []Step {
	script, agent := s.turnScript(), s.primary.snapshot
	if len(script) > 0 || s.script != nil || !agent.agent.fromClient {
		return script
	}
	var text strings.Builder
	for _, in := range batch {
		if in.Type != userMessage {
			continue
		}
		for _, block := range in.Content {
			text.WriteString(member[string](block, "text") + "\n")
		}
	}
	return agent.obey(text.String())
}

// instruction matches a line that asks for a call. Its groups are the subagent, if any, the tool and the input.
var instruction = regexp.MustCompile(`(?im)^[ \t]*(?:ask (.+?) to )?call (\S+) with (\{.*?)[. \t\r]*$`)

// obey turns a message's instructions into a script. If there are none, or one is wrong, the script says so.
func (s *snapshot) obey(message string) (script []Step) {
	for _, found := range instruction.FindAllStringSubmatch(message, -1) {
		subagent, runs := found[1], s
		if subagent != "" {
			runs = s.subagent(subagent)
		}
		c := runs.callOf(found[2], found[3])
		if err := c.validate(); err != nil {
			return []Step{Say(fmt.Sprintf("I made no call, because of this: %v.", err))}
		}
		step := Attempt(c)
		if subagent != "" {
			step = Delegate(subagent, step)
		}
		script = append(script, step)
	}
	if len(script) == 0 {
		return []Step{Say(s.howToScript())}
	}
	return append(script, Say("Done."))
}

// callOf returns the call that an instruction means. A custom tool needs no prefix, and a shell's sleep takes its time.
func (s *snapshot) callOf(tool, input string) Call {
	if _, custom := s.policies["custom:"+tool]; custom {
		tool = "custom:" + tool
	}
	c := Call{Tool: tool, Input: input}
	members, _ := decodeRaw(input) // the call is validated later
	if seconds, sleeps := strings.CutPrefix(members.text("command"), "sleep "); sleeps && tool == "bash" {
		c.Takes, _ = time.ParseDuration(seconds + "s") // any other command ends at once
	}
	return c
}

// howToScript is what an agent says when it has nothing to do. Its examples work as they stand.
func (s *snapshot) howToScript() string {
	tool, input := "bash", `{"command": "ls"}`
	tools := slices.DeleteFunc(slices.Sorted(maps.Keys(s.policies)), func(name string) bool { return s.policies[name] == "" })
	if len(tools) > 0 && s.policies[tool] == "" {
		tool, input = strings.Replace(tools[0], "/*", "/search", 1), "{}"
	}
	const format = "I am a simulated agent with no script. To have me call a tool, send a line such as this:\n" +
		"Call %s with %s\n" +
		"Or give me a script, with POST /simulator/scenario and a body such as this:\n" +
		`{"scripts": {%q: [{"attempt": [{"tool": %[1]q, "input": %[2]s}]}, {"say": "Done."}]}}`
	return fmt.Sprintf(format, tool, input, s.agent.ID)
}
