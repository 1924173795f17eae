package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// refusal is the gateway's own answer to a request that it does not take for a call.
type refusal struct {
	status  int
	code    int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) refusal {
	code := mcpwire.CodeInvalidRequest
	if status >= http.StatusInternalServerError {
		code = mcpwire.CodeInternalError
	}
	return refusal{status, code, secret.Mask(fmt.Sprintf(format, args...))}
}

func malformed(err error) refusal {
	return refuse(http.StatusBadRequest, "Holdpoint's gateway refuses this request: %v.", err)
}

func mismatched(err error) refusal {
	r := malformed(err)
	r.code = mcpwire.CodeHeaderMismatch
	return r
}

const noStore = "Holdpoint cannot use its store. Its server's log says why."

// refusalFor puts an error in words for the client. The cause of a failure stays in the server's log.
func (g *Gateway) refusalFor(ctx context.Context, err error) refusal {
	if r, ok := errors.AsType[refusal](err); ok {
		return r
	}
	if ctx.Err() == nil {
		g.logFailure(err)
	}
	return refuse(http.StatusServiceUnavailable, noStore)
}

// warnOf logs a refusal that points to a slip in an agent or a vault. The platform shows nobody its words.
func (g *Gateway) warnOf(r refusal) {
	if r.status < http.StatusInternalServerError && g.warnings.Allow() {
		g.Logger.Warn("the gateway refused a request", "status", r.status, "why", r.message)
	}
}

// writeRefusal answers with a JSON-RPC error. id is nil if the request's is not known.
func writeRefusal(w http.ResponseWriter, id jsontext.Value, r refusal) {
	if id == nil {
		id = jsontext.Value("null")
	}
	if r.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	answer := mcpwire.Message{Version: "2.0", ID: id, Error: &mcpwire.Error{Code: r.code, Message: r.message}}
	_, _ = w.Write(mcpwire.Encode(answer)) // a client that has gone needs no answer
}

// answerError gives the agent an error as its tool's result, which unlike a protocol's error it can read.
func (x *exchange) answerError(text string) {
	result := map[string]any{"isError": true, "content": []any{map[string]string{"type": "text", "text": text}}}
	if mcpwire.IsStateless(x.in.Header) {
		result["resultType"] = "complete"
	}
	answer := mcpwire.Encode(mcpwire.Message{Version: "2.0", ID: x.message.ID, Result: mcpwire.Encode(result)})
	if x.streaming {
		x.write(mcpwire.Event{Data: answer}.Bytes())
		return
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.write(answer)
}
