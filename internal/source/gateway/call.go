package gateway

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/lib/keycase"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/store"
)

// notRun begins what an agent is told of a call that has not reached its system.
const notRun = "Holdpoint's gateway did not run this call. "

// permit is the gate's answer to a request.
type permit struct {
	gate.Execution
	key store.CallKey // of its call; zero if it has none, as when its tool is allowed outright
}

// call serves a tools/call. Once the request is known to be sound, whatever happens is the tool's result.
func (x *exchange) call(body []byte) error {
	params, err := mcpwire.ReadCallParams(x.message.Params)
	if err != nil {
		return malformed(err)
	}
	schema, err := x.inputSchema(params.Name)
	if err != nil {
		return err
	}
	if err := mcpwire.CheckParamHeaders(x.in.Header, schema, params.Arguments); err != nil {
		return mismatched(err)
	}
	p, err := x.askGate(params, schema)
	switch {
	case err != nil:
		x.answerError(notRun + x.refusalFor(x.ctx, err).message)
	case p.Answer != gate.Granted:
		x.answerError(notRun + p.Cause)
	case p.claimed():
		x.forward(p, x.withArguments(params, p.Input))
	default:
		x.forward(p, body)
	}
	return nil
}

func (x *exchange) askGate(params mcpwire.CallParams, schema []byte) (permit, error) {
	request := gate.ToolRequest{Connector: x.connector, Workflow: x.workflow, Tool: x.tool(params.Name), Arguments: params.Arguments}
	if x.policy.AllowsOutright(request.Tool, request.Arguments) { // so that the others cost no transaction
		passed, err := x.Gate.Pass(x.ctx, request)
		if err != nil || passed.Answer != gate.Absent {
			return permit{Execution: passed}, err
		}
	}
	if !params.TakesOneRequest() {
		return x.unmatched(request, "A call that needs a grant has to be one request, with no task and no later input.")
	}
	if err := keycase.Check(schema, request.Arguments); err != nil {
		return x.unmatched(request, "Its system might not read the call as Holdpoint does: "+err.Error()+".")
	}
	return x.claim(request)
}

// unmatched refuses a request that no call answers for.
func (x *exchange) unmatched(request gate.ToolRequest, why string) (permit, error) {
	return permit{Execution: gate.Execution{Answer: gate.Refused, Cause: why}}, x.Gate.Unmatched(request, why)
}

// withArguments returns the request with the very bytes that were judged as its arguments.
func (x *exchange) withArguments(params mcpwire.CallParams, judged jsontext.Value) []byte {
	const rest = "}}"
	params.Arguments = nil
	request := x.message
	request.Result, request.Error, request.Params = nil, nil, mcpwire.Encode(params)
	encoded := mcpwire.Encode(request) // it ends with its params, and an encoder would compact the arguments
	if len(judged) == 0 {
		return encoded
	}
	encoded = append(encoded[:len(encoded)-len(rest)], `,"arguments":`...)
	return append(append(encoded, judged...), rest...)
}
