package simulator

import "net/http"

// serveCalls gives the truth to another process. The route is not the platform's, so it is not logged,
// and no fault or rate limit applies.
func (sim *Simulator) serveCalls(w http.ResponseWriter, r *http.Request) {
	if !sim.hasKey(r) {
		writeJSON(w, errWrongKey.status, errWrongKey.body(""))
		return
	}
	sessions := r.URL.Query()["session_id"]
	var bodies [][]byte
	for _, c := range sim.Calls() {
		if inFilter(sessions, c.Session) {
			bodies = append(bodies, c.json())
		}
	}
	writeJSON(w, http.StatusOK, dataField(bodies).object())
}

func (t Truth) json() []byte {
	confirmations := make([]object, len(t.Confirmations))
	for i, c := range t.Confirmations {
		confirmations[i] = object{"id": c.ID, "result": c.Result, "deny_message": c.DenyMessage, "applied": c.Applied}
	}
	return fields{}.text("id", t.ID).text("session_id", t.Session).text("thread_id", t.Thread).
		text("tool", t.Tool).text("input", t.Input).textOrNull("policy", t.Policy).text("permission", t.Permission).
		value("confirmations", confirmations).int("results", int64(t.Results)).int("runs", int64(t.Runs)).
		text("outcome", string(t.Outcome)).objectOrNull("mcp", t.MCP.object()).object()
}

func (m MCPTruth) object() object {
	if m.URL == "" {
		return nil
	}
	requests := make([]object, len(m.Requests))
	for i, r := range m.Requests {
		requests[i] = object{"ended": !r.EndedAt.IsZero(), "text": r.Text, "is_error": r.IsError, "failure": r.Failure}
	}
	return object{"url": m.URL, "has_token": m.HasToken, "requests": requests, "failure": m.Failure}
}
