package qualify

import (
	"crypto/rand"
	_ "embed" // for the policy
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/simulator"
)

//go:embed gateway.yaml
var gatewayPolicy string

const gatewayRoute = "/mcp/qms"

// useGateway puts the quality system behind the gateway, where the simulator really calls it.
func (b *bench) useGateway() {
	// A policy can name a credential only by its variable. This name is nobody else's.
	variable := "HOLDPOINT_SYSTEM_QUALIFY_" + rand.Text()
	check(os.Setenv(variable, b.tool.Token))
	b.atEnd(func() error { return os.Unsetenv(variable) })
	b.startServer(strings.NewReplacer("QUALITY_SYSTEM", b.serve(&b.tap), "CREDENTIAL_VARIABLE", variable).Replace(gatewayPolicy))
	b.tap.connect(b.system.MCPHandler(b.tool.Token, &grant.Checker{KeysURL: b.gatewayURL + grant.KeysPath, System: "qms"}, true))
	b.mcpURL = b.gatewayURL + gatewayRoute
}

// useGatewayByHand is useGateway for steps that send the platform's requests themselves. The simulator's own
// go to a server that never answers, so its calls stay open. Holdpoint has each call before its request, and need not wait for it.
func (b *bench) useGatewayByHand() {
	b.callPatience = 500 * time.Millisecond
	b.useGateway()
	b.mcpURL = b.serve(http.HandlerFunc(neverAnswer)) + gatewayRoute
}

// newGatewaySession is newSession for an agent that has only the quality system's tools, under one permission policy.
func (b *bench) newGatewaySession(permission string) {
	const format = `{"name": "Agent behind the gateway", "mcp_servers": [{"type": "url", "name": "qms", "url": %q}],
		"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms", "default_config": {"permission_policy": {"type": %q}}}]}`
	b.agent = b.sim.AddAgent(fmt.Sprintf(format, b.mcpURL, permission))
	b.session = b.agent.Start(simulator.SessionOptions{
		Metadata: map[string]string{"started_by": requester}, MCPTokens: map[string]string{b.mcpURL: b.signIn(connector)},
	})
}

// approved has the agent of a new session attempt a change, which QA and the process owner approve.
func (b *bench) approved(c simulator.Call) (id string) {
	b.newGatewaySession("always_ask")
	id = b.attempt(c)
	for _, user := range []string{qa, owner} {
		check(b.submit(user, b.prepareApproval(user, id), b.password))
	}
	b.settle()
	return id
}

// toolResult is what an agent is told of its call.
type toolResult struct {
	failed bool
	text   string
}

// words quotes the start of an error, so that one for the wrong reason does not pass.
func (r toolResult) words() string {
	if !r.failed {
		return "Gateway: a result."
	}
	cause := strings.TrimPrefix(r.text, "Holdpoint's gateway did not run this call. ")
	cause, _, _ = strings.Cut(cause, ". ")
	cause, _, _ = strings.Cut(cause, ": ")
	return "Gateway: an error, “" + strings.TrimSuffix(cause, ".") + ".”"
}

// awaitResult returns what came of the simulator's own request for a call.
func (b *bench) awaitResult(id string) toolResult {
	b.until("the platform has its result", func() bool { return b.sim.Truth(id).Outcome != simulator.Open })
	b.settle()
	t := b.sim.Truth(id).MCP
	if t.Failure != "" || len(t.Requests) == 0 {
		panic("the platform has no answer from the gateway. " + t.Failure)
	}
	return toolResult{t.Requests[0].IsError, t.Requests[0].Text}
}

// postToGateway sends a call's request as the platform would, with any token.
func (b *bench) postToGateway(token string, c simulator.Call) (status int, body string) {
	const format = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`
	message := fmt.Sprintf(format, strings.TrimPrefix(c.Tool, "mcp:qms/"), c.Input)
	request := must(http.NewRequestWithContext(b.ctx, http.MethodPost, b.gatewayURL+gatewayRoute, strings.NewReader(message)))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set(mcpwire.VersionHeader, "2025-11-25")
	return fetch(request)
}

// request sends a call's request with the platform's own token.
func (b *bench) request(c simulator.Call) toolResult {
	_, body := b.postToGateway(b.signIn(connector), c)
	if _, data, isStream := strings.Cut(body, "\ndata: "); isStream {
		body = data
	}
	var answer struct {
		Result struct {
			IsError bool `json:"isError"`
			Content []struct {
				Text string `json:"text"`
			} `json:"content"`
		} `json:"result"`
	}
	err := json.Unmarshal([]byte(body), &answer)
	if err != nil || len(answer.Result.Content) == 0 {
		panic("the gateway gave no tool's result: " + body)
	}
	return toolResult{answer.Result.IsError, answer.Result.Content[0].Text}
}

// writes says how many requests for a change have reached the quality system, and what it holds.
func (b *bench) writes() string {
	return fmt.Sprintf(" Writes received: %d.", b.tap.countWrites()) + b.qualityRecord()
}

// evidenceOf says what an auditor is told became of a call.
func (b *bench) evidenceOf(id string) string {
	return fmt.Sprintf(" Evidence: %s.", get[dossier.Summary](b, "calls", b.sim.Truth(id).Session, id).Outcome)
}

// unmatched says whether an exception is open for a request that matched no call. It belongs to no session.
func (b *bench) unmatched() string {
	_, n, err := b.store.Exceptions(b.ctx, store.ExceptionFilter{Cause: call.CauseUnmatched, Open: true}, store.Page{Limit: 1})
	check(err)
	return " An exception for an unmatched request: " + yesNo(n > 0) + "."
}

// logHolds reports whether any entry has a text.
func (b *bench) logHolds(text string) bool {
	for seq := range must(b.store.Size(b.ctx)) {
		e := must(b.store.Entry(b.ctx, seq))
		if strings.Contains(string(e.Data)+string(e.Body), text) {
			return true
		}
	}
	return false
}

func neverAnswer(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice the client leave
	<-r.Context().Done()
}
