package expr

import (
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
)

// Tool is the variable tool.
type Tool struct {
	Kind   string `cel:"kind"`
	Server string `cel:"server"`
	Name   string `cel:"name"`
}

// Session is the variable session.
type Session struct {
	ID          string            `cel:"id"`
	Title       string            `cel:"title"`
	Workflows   []string          `cel:"workflows"`
	Environment string            `cel:"environment"`
	Metadata    map[string]string `cel:"metadata"`

	Application    string `cel:"application"`
	StartedBy      string `cel:"started_by"`
	StartedByBasis string `cel:"started_by_basis"`
}

// Agent is the variable agent.
type Agent struct {
	ID      string `cel:"id"`
	Name    string `cel:"name"`
	Model   string `cel:"model"`
	Version int    `cel:"version"`
}

// Vars is what expressions see of one call. It is not safe for concurrent use.
type Vars struct {
	Input      map[string]any // from Decode
	InputErr   error          // from Decode; fails every expression that needs the input
	Evaluation []byte         // raw JSON; empty or null reads as an object with no keys
	Tool       Tool
	Session    Session
	Agent      Agent     // the zero Agent fails every expression that reads it
	Earlier    Earlier   // nil fails every expression that looks back
	Now        time.Time // zero fails every expression that reads it
	Record     any       // from Expr.Evaluated or Decode
	RecordErr  error     // fails every expression that reads the record
	Result     []byte    // a tool's result, for expressions in the scope AfterCall
	Answer     []byte    // a lookup's answer, for those in the scope OfLookup
	ID         string    // a record's, for those in the scope OfID
}

// ResolveName implements cel.Activation.
func (v *Vars) ResolveName(name string) (any, bool) {
	switch name {
	case "input":
		return orError(name, v.Input, v.InputErr), true
	case "evaluation":
		if len(v.Evaluation) == 0 || string(v.Evaluation) == "null" {
			return map[string]any{}, true
		}
		object, err := Decode(v.Evaluation)
		return orError(name, object, err), true
	case "result":
		return jsonOrText(name, v.Result), true
	case "answer":
		return jsonOrText(name, v.Answer), true
	case "id":
		return v.ID, true
	case "tool":
		return &v.Tool, true
	case "session":
		return &v.Session, true
	case "agent":
		if v.Agent == (Agent{}) {
			return types.NewErr("the agent is not known"), true
		}
		return &v.Agent, true
	case "now":
		if v.Now.IsZero() {
			return types.NewErr("the time is not known"), true
		}
		return types.Timestamp{Time: v.Now.UTC()}, true
	case "record":
		if v.RecordErr != nil {
			return types.WrapErr(v.RecordErr), true
		}
		return v.Record, true
	case "earlier":
		if v.Earlier == nil {
			return types.NewErr("the session's earlier calls are not known"), true
		}
		return earlierValue{v.Earlier}, true
	}
	return nil, false
}

// Parent implements cel.Activation.
func (*Vars) Parent() cel.Activation { return nil }

func orError(name string, object map[string]any, err error) any {
	if err != nil {
		return types.NewErr("the %s %v", name, err)
	}
	return object
}
