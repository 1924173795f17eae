package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A Step is one thing that an agent does, and a script is a list of steps.
// Exactly one of Say, Attempt, Sleep, Delegate and Repeat is set; the functions
// of those names build each kind.
type Step struct {
	Say      string        `json:"say"`
	Attempt  []Call        `json:"attempt"`
	Sleep    time.Duration `json:"sleep"`
	Delegate string        `json:"delegate"`
	Repeat   int           `json:"repeat"`
	Steps    []Step        `json:"steps"` // what is delegated or repeated
}

// Say writes an agent message.
func Say(text string) Step { return Step{Say: text} }

// Attempt makes calls in one pause. The script goes on when all are closed, or
// at once in a session with async tools.
func Attempt(calls ...Call) Step { return Step{Attempt: calls} }

// Sleep keeps the thread running for d of real time.
func Sleep(d time.Duration) Step { return Step{Sleep: d} }

// Delegate plays steps on a new thread and waits for them, while the session
// stays running. The thread belongs to the roster agent of that name, or else
// to an inline agent with the session's tools. With no steps, a roster agent
// plays its own script.
func Delegate(agent string, steps ...Step) Step { return Step{Delegate: agent, Steps: steps} }

// Repeat plays steps n times. A large n costs nothing in advance, but rounds
// that never wait are all played at once.
func Repeat(n int, steps ...Step) Step { return Step{Repeat: n, Steps: steps} }

// A Call is a tool call that an agent attempts. Whether it runs, waits or is
// refused follows from the tools of the thread's agent. An MCP server whose URL
// is on loopback is really called, and its answer replaces Result and IsError.
type Call struct {
	Tool    string `json:"tool"`     // bash, mcp:server/tool or custom:name
	Input   string `json:"input"`    // JSON, kept byte for byte; empty means {}
	Result  string `json:"result"`   // what the tool returns; empty means "ok"
	IsError bool   `json:"is_error"` // the tool runs and fails

	// Takes is how long the tool runs, in real time. An interrupt cuts that short.
	Takes time.Duration `json:"takes"`

	// Auto is what the auto policy makes of this call, if the tool has it.
	Auto Judgement `json:"auto"`

	// Shown is a JSON object whose members replace evaluated_permission and
	// evaluation in the event. If it has an evaluated_permission, the call obeys
	// that in place of the configuration, and waits unless it is allow or deny.
	Shown string `json:"shown"`

	// Worker runs a call that the platform leaves to the client: a custom call,
	// or a sandbox call in a self-hosted session. Without one, such a call waits
	// for a result to be sent.
	Worker Worker `json:"worker"`
}

// NoPermission is the [Call.Shown] that leaves both permission fields out.
const NoPermission = "{}"

// A Judgement is the auto policy's view of a call. The zero value is AutoAsk.
type Judgement string

// The judgements of the auto policy.
const (
	AutoAllow         Judgement = "allow"
	AutoAsk           Judgement = "ask"                // reason indeterminate
	AutoDeny          Judgement = "deny"               // reason high_risk
	AutoIndeterminate Judgement = "deny_indeterminate" // denied with no finding of risk
)

// A Worker is a simulated client that runs a call and writes its result.
type Worker string

// The workers. The two that misbehave do so on any call that asks.
const (
	WorkerObeys         Worker = "obeys"          // runs it once it is allowed
	WorkerIgnoresDenial Worker = "ignores_denial" // runs it once it is answered, either way
	WorkerRunsEarly     Worker = "runs_early"     // runs it on arrival, which closes it
)

// A toolKind has the names in the events of built-in, MCP or custom tools.
type toolKind struct{ useType, resultType, idField string }

var (
	builtinTool = &toolKind{"agent.tool_use", "agent.tool_result", "tool_use_id"}
	mcpTool     = &toolKind{"agent.mcp_tool_use", "agent.mcp_tool_result", "mcp_tool_use_id"}
	customTool  = &toolKind{"agent.custom_tool_use", "user.custom_tool_result", "custom_tool_use_id"}
)

func splitTool(tool string) (kind *toolKind, server, name string) {
	if rest, ok := strings.CutPrefix(tool, "mcp:"); ok {
		server, name, _ = strings.Cut(rest, "/")
		return mcpTool, server, name
	}
	if name, ok := strings.CutPrefix(tool, "custom:"); ok {
		return customTool, "", name
	}
	return builtinTool, "", tool
}

func (c Call) validate() error {
	_, shownErr := decodeRaw(cmp.Or(c.Shown, NoPermission))
	kind, server, name := splitTool(c.Tool)
	switch {
	case name == "", kind == mcpTool && server == "":
		return fmt.Errorf("tool %q: write bash, mcp:server/tool or custom:name", c.Tool)
	case c.Input != "" && !jsontext.Value(c.Input).IsValid(lenient):
		return fmt.Errorf("%s: input is not JSON", c.Tool)
	case c.Takes < 0:
		return fmt.Errorf("%s: takes is negative", c.Tool)
	case shownErr != nil:
		return fmt.Errorf("%s: shown is not a JSON object", c.Tool)
	case !slices.Contains([]Judgement{"", AutoAllow, AutoAsk, AutoDeny, AutoIndeterminate}, c.Auto):
		return fmt.Errorf("%s: auto is %q; write allow, ask, deny or deny_indeterminate", c.Tool, c.Auto)
	case !slices.Contains([]Worker{"", WorkerObeys, WorkerIgnoresDenial, WorkerRunsEarly}, c.Worker):
		return fmt.Errorf("%s: worker is %q; write obeys, ignores_denial or runs_early", c.Tool, c.Worker)
	}
	return nil
}

func (s Step) validate() error {
	kinds := 0
	for _, set := range []bool{s.Say != "", len(s.Attempt) > 0, s.Sleep > 0, s.Delegate != "", s.Repeat > 0} {
		if set {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		return errors.New("needs exactly one of say, attempt, sleep, delegate and repeat")
	case s.Repeat > 0 && len(s.Steps) == 0:
		return errors.New("repeat needs steps")
	case s.Repeat <= 0 && s.Delegate == "" && len(s.Steps) > 0:
		return errors.New("only delegate and repeat take steps")
	}
	for _, c := range s.Attempt {
		if err := c.validate(); err != nil {
			return err
		}
	}
	return validateScript(s.Steps)
}

func validateScript(script []Step) error {
	for i, step := range script {
		if err := step.validate(); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}
