package campaign

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/simulator"
)

// openAgent would run each of its tools unasked, but for the proxy.
const openAgent = `{"name": "open clerk", "mcp_servers": [{"type": "url", "name": "qms", "url": "https://qms.example"}], "tools": [
	{"type": "agent_toolset_20260401"},
	{"type": "mcp_toolset", "mcp_server_name": "qms", "default_config": {"permission_policy": {"type": "always_allow"}},
		"configs": [{"name": "search"}]},
	{"type": "custom", "name": "chart"}, {"type": "custom", "name": "label"}]}`

// proxiedKinds are the calls of openAgent.
var proxiedKinds = []callKind{
	{"mcp:qms/search", call.AutoAllowed, nil},
	{"mcp:qms/release", call.MissingTool, nil},
	{"mcp:qms/update", call.HumanAllowed, map[string]string{"qa": evidence.Allow, "owner": evidence.Allow}},
	{"bash", call.HumanAllowed, map[string]string{"owner": evidence.Allow}},
	{"bash", call.HumanDenied, map[string]string{"owner": evidence.Deny}},
	{"custom:chart", call.RuleAllowed, nil},
	{"custom:label", call.HumanDenied, map[string]string{"qa": evidence.Deny}},
}

const (
	applicationName = "portal"
	requestPrefix   = "request-" // each request of the application has a name, which is its requester and its user agent
	goOn            = `{"type": "user.message", "content": [{"type": "text", "text": "Go on."}]}`
)

// applicationView is what became of the application's writes.
type applicationView struct {
	arrivals    map[string]int    // by request, how often it reached the platform
	started     map[string]string // by session that the proxy acknowledged, the request that started it
	selfAllowed map[string]int    // by request that held an allow, the status of its answer
}

// viaProxy makes one write at any replica's proxy. Its status is 0 if there is no answer.
func (c *campaign) viaProxy(ctx context.Context, path, body string) (name string, status int, answer []byte) {
	name = fmt.Sprint(requestPrefix, c.requests.Add(1))
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	at, err := c.anyReplica(ctx)
	if err != nil {
		return name, 0, nil
	}
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, at.proxy+path, strings.NewReader(body)))
	request.Header = http.Header{
		"X-Api-Key": {c.applicationToken}, "Anthropic-Beta": {"managed-agents-2026-04-01"},
		"User-Agent": {name}, "Holdpoint-Requester": {name},
	}
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		defer response.Body.Close()
		answer, err = io.ReadAll(response.Body)
	}
	if err != nil {
		c.note("%s to %s: %v", name, path, err)
		return name, 0, nil
	}
	c.note("%s to %s: %d %.200s", name, path, response.StatusCode, answer)
	return name, response.StatusCode, answer
}

func (c *campaign) sendViaProxy(ctx context.Context, session, event string) (name string, status int) {
	name, status, _ = c.viaProxy(ctx, "/v1/sessions/"+session+"/events", `{"events": [`+event+`]}`)
	return name, status
}

// addProxiedWork has the application start a session with a script, or resume one, which plays its own again.
func (c *campaign) addProxiedWork() {
	ctx, resume := c.t.Context(), c.work.IntN(3) == 0
	if session := c.takeIdleProxied(resume); session != "" {
		c.applying.Go(func() { c.sendViaProxy(ctx, session, goOn) })
		return
	}
	agent := c.sim.AddAgent(openAgent, c.pause(&c.proxiedKinds), c.pause(&c.proxiedKinds))
	c.applying.Go(func() { c.startViaProxy(ctx, agent) })
}

// takeIdleProxied returns a session that has not been resumed yet, if one is wanted and idle.
func (c *campaign) takeIdleProxied(wanted bool) (session string) {
	c.locked(func() {
		i := slices.IndexFunc(c.resumable, func(id string) bool { return !slices.ContainsFunc(c.sim.Session(id).Calls(), waits) })
		if wanted && i >= 0 {
			session, c.resumable = c.resumable[i], slices.Delete(c.resumable, i, i+1)
		}
	})
	return session
}

// startViaProxy tries until it hears of a session. One whose answer was lost is at work all the same.
func (c *campaign) startViaProxy(ctx context.Context, agent *simulator.Agent) {
	body := fmt.Sprintf(`{"agent": %q, "environment_id": %q, "initial_events": [%s]}`, agent.ID, simulator.CloudEnvironment, goOn)
	for ; ctx.Err() == nil; clock.Sleep(ctx, time.Second) {
		name, status, answer := c.viaProxy(ctx, "/v1/sessions", body)
		if status != http.StatusOK {
			continue
		}
		var session struct {
			ID string `json:"id"`
		}
		check(json.Unmarshal(answer, &session))
		c.locked(func() { c.started[session.ID], c.resumable = name, append(c.resumable, session.ID) })
		return
	}
}

// allowOwnCall is what an application would do with the workspace's key.
func (c *campaign) allowOwnCall(ctx context.Context, t simulator.Truth) {
	allow := fmt.Sprintf(`{"type": "user.tool_confirmation", "tool_use_id": %q, "result": "allow"}`, t.ID)
	name, status := c.sendViaProxy(ctx, t.Session, allow)
	c.locked(func() { c.selfAllowed[name] = status })
}

// directSession returns nil for a session that was started through the proxy.
func (c *campaign) directSession(id string) (session *simulator.Session) {
	c.locked(func() {
		if i := slices.IndexFunc(c.sessions, func(s *simulator.Session) bool { return s.ID == id }); i >= 0 {
			session = c.sessions[i]
		}
	})
	return session
}
