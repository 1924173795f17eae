package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/grant"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

const (
	ping = `{"jsonrpc": "2.0", "id": 1, "method": "ping"}`
	list = `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`
)

func TestOnlyAConnectorsTokenOpensTheGateway(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	for _, header := range []string{"", "Bearer", "Bearer " + credential, "Basic " + s.token} {
		r := s.post(s.url, ping, "Authorization", header)
		r.is(http.StatusUnauthorized, "--role connector")
		equal(t, "the challenge", r.header.Get("WWW-Authenticate"), "Bearer")
	}
	s.post(s.url, ping, "Authorization", "Bearer "+s.addToken("portal", service.Application, "")).is(http.StatusForbidden, "portal")
	s.post(s.url, ping, "Origin", "https://page.example").is(http.StatusForbidden, "web pages")
	s.post(s.server.GatewayURL+"/mcp/lims", ping).is(http.StatusNotFound, "lims")
	s.post(s.server.GatewayURL+"/mcp", ping).is(http.StatusNotFound, "/mcp/NAME")
	s.post(s.server.URL+"/mcp/qms", ping).is(http.StatusNotFound, "--gateway-listen")
	s.reached("", 0)

	s.post(s.url, ping).succeeds()
	s.post(s.url+"/", ping, "Authorization", "bearer  "+s.token).succeeds()
}

func TestAConnectorsTokenOpensNothingElse(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	id := s.approved()
	for _, path := range []string{"/api/v1/calls", "/api/v1/sessions", "/api/v1/calls/" + id} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, s.server.URL+path, nil)
		request.Header.Set("Authorization", "Bearer "+s.token)
		response, err := http.DefaultClient.Do(request)
		s.feed.Must(err)
		response.Body.Close()
		if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusNotFound {
			t.Errorf("%s answered %d", path, response.StatusCode)
		}
	}
}

func TestARequestThatCouldBeReadInTwoWaysIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	reading := toolCall("get_deviation", read)
	for body, words := range map[string]string{
		strings.Replace(reading, `"name"`, `"name": "update_deviation", "name"`, 1):      "repeats a key",
		strings.Replace(reading, `"name"`, `"n\u0061me": "update_deviation", "name"`, 1): "repeats a key",
		toolCall("get_deviation", `{"deviation_id": "A", "deviation_id": "B"}`):          "repeats a key",
		strings.Replace(reading, `"name"`, `"Name": "update_deviation", "name"`, 1):      "a key that",
		strings.Replace(ping, `"method"`, `"Method": "tools/call", "method"`, 1):         "a key that",
		strings.Replace(reading, "tools/call", "Tools/Call ", 1):                         "must be spelt",
		strings.Replace(reading, `"id": 1,`, "", 1):                                      "needs an id",
		"[" + ping + "," + reading + "]":                                                 "batch",
		ping + reading:                                                                   "not a JSON-RPC message",
		"\ufeff" + reading:                                                               "not a JSON-RPC message",
		toolCall("get_deviation", "{\"deviation_id\": \"\xff\"}"):                        "UTF-8",
		toolCall("get_deviation", `"DEV-1"`):                                             "object",
		strings.Repeat("[", 100_000):                                                     "not a JSON-RPC message",
		"":                                                                               "not a JSON-RPC message",
	} {
		s.post(s.url, body).is(http.StatusBadRequest, words)
	}
	for _, header := range [][]string{{"Mcp-Name", update}, {"Mcp-Method", "ping"}, {"Mcp-Param-Id", "DEV-2"}} {
		s.post(s.url, reading, header...).is(http.StatusBadRequest, header[0], "-32020")
	}
	s.post(s.url, reading, "Content-Encoding", "gzip").is(http.StatusUnsupportedMediaType)
	s.call("get_deviation", `{"deviation_id": "`+strings.Repeat("x", 4<<20)+`"}`).is(http.StatusRequestEntityTooLarge, "4 MiB")
	equal(t, "requests at the system", len(s.received), 0)

	s.post(s.url, reading, "Mcp-Name", "get_deviation", "Mcp-Method", "tools/call", "Mcp-Param-Id", "DEV-1").succeeds()
}

func TestAKeyThatDiffersFromTheSchemasOnlyInCaseIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	s.post(s.url, list).succeeds()
	const input = `{"batch_id": "B-1", "BATCH_ID": "X-1"}`
	attempt(s.byHand("always_allow"), "get_batch", input)
	s.call("get_batch", input).fails("BATCH_ID")
	s.reached("get_batch", 0)
	s.causes(call.CauseUnmatched)
}

func TestNoCredentialCrossesTheGateway(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	echo := func(kind, format string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Set-Cookie", "session="+credential)
			w.Header().Set("Mcp-Echo", r.Header.Get("Authorization"))
			answer := `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"` + r.Header.Get("Authorization") + `"}]}}`
			replyWith(http.StatusOK, kind, strings.Replace(format, "ANSWER", answer, 1))(w, r)
		}
	}
	for _, handler := range []http.HandlerFunc{echo("application/json", "ANSWER"), echo("text/event-stream", "data: ANSWER\n\n")} {
		s.answer("get_batch", handler)
		s.answer("", handler)
		attempt(s.byHand("always_allow"), "get_batch", batch)
		theirs := []string{"Cookie", s.token, "X-Api-Key", s.token, grant.Header, "forged", "Idempotency-Key", "forged"}
		for _, r := range []reply{s.call("get_batch", batch, theirs...), s.post(s.url, ping, theirs...)} {
			r.succeeds("Bearer ***")
			var headers strings.Builder
			s.feed.Must(r.header.Write(&headers))
			lacks(t, r.body+headers.String(), credential)
		}
	}
	for _, r := range s.received {
		var headers strings.Builder
		s.feed.Must(r.header.Write(&headers))
		lacks(t, headers.String(), s.token, "forged")
	}
	lacks(t, s.wholeLog(), credential, s.token)
}

func TestAListLeavesOutReservedToolsAndIsLoggedWhenItIsNew(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	logged := func() int {
		entries, err := s.Store.ServiceEntries(t.Context(), service.KindToolList, 10)
		s.feed.Must(err)
		return len(entries)
	}
	for _, body := range []string{list, list, "[" + list + "]"} {
		r := s.post(s.url, body, "Mcp-Protocol-Version", "2025-03-26")
		r.succeeds(update, "get_batch", "inputSchema")
		lacks(t, r.body, "release_batch")
	}
	equal(t, "lists", logged(), 1)
	has(t, s.wholeLog(), "Releases a batch.")

	s.answer("", replyWith(http.StatusOK, "application/json", `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"new","x":1}],"y":2}}`))
	s.post(s.url, list).succeeds(`"x":1`, `"y":2`)
	equal(t, "lists", logged(), 2)
}
