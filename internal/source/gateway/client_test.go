package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/holdpoint/holdpoint/examples/qms"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

const (
	search     = "search"
	searchRule = `  - {name: search, tier: read, tools: ["mcp:qms/search"], then: allow, why: Changes nothing.}` + "\n"
)

// sdkSite has the official client on one side of the gateway, and on the other an official server with slow tools. Each
// reports progress, and then waits to be told to finish. So a gateway that held progress back would never get a result.
type sdkSite struct {
	*site
	sessions   bool
	client     *mcp.ClientSession
	onProgress func() // what the client does on hearing of it

	finish    chan struct{}
	cancelled chan struct{} // has an item once the system has seen a call cancelled
}

func withTheOfficialClient(t *testing.T, test func(*testing.T, *sdkSite)) {
	t.Parallel()
	for protocol, sessions := range map[string]bool{"2025-11-25": true, "2026-07-28": false} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			s := &sdkSite{site: start(t, options{more: searchRule}), sessions: sessions}
			s.finish, s.cancelled = make(chan struct{}), make(chan struct{}, 1)
			s.serveSlowTools()
			s.connect()
			equal(t, "the protocol", s.client.InitializeResult().ProtocolVersion, protocol)
			test(t, s)
		})
	}
}

type object = map[string]any

func (s *sdkSite) serveSlowTools() {
	server := mcp.NewServer(&mcp.Implementation{Name: "qms", Version: "1"}, nil)
	add := func(name string, run func(context.Context, *mcp.CallToolRequest) (any, error)) {
		tool := &mcp.Tool{Name: name}
		mcp.AddTool(server, tool, func(ctx context.Context, r *mcp.CallToolRequest, _ object) (*mcp.CallToolResult, any, error) {
			output, err := run(ctx, r)
			return nil, output, err
		})
	}
	add("get_deviation", func(context.Context, *mcp.CallToolRequest) (any, error) { return s.qms.Records()["DEV-1"], nil })
	add("release_batch", func(context.Context, *mcp.CallToolRequest) (any, error) { return nil, errors.New("it is reserved") })
	add(search, func(ctx context.Context, r *mcp.CallToolRequest) (any, error) {
		return object{"found": "DEV-1"}, s.work(ctx, r)
	})
	add(update, func(ctx context.Context, r *mcp.CallToolRequest) (any, error) { // it writes first, so a cancellation comes too late
		closing := qms.Change{ExpectedVersion: 7, Fields: map[string]string{"status": "closed"}, By: "The test"}
		receipt, err := s.qms.Apply("DEV-1", "key", closing)
		return receipt, errors.Join(err, s.work(ctx, r))
	})
	options := &mcp.StreamableHTTPOptions{Stateless: !s.sessions, PropagateRequestCancellation: true}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.face = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
}

func (s *sdkSite) work(ctx context.Context, r *mcp.CallToolRequest) error {
	progress := &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Total: 2}
	if err := r.Session.NotifyProgress(ctx, progress); err != nil {
		return err
	}
	select {
	case <-s.finish:
	case <-s.t.Context().Done():
	case <-ctx.Done():
		s.cancelled <- struct{}{}
	}
	return ctx.Err()
}

// bearer is a transport that adds itself as the token.
type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func (s *sdkSite) connect() {
	hear := func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
		equal(s.t, "progress", fmt.Sprint(r.Params.ProgressToken, " ", r.Params.Progress, r.Params.Total), "mine 1 2")
		s.mu.Lock()
		defer s.mu.Unlock()
		s.onProgress()
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{ProgressNotificationHandler: hear})
	transport := &mcp.StreamableClientTransport{Endpoint: s.url, HTTPClient: &http.Client{Transport: bearer(s.token)}}
	session, err := client.Connect(s.t.Context(), transport, nil)
	s.feed.Must(err)
	s.t.Cleanup(func() { _ = session.Close() })
	s.client = session
}

func (s *sdkSite) callTool(ctx context.Context, tool, input string, onProgress func()) (*mcp.CallToolResult, error) {
	var arguments object
	s.feed.Must(json.Unmarshal([]byte(input), &arguments))
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	params.SetProgressToken("mine")
	s.mu.Lock()
	s.onProgress = onProgress
	s.mu.Unlock()
	return s.client.CallTool(ctx, params)
}

// callToTheEnd returns the tool's result as JSON.
func (s *sdkSite) callToTheEnd(tool, input string) string {
	s.t.Helper()
	result, err := s.callTool(s.t.Context(), tool, input, func() { close(s.finish) })
	s.feed.Must(err)
	equal(s.t, "the result is an error", result.IsError, false)
	return string(mcpwire.Encode(result.StructuredContent))
}

// callAndCancel cancels a call that is under way, and waits until the system has seen that.
func (s *sdkSite) callAndCancel(tool, input string) {
	s.t.Helper()
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	_, err := s.callTool(ctx, tool, input, cancel)
	if !errors.Is(err, context.Canceled) {
		s.t.Fatalf("the call was not cancelled: %v", err)
	}
	rig.Eventually(s.t, "the system sees the cancellation", func() bool { return len(s.cancelled) > 0 })
}

func TestTheOfficialClientListsAllButTheReservedTools(t *testing.T) {
	withTheOfficialClient(t, func(t *testing.T, s *sdkSite) {
		var names []string
		for tool, err := range s.client.Tools(t.Context(), nil) {
			s.feed.Must(err)
			names = append(names, tool.Name)
		}
		equal(t, "tools", strings.Join(names, " "), "get_deviation search update_deviation")
	})
}

func TestTheOfficialClientHearsOfProgressBeforeTheResult(t *testing.T) {
	withTheOfficialClient(t, func(t *testing.T, s *sdkSite) {
		has(t, s.callToTheEnd(search, "{}"), "DEV-1")
		s.reached(search, 1)
		s.causes()
	})
}

func TestTheOfficialClientHearsOfAGrantedCallsProgressBeforeTheResult(t *testing.T) {
	withTheOfficialClient(t, func(t *testing.T, s *sdkSite) {
		id := s.approved()
		has(t, s.callToTheEnd(update, change), "AUD-0001")
		equal(t, "outcome", s.dossier(id).Outcome, dossier.Executed)
		s.reached(update, 1)
		s.causes()
	})
}

func TestTheOfficialClientsCancellationReachesTheSystem(t *testing.T) {
	withTheOfficialClient(t, func(t *testing.T, s *sdkSite) {
		s.callAndCancel(search, "{}")
		has(t, s.callToTheEnd(search, "{}"), "DEV-1")
		s.reached(search, 2)
		s.causes()
	})
}

// With sessions, the gateway stays for the system's answer. Without, to cancel is to hang up, and no answer can come.
func TestACancelledWriteLeavesTrueEvidence(t *testing.T) {
	withTheOfficialClient(t, func(t *testing.T, s *sdkSite) {
		outcome, cause := dossier.OutcomeUnknown, call.CauseOutcomeUnknown
		if s.sessions {
			outcome, cause = dossier.Failed, call.CauseMismatch
		}
		id := s.approved()
		s.callAndCancel(update, change)
		s.await(id, "is looked up again", func(c *call.Call) bool { return c.After != nil })
		d := s.dossier(id)
		equal(t, "outcome", d.Outcome, outcome)
		equal(t, "the version", fmt.Sprint(d.Record.After, " ", d.Record.AfterSource), "8 fetched")
		s.reached(update, 1)
		s.causes(cause)
	})
}

// The conformance suite's server-sse-polling closes a stream in these ways.
func TestAStreamThatASessionClosesEarlyIsLeftToTheClientUnlessItsCallIsGranted(t *testing.T) {
	t.Parallel()
	s := start(t, options{})
	inSession := []string{mcpwire.SessionHeader, "s1"}
	for _, stream := range []string{"", "event: close\nretry: 10\ndata: \n\n", "id: e1\ndata: \n\n"} {
		s.answer("get_deviation", replyWith(http.StatusOK, "text/event-stream", stream))
		r := s.call("get_deviation", read, inSession...)
		r.is(http.StatusOK)
		equal(t, "the stream", r.body, stream)
	}

	s.answer("get_deviation", replyWith(http.StatusOK, "text/event-stream", ""))
	s.call("get_deviation", read).fails("no answer")
	s.answer("get_deviation", replyWith(http.StatusOK, "application/json", `{"jsonrpc":"2.0","id":2,"result":{"content":[]}}`))
	s.call("get_deviation", read, inSession...).fails("no answer")

	s.answer("get_batch", replyWith(http.StatusOK, "text/event-stream", ""))
	id := attempt(s.byHand("always_allow"), "get_batch", batch)
	s.call("get_batch", batch, inSession...).fails("It may have run")
	equal(t, "outcome", s.dossier(id).Outcome, dossier.OutcomeUnknown)
}

// That is all that the official TypeScript server sends for a call that has been cancelled, for as long as the session lasts.
func TestKeepAlivesDoNotPutOffACallsOutcome(t *testing.T) {
	t.Parallel()
	s := start(t, options{keys: "token_env: HOLDPOINT_SYSTEM_QMS\n    timeout: 2s"})
	s.answer("get_batch", trickle(": keepalive\n\n"))
	id := attempt(s.byHand("always_allow"), "get_batch", batch)
	s.call("get_batch", batch).fails("keepalive", "silent for 2 s")
	equal(t, "outcome", s.dossier(id).Outcome, dossier.OutcomeUnknown)
}

func TestProgressLetsACallOutlastItsSystemsTimeout(t *testing.T) {
	t.Parallel()
	s := start(t, options{keys: "token_env: HOLDPOINT_SYSTEM_QMS\n    timeout: 2s"})
	s.answer("get_deviation", trickle(`data: {"jsonrpc":"2.0","method":"notifications/progress"}`+"\n\n"))
	s.call("get_deviation", read).succeeds("progress")
}

// trickle sends an event again and again for 5 seconds, and then answers the request of toolCall.
func trickle(event string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for range 50 {
			_, _ = io.WriteString(w, event)
			_ = http.NewResponseController(w).Flush()
			if !clock.Sleep(r.Context(), 100*time.Millisecond) {
				return
			}
		}
		_, _ = io.WriteString(w, `data: {"jsonrpc":"2.0","id":1,"result":{"content":[]}}`+"\n\n")
	}
}
