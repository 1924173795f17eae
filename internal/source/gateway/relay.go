package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// Beside the protocol's own, these are all the headers that cross the gateway. Any other could carry a credential.
var (
	requestHeaders  = []string{"Accept", "Last-Event-Id", "Traceparent", "Tracestate", "User-Agent"}
	responseHeaders = []string{"Allow", "Cache-Control", "Content-Type", "Retry-After", "X-Accel-Buffering"}
)

func copyHeaders(to, from http.Header, listed []string) {
	for name, values := range from {
		if strings.HasPrefix(name, "Mcp-") || slices.Contains(listed, name) {
			to[name] = values
		}
	}
}

// An editor is given each JSON message, or batch, that the system sends. It returns what the client gets.
type editor func(reply []byte) ([]byte, error)

// notSent is the failure of a request that never left.
type notSent struct{ error }

// line is the gateway's connection to the system for one request. It is cut once the system has been silent for too long.
type line struct {
	ctx     context.Context
	cut     context.CancelCauseFunc
	silence *time.Timer
	timeout time.Duration // 0 for none
}

func openLine(ctx context.Context, timeout time.Duration) *line {
	l := &line{timeout: timeout}
	l.ctx, l.cut = context.WithCancelCause(ctx)
	l.silence = time.AfterFunc(timeout, func() { l.cut(fmt.Errorf("the system was silent for %s", prose.Duration(timeout))) })
	return l
}

// allow sets for how long the system may be silent from now on, or takes the limit away.
func (l *line) allow(timeout time.Duration) {
	l.timeout = timeout
	l.silence.Stop()
	l.heard()
}

func (l *line) heard() {
	if l.timeout > 0 {
		l.silence.Reset(l.timeout)
	}
}

func (l *line) close() {
	l.silence.Stop()
	l.cut(nil)
}

// listening is a body whose every read shows that the system is still there.
type listening struct {
	io.Reader
	*line
}

func (body listening) Read(p []byte) (int, error) {
	defer body.heard()
	return body.Reader.Read(p)
}

// relay forwards a request that is no call. edit may be nil.
func (x *exchange) relay(body []byte, edit editor) error {
	l := openLine(x.ctx, x.system.Timeout)
	defer l.close()
	if x.in.Method == http.MethodGet {
		l.allow(0)
	}
	response, err := x.send(l, x.in.Method, body, nil)
	if err == nil {
		defer response.Body.Close()
		err = x.checkStatus(response)
	}
	if err == nil {
		if isStream(response) { // it may wait for news
			l.allow(0)
		}
		err = x.copy(l, response, edit)
	}
	if err == nil || errors.As(err, new(refusal)) || x.ctx.Err() != nil {
		return err
	}
	err = x.explain(l, err)
	x.Logger.Warn("a system gave the gateway no usable answer", "system", x.system.Name, "error", err)
	return refuse(http.StatusBadGateway, "Holdpoint's gateway has no usable answer from %s: %v.", x.system.Name, err)
}

// send sends a request to the system, once, with the system's own credential and any further headers.
func (x *exchange) send(l *line, method string, body []byte, further http.Header) (response *http.Response, err error) {
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(l.ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(traced, method, x.system.MCP, bytes.NewReader(body))
	if err == nil {
		x.token, err = system.TokenFor(x.system.Credential)
	}
	if err != nil {
		return nil, notSent{err}
	}
	request.GetBody = nil // with which net/http would send it again, on the strength of its Idempotency-Key
	copyHeaders(request.Header, x.in.Header, requestHeaders)
	if body != nil {
		request.Header.Set("Content-Type", "application/json") // the system is to read it as we have
	}
	for name, values := range further {
		request.Header[name] = values
	}
	x.token.AddTo(request.Header)
	response, err = system.Transport.RoundTrip(request)
	if err != nil && !connected.Load() {
		return nil, notSent{err}
	}
	return response, err
}

// checkStatus returns an error for a response that is not the client's to see.
func (x *exchange) checkStatus(response *http.Response) error {
	switch status := response.StatusCode; {
	case system.RefusesCredential(status): // which no other token of the client's would mend
		x.token.Rejected()
		said, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough without it
		return fmt.Errorf("%w, or this use of it: %w %.150s", system.ErrCredential, system.StatusError(status), x.token.Mask(said))
	case status/100 == 3:
		return fmt.Errorf("%w, and Holdpoint follows no redirect", system.StatusError(status))
	}
	return nil
}

// explain says why a request failed, without the system's credential.
func (x *exchange) explain(l *line, err error) error {
	if l.ctx.Err() != nil {
		err = context.Cause(l.ctx)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("the request was cancelled, or Holdpoint stopped")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the system closed the connection")
	}
	return x.token.Explain(err, l.timeout)
}

func isStream(response *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return kind == "text/event-stream"
}

// copy gives the client a response: a stream event by event, and anything else once it is whole. edit may be nil.
func (x *exchange) copy(l *line, response *http.Response, edit editor) (err error) {
	if isStream(response) {
		return x.copyStream(l, response, edit)
	}
	data, err := readAnswer(listening{response.Body, l})
	switch {
	case err == nil && edit == nil:
		data = x.token.Mask(data)
	case err == nil:
		data, err = edit(x.token.Mask(data))
	}
	if err == nil {
		x.begin(response)
		x.write(data)
	}
	return err
}

func readAnswer(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, mcpwire.MaxMessage+1))
	if len(data) > mcpwire.MaxMessage {
		return nil, mcpwire.ErrTooLarge
	}
	return data, err
}

func (x *exchange) copyStream(l *line, response *http.Response, edit editor) error {
	if !x.streaming {
		x.begin(response)
		x.streaming = true
		x.write(nil)
	}
	for e, err := range mcpwire.Events(response.Body) {
		isMessage := len(e.Data) > 0
		if isMessage { // keep-alives do not count: they go on after a cancellation, when no answer will come
			l.heard()
		}
		if isMessage && edit != nil {
			e.Data, err = edit(x.token.Mask(e.Data))
		}
		if err != nil {
			return err
		}
		x.lastEvent = mcpwire.Event{ID: cmp.Or(e.ID, x.lastEvent.ID), Retry: cmp.Or(e.Retry, x.lastEvent.Retry)}
		x.write(x.token.Mask(e.Bytes()))
	}
	return nil
}

func (x *exchange) begin(response *http.Response) {
	header := x.w.Header()
	copyHeaders(header, response.Header, responseHeaders)
	for _, values := range header {
		for i, value := range values {
			values[i] = string(x.token.Mask([]byte(value)))
		}
	}
	x.w.WriteHeader(response.StatusCode)
}

// writeTime is how long a client may take to read one message.
const writeTime = time.Minute

// write ignores a client that has gone, since what came of its call is still to be recorded.
func (x *exchange) write(data []byte) {
	connection := http.NewResponseController(x.w)
	_ = connection.SetWriteDeadline(time.Now().Add(writeTime))
	_, _ = x.w.Write(data)
	if x.streaming {
		_ = connection.Flush()
		_ = connection.SetWriteDeadline(time.Time{})
	}
}
