package qualify

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/simulator"
)

const beta = "managed-agents-2026-04-01"

const messageEvent = `{"type": "user.message", "content": [{"type": "text", "text": "Go on."}]}`

func allowEvent(id string) string {
	return fmt.Sprintf(`{"type": "user.tool_confirmation", "tool_use_id": %q, "result": "allow"}`, id)
}

// proxyAnswer is as much of the proxy's answer as the steps read.
type proxyAnswer struct {
	ID    string `json:"id"`
	Error struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
}

// words quotes the start of a refusal, so that one for the wrong reason does not pass.
func (a proxyAnswer) words() string {
	if a.Error.Type == "" {
		return "Proxy: forwarded. "
	}
	firstSentence, _, _ := strings.Cut(a.Error.Message, ". ")
	return fmt.Sprintf("Proxy: %s, “%s.” ", a.Error.Type, firstSentence)
}

// viaProxy has the application post to the proxy on a user's behalf.
func (s *site) viaProxy(user, path, body string) (answer proxyAnswer) {
	_, text := s.postToProxy(s.ctx, user, path, body)
	check(json.Unmarshal([]byte(text), &answer))
	return answer
}

func (s *site) postToProxy(ctx context.Context, user, path, body string) (status int, text string) {
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, s.proxyURL+path, strings.NewReader(body)))
	request.Header.Set("X-Api-Key", s.signIn(portal))
	request.Header.Set("Anthropic-Version", "2023-06-01")
	request.Header.Set("Anthropic-Beta", beta)
	request.Header.Set("Holdpoint-Requester", user)
	return fetch(request)
}

// newProxiedSession is newSession for an application. The metadata names the process owner, whoever the requester is.
func (b *bench) newProxiedSession() {
	const format = `{"agent": %q, "environment_id": %q, "metadata": {"started_by": %q}}`
	answer := b.viaProxy(requester, "/v1/sessions", fmt.Sprintf(format, b.agent.ID, simulator.CloudEnvironment, owner))
	if answer.ID == "" {
		panic("no session was started. " + answer.words())
	}
	b.session = b.sim.Session(answer.ID)
}

// sendViaProxy has the application send events to the session, and says what the proxy made of that.
func (b *bench) sendViaProxy(user string, events ...string) string {
	return b.viaProxy(user, "/v1/sessions/"+b.session.ID+"/events", `{"events": [`+strings.Join(events, ", ")+`]}`).words()
}
