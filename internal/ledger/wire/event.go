package wire

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
)

// The event types that Holdpoint acts on, besides calls and results.
const (
	Confirmation     = "user.tool_confirmation"
	Interrupt        = "user.interrupt"
	SessionUpdated   = "session.updated"
	SessionDeleted   = "session.deleted"
	SessionError     = "session.error"
	SessionUsage     = "session.usage"
	ThreadCreated    = "session.thread_created"
	ModelRequest     = "span.model_request_start"
	sessionStatus    = "session.status_"
	threadStatus     = "session.thread_status_"
	customToolResult = "user.custom_tool_result"
)

// Permissions, and the results of a confirmation.
const (
	Allow = "allow"
	Ask   = "ask"
	Deny  = "deny"
)

// Statuses of a session or thread, and the reasons why one is idle.
const (
	Running        = "running"
	Idle           = "idle"
	Terminated     = "terminated"
	RequiresAction = "requires_action"
	EndTurn        = "end_turn"
)

// knownByType lists the documented types of which ParseEvent reads only what every event has.
var knownByType = append([]string{Interrupt, SessionDeleted, ThreadCreated, ModelRequest}, strings.Fields(`
	agent.message agent.thinking agent.thread_context_compacted agent.thread_message_received
	agent.thread_message_sent session.error session.usage span.model_request_end
	span.outcome_evaluation_end span.outcome_evaluation_ongoing span.outcome_evaluation_start
	system.message user.define_outcome user.message workflow_run.created workflow_run.error
	workflow_run.phase_ended workflow_run.phase_started workflow_run.status_ended
	workflow_run.status_idle workflow_run.status_running`)...)

// Event is what Holdpoint understands of an event.
type Event struct {
	Raw     []byte
	ID      string    // a digest of the content if the event has no usable id
	Type    string    // empty if the event is not a JSON object with a type
	At      time.Time // zero while the event is queued
	Thread  string    // the subagent thread that the event names, if any
	Unknown []string  // what was not understood, as sentences

	// NewValues has an item for each of those that is about a value of the platform's own vocabulary,
	// such as a reason code. It is the same for every event that has the value.
	NewValues []string

	Call   *Call   // set for a tool call
	Answer *Answer // set for a confirmation
	Result *Result // set for a tool's result
	Status *Status // set for a session's or thread's change of status
	Update *Update // set for a change to the session
}

// Answer is a confirmation.
type Answer struct {
	Call    string `json:"call"`
	Result  string `json:"result"`
	Message string `json:"message,omitzero"` // what a denied agent is told
}

// Result closes a call.
type Result struct {
	Call     string
	Failed   bool
	ByClient bool // a client may have written it; otherwise the server did
	NotRun   bool // it is the error with which one of Holdpoint's libraries leaves a tool unrun
}

// Status is a change of status.
type Status struct {
	OfThread   bool
	Name       string
	StopReason string
	Blockers   []string // the calls that an idle session or thread waits for
}

// Update holds what changed in a session; the rest is nil.
type Update struct {
	Agent    *Agent
	Metadata map[string]string
}

type eventFields struct {
	ID              jsontext.Value `json:"id"`
	Type            jsontext.Value `json:"type"`
	ProcessedAt     jsontext.Value `json:"processed_at"`
	Thread          jsontext.Value `json:"session_thread_id"`
	Name            jsontext.Value `json:"name"`
	Server          jsontext.Value `json:"mcp_server_name"`
	Input           jsontext.Value `json:"input"`
	Permission      jsontext.Value `json:"evaluated_permission"`
	Evaluation      jsontext.Value `json:"evaluation"`
	ToolUseID       jsontext.Value `json:"tool_use_id"`
	MCPToolUseID    jsontext.Value `json:"mcp_tool_use_id"`
	CustomToolUseID jsontext.Value `json:"custom_tool_use_id"`
	Result          jsontext.Value `json:"result"`
	DenyMessage     jsontext.Value `json:"deny_message"`
	IsError         jsontext.Value `json:"is_error"`
	StopReason      jsontext.Value `json:"stop_reason"`
	Agent           jsontext.Value `json:"agent"`
	Metadata        jsontext.Value `json:"metadata"`
}

// ParseEvent reads any bytes as an event.
func ParseEvent(raw []byte) Event {
	e := Event{Raw: raw}
	var f eventFields
	ambiguous := json.Unmarshal(raw, &f) != nil
	if ambiguous {
		f = as[eventFields](raw)
	}
	e.ID, e.Type, e.At, e.Thread = id(f.ID), text(f.Type), timestamp(f.ProcessedAt), id(f.Thread)

	status, ofThread := strings.CutPrefix(e.Type, threadStatus)
	switch e.Type {
	case "":
		e.unknown("The event is not a JSON object with a type.")
	case "agent.tool_use":
		e.readCall(agentconfig.Builtin, &f)
	case "agent.mcp_tool_use":
		e.readCall(agentconfig.MCP, &f)
	case "agent.custom_tool_use":
		e.readCall(agentconfig.Custom, &f)
	case "agent.tool_result", "user.tool_result":
		e.readResult(f.ToolUseID, &f)
	case "agent.mcp_tool_result":
		e.readResult(f.MCPToolUseID, &f)
	case customToolResult:
		e.readResult(f.CustomToolUseID, &f)
	case Confirmation:
		e.readAnswer(&f)
	case SessionUpdated:
		e.Update = &Update{Agent: parseAgent(f.Agent), Metadata: metadata(f.Metadata)}
	case sessionStatus + Running, sessionStatus + Idle, sessionStatus + Terminated, sessionStatus + "rescheduled",
		threadStatus + Running, threadStatus + Idle, threadStatus + Terminated, threadStatus + "rescheduled":
		stop := as[struct {
			Type string   `json:"type"`
			IDs  []string `json:"event_ids"`
		}](f.StopReason)
		blockers := slices.DeleteFunc(stop.IDs, func(s string) bool { return !ValidID(s) })
		e.Status = &Status{ofThread, strings.TrimPrefix(status, sessionStatus), stop.Type, blockers}
	default:
		if !slices.Contains(knownByType, e.Type) && !e.Preview() {
			e.newValue("type "+e.Type, "The event type "+excerpt(f.Type)+" is unknown.")
		}
	}

	if e.Call != nil || e.Answer != nil {
		if ambiguous {
			e.unknown("The event has duplicate keys or broken Unicode, so it can be read in more than one way.")
		}
		if e.At.IsZero() && !absent(f.ProcessedAt) {
			e.unknown("The event's time " + excerpt(f.ProcessedAt) + " cannot be read.")
		}
	}
	if e.ID == "" {
		e.ID = digestID + Digest(rawjson.Canonical(raw))
	}
	return e
}

const digestID = "sha256:"

// Identified reports whether the platform gave e its ID.
func (e *Event) Identified() bool { return !strings.HasPrefix(e.ID, digestID) }

// Preview reports whether e is a fragment of an event to come. Previews are not part of history.
func (e *Event) Preview() bool { return e.Type == "event_start" || e.Type == "event_delta" }

// CallID returns the call that e is, answers or closes. It is empty for other events.
func (e *Event) CallID() string {
	switch {
	case e.Call != nil:
		return e.ID
	case e.Answer != nil:
		return e.Answer.Call
	case e.Result != nil:
		return e.Result.Call
	}
	return ""
}

func (e *Event) unknown(sentence string) { e.Unknown = append(e.Unknown, sentence) }

func (e *Event) newValue(value, sentence string) {
	e.NewValues = append(e.NewValues, value)
	e.unknown(sentence)
}

// notRunWords open the error of a wrapped tool that had no grant: in Go, and in TypeScript and Python.
// A runner can put the error's type before them.
var notRunWords = regexp.MustCompile(`^[\w .:('"]{0,40}(the tool was not run: |The tool did not run here\. )`)

func (e *Event) readResult(call jsontext.Value, f *eventFields) {
	if id(call) == "" {
		e.unknown("The result names no call.")
		return
	}
	e.Result = &Result{Call: id(call), Failed: as[bool](f.IsError), ByClient: strings.HasPrefix(e.Type, "user.")}
	e.Result.NotRun = e.Result.Failed && e.Type == customToolResult && notRunWords.MatchString(e.Text())
}

func (e *Event) readAnswer(f *eventFields) {
	if id(f.ToolUseID) == "" {
		e.unknown("The confirmation names no call.")
		return
	}
	e.Answer = &Answer{Call: id(f.ToolUseID), Result: text(f.Result), Message: text(f.DenyMessage)}
	if e.Answer.Result != Allow && e.Answer.Result != Deny {
		e.newValue("result "+excerpt(f.Result), "The confirmation's result "+excerpt(f.Result)+" is unknown.")
	}
}

// Agree reports whether two copies of an event say the same. They may differ in layout, in null
// fields, in the precision of their times, in naming their thread, and in one being still queued.
func Agree(a, b Event) bool {
	if bytes.Equal(a.Raw, b.Raw) {
		return true
	}
	if !a.At.IsZero() && !b.At.IsZero() && a.At.Sub(b.At).Abs() >= time.Millisecond {
		return false
	}
	return slices.Equal(a.Unknown, b.Unknown) && maps.Equal(content(a.Raw), content(b.Raw))
}

func content(raw []byte) map[string]string {
	fields := map[string]string{}
	for name, v := range as[map[string]jsontext.Value](raw) {
		if !absent(v) && name != "processed_at" && name != "session_thread_id" {
			fields[name] = string(rawjson.Canonical(v))
		}
	}
	return fields
}

func metadata(v jsontext.Value) map[string]string {
	if v.Kind() != '{' {
		return nil
	}
	out := map[string]string{}
	for key, value := range as[map[string]jsontext.Value](v) {
		if !absent(value) && string(value) != `""` {
			out[key] = cmp.Or(text(value), excerpt(value))
		}
	}
	return out
}
