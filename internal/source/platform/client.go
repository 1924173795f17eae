// Package platform is the boundary to the official SDK. It hands over raw bytes, because the
// SDK's decoded values round large numbers, and it never retries: reads are budgeted by its
// caller, and a repeated send could confirm twice.
package platform

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

const (
	readTimeout = 30 * time.Second // with nothing received
	sendTimeout = 10 * time.Second

	// SessionsPerPage is the most sessions that one read gives.
	SessionsPerPage = 100
	// EventsPerPage is the most events, or threads, that one read gives.
	EventsPerPage = 1000
)

// Client talks to one workspace. Each method makes exactly one request.
type Client struct {
	sdk         anthropic.Client
	access      access
	confinement confinement
	selection   Selection
	forwarding  *http.Transport // applications have connections of their own, so that none holds up a stop
	patience    time.Duration   // in place of readTimeout, for tests
}

// New returns a client with only the SDK's options, as for a simulator. Connect makes one from a user's settings.
func New(options ...option.RequestOption) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 256, 256
	transport.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: 512 << 10} // what a response that waits for room can hold
	ours := []option.RequestOption{option.WithHTTPClient(&http.Client{Transport: transport}), option.WithoutOpenTelemetry()}
	forwarding := transport.Clone()
	forwarding.DisableCompression = true
	forwarding.ReadBufferSize, forwarding.WriteBufferSize = 2<<10, 2<<10 // which each open stream holds
	sdk := anthropic.NewClient(slices.Concat(ours, options, []option.RequestOption{option.WithMaxRetries(0)})...)
	return &Client{sdk: sdk, access: byKey, forwarding: forwarding}
}

func optional[T comparable](v T) (opt param.Opt[T]) {
	if v == *new(T) {
		return opt
	}
	return param.NewOpt(v)
}

// SessionFilter narrows the session list. The zero value keeps every session, archived ones included.
type SessionFilter struct {
	NoArchived  bool
	OnlyRunning bool
}

// Sessions reads a page of the workspace's sessions, newest first.
func (c *Client) Sessions(ctx context.Context, f SessionFilter, p *Pager, take func([]wire.Snapshot) error) error {
	var statuses []string
	if f.OnlyRunning {
		statuses = []string{wire.Running}
	}
	return list[wire.Snapshot]{SessionsPerPage, wire.ParseSnapshot, func(ctx context.Context, q pageQuery) error {
		_, err := c.sdk.Beta.Sessions.List(ctx, anthropic.BetaSessionListParams{
			Limit: q.limit, Page: q.page, IncludeArchived: anthropic.Bool(!f.NoArchived), Statuses: statuses,
			AgentID: optional(c.selection.Agent),
		}, q.options...)
		return err
	}}.read(ctx, c, p, c.selection.only(take))
}

// Session reads one session.
func (c *Client) Session(ctx context.Context, id string) (wire.Snapshot, error) {
	body, err := c.fetch(ctx, func(ctx context.Context, raw ...option.RequestOption) error {
		_, err := c.sdk.Beta.Sessions.Get(ctx, id, anthropic.BetaSessionGetParams{}, raw...)
		return err
	})
	s := wire.ParseSnapshot(body)
	if err == nil && s.ID != id {
		err = fmt.Errorf("the platform's answer is not the session %s: %.100q", id, body)
	}
	return s, err
}

// Events reads a page of a session's history, from a time on unless that is zero.
func (c *Client) Events(ctx context.Context, session string, since time.Time, p *Pager, take func([]wire.Event) error) error {
	return list[wire.Event]{EventsPerPage, wire.ParseEvent, func(ctx context.Context, q pageQuery) error {
		_, err := c.sdk.Beta.Sessions.Events.List(ctx, session, anthropic.BetaSessionEventListParams{
			Limit: q.limit, Page: q.page, CreatedAtGte: optional(since),
		}, q.options...)
		return err
	}}.read(ctx, c, p, take)
}

// Threads reads a page of a session's threads.
func (c *Client) Threads(ctx context.Context, session string, p *Pager, take func([]wire.Snapshot) error) error {
	return list[wire.Snapshot]{EventsPerPage, wire.ParseSnapshot, func(ctx context.Context, q pageQuery) error {
		params := anthropic.BetaSessionThreadListParams{Limit: q.limit, Page: q.page}
		_, err := c.sdk.Beta.Sessions.Threads.List(ctx, session, params, q.options...)
		return err
	}}.read(ctx, c, p, take)
}

// Thread reads one of a session's threads.
func (c *Client) Thread(ctx context.Context, session, id string) (wire.Snapshot, error) {
	body, err := c.fetch(ctx, func(ctx context.Context, raw ...option.RequestOption) error {
		_, err := c.sdk.Beta.Sessions.Threads.Get(ctx, id, anthropic.BetaSessionThreadGetParams{SessionID: session}, raw...)
		return err
	})
	t := wire.ParseSnapshot(body)
	if err == nil && t.ID != id {
		err = fmt.Errorf("the platform's answer is not the thread %s: %.100q", id, body)
	}
	return t, err
}

// ThreadEvents reads a page of a thread's history.
func (c *Client) ThreadEvents(ctx context.Context, session, thread string, p *Pager, take func([]wire.Event) error) error {
	return list[wire.Event]{EventsPerPage, wire.ParseEvent, func(ctx context.Context, q pageQuery) error {
		params := anthropic.BetaSessionThreadEventListParams{SessionID: session, Limit: q.limit, Page: q.page}
		_, err := c.sdk.Beta.Sessions.Threads.Events.List(ctx, thread, params, q.options...)
		return err
	}}.read(ctx, c, p, take)
}

// Confirm sends answers in one request. It returns, by call, the ids of the confirmations that
// the platform's reply lists, which may be none.
func (c *Client) Confirm(ctx context.Context, session string, answers []wire.Answer) (map[string]string, error) {
	var params anthropic.BetaSessionEventSendParams
	for _, a := range answers {
		params.Events = append(params.Events, anthropic.BetaManagedAgentsEventParamsUnion{
			OfUserToolConfirmation: &anthropic.BetaManagedAgentsUserToolConfirmationEventParams{
				ToolUseID:   a.Call,
				Result:      anthropic.BetaManagedAgentsUserToolConfirmationEventParamsResult(a.Result),
				DenyMessage: optional(a.Message),
			},
		})
	}
	body, err := c.send(ctx, session, params)
	if err != nil {
		return nil, err
	}
	ids := map[string]string{}
	var accepted struct {
		Data []jsontext.Value `json:"data"`
	}
	_ = json.Unmarshal(body, &accepted, rawjson.Lenient) // the status has said that they were accepted
	for _, raw := range accepted.Data {
		if e := wire.ParseEvent(raw); e.Answer != nil && e.Identified() {
			ids[e.Answer.Call] = e.ID
		}
	}
	return ids, nil
}

// Instruct sends a message as the session's user or, if message is empty, interrupts every thread.
func (c *Client) Instruct(ctx context.Context, session, message string) error {
	event := anthropic.BetaManagedAgentsEventParamsUnion{OfUserInterrupt: &anthropic.BetaManagedAgentsUserInterruptEventParams{}}
	if message != "" {
		text := &anthropic.BetaManagedAgentsTextBlockParam{Text: message}
		event = anthropic.BetaManagedAgentsEventParamsUnion{OfUserMessage: &anthropic.BetaManagedAgentsUserMessageEventParams{
			Content: []anthropic.BetaManagedAgentsUserMessageEventParamsContentUnion{{OfText: text}},
		}}
	}
	_, err := c.send(ctx, session, anthropic.BetaSessionEventSendParams{Events: []anthropic.BetaManagedAgentsEventParamsUnion{event}})
	return err
}

func (c *Client) send(ctx context.Context, session string, params anthropic.BetaSessionEventSendParams) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return c.fetch(ctx, func(ctx context.Context, raw ...option.RequestOption) error {
		_, err := c.sdk.Beta.Sessions.Events.Send(ctx, session, params, raw...)
		return err
	})
}

// Outcome says what an error from a send, or the lack of one, means for the answers sent.
func Outcome(err error) call.Outcome {
	e := Failure(err)
	turnedAway := e.Status/100 == 4 && e.Status != http.StatusRequestTimeout
	network, ok := errors.AsType[*net.OpError](err)
	neverConnected := ok && network.Op == "dial"
	_, noCredential := errors.AsType[CredentialError](err)
	switch {
	case err == nil:
		return call.Accepted
	case e.Final() && e.Status != http.StatusForbidden:
		return call.Refused
	case turnedAway, neverConnected, noCredential:
		return call.Postponed
	}
	return call.Uncertain
}

// Webhook checks a delivery's signature and returns its type and the session that it is about.
// The session is empty for a webhook of another family.
func (c *Client) Webhook(body []byte, header http.Header) (kind, session string, err error) {
	if _, err := c.sdk.Beta.Webhooks.Unwrap(body, header); err != nil {
		return "", "", err
	}
	kind, session = wire.ParseWebhook(body)
	return kind, session, nil
}
