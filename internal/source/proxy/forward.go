package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// forwardedHeaders are all that the platform gets of an application's headers. Any other could
// carry its token, pick another workspace, or change how the request is read.
var forwardedHeaders = []string{
	"Accept", "Anthropic-Beta", "Anthropic-Version", "Anthropic-User-Profile-Id", "Content-Type", "Content-Encoding",
	"If-None-Match", "Last-Event-Id", "Range", "Traceparent", "Tracestate", "User-Agent",
}

// asItCame returns the application's request, for the platform.
func (x *exchange) asItCame() platform.Request {
	r := platform.Request{Method: x.in.Method, Target: x.in.URL.Path, Header: http.Header{}, Body: x.stream, Length: x.in.ContentLength}
	if x.query != "" {
		r.Target += "?" + x.query
	}
	for _, name := range forwardedHeaders {
		if values := x.in.Header[name]; values != nil {
			r.Header[name] = values
		}
	}
	if x.isRead() {
		r.Body, r.Length = nil, 0
	}
	if x.route.handling != checkedWrite {
		return r
	}
	r.Body, r.Length = nil, int64(len(x.body))
	if len(x.body) > 0 {
		r.Body = bytes.NewReader(x.body)
	}
	if !x.request.Observing { // the platform is to read it as we have
		r.Header.Set("Content-Type", "application/json")
	}
	return r
}

// ownRequest returns a request that the proxy makes for the application, in the application's version of the API.
func (x *exchange) ownRequest(method, target string) platform.Request {
	header := http.Header{"Anthropic-Beta": {managedAgentsBeta}}
	for _, name := range []string{"Anthropic-Beta", "Anthropic-Version"} {
		if values := x.in.Header[name]; values != nil && x.route.handling == checkedWrite {
			header[name] = values
		}
	}
	return platform.Request{Method: method, Target: target, Header: header}
}

const managedAgentsBeta = "managed-agents-2026-04-01"

func (x *exchange) awaitSlot(ctx context.Context, read bool) error {
	return x.Watcher.TrafficSlot(ctx, read, x.applications.nextTurn(x.request.Application, read))
}

// forward sends a request that has its slot, if it needs one.
func (x *exchange) forward(ctx context.Context, r platform.Request) (*http.Response, error) {
	response, err := x.Platform.Forward(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	if response.StatusCode == http.StatusTooManyRequests && x.route.handling != unmetered {
		x.Watcher.TrafficThrottled(r.Method == http.MethodGet)
	}
	response.Header.Del("Set-Cookie")
	return response, nil
}

// get reads one of the platform's objects, for a check.
func (x *exchange) get(ctx context.Context, target string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, gate.ForwardTime)
	defer cancel()
	if err := x.awaitSlot(ctx, true); err != nil {
		return nil, err
	}
	return successOf(x.forward(ctx, x.ownRequest(http.MethodGet, target))) //nolint:bodyclose // successOf does
}

// successOf returns the body of a response, and a platformError if that is no success.
func successOf(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	body, err := readAnswer(response)
	if err == nil && response.StatusCode/100 != 2 {
		return nil, platformError{response.StatusCode, response.Header, body}
	}
	return body, err
}

// maxAnswer bounds the responses that the proxy has to read, in bytes.
const maxAnswer = 128 << 20

func readAnswer(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	return body, nil
}

// A learner fills in what the gate has to know of the answer to a write.
type learner func(ctx context.Context, body []byte, r *gate.Response) error

// write takes a slot, puts the request on record, sends it once, and records what came of it.
func (x *exchange) write(request gate.Request, outgoing platform.Request, learn learner) (*http.Response, error) {
	if err := x.awaitSlot(x.ctx, false); err != nil {
		return nil, err
	}
	admitted, err := x.Gate.Admit(request)
	if err != nil {
		x.Watcher.Slots.Writes.GiveBack(1)
		return nil, err
	}
	ctx := x.ctx
	if x.route.handling == checkedWrite { // what comes of it is needed, even if the client leaves
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), gate.ForwardTime)
		defer cancel()
	}
	response, outcome, err := x.send(ctx, outgoing, learn)
	record := func() error { return x.Gate.Answered(context.WithoutCancel(ctx), admitted, outcome) }
	if learn != nil || admitted.MustAwait() {
		err = errors.Join(err, record())
	} else {
		x.later(record)
	}
	x.tellWatcher(request, outcome)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errMayHaveApplied, err)
	}
	return response, nil
}

// send forwards a write, and reads its answer.
func (x *exchange) send(ctx context.Context, outgoing platform.Request, learn learner) (*http.Response, gate.Response, error) {
	var outcome gate.Response
	response, err := x.forward(ctx, outgoing)
	if err != nil {
		return nil, outcome, err
	}
	outcome.Status = response.StatusCode
	body, err := readAnswer(response)
	if err != nil {
		return nil, outcome, err
	}
	platform.SetBody(response, body)
	if response.StatusCode/100 != 2 {
		return response, outcome, nil
	}
	if x.session == nil { // or its history will show what was made
		outcome.ID = idIn(body, "id")
	}
	if learn != nil {
		if err := learn(ctx, body, &outcome); err != nil {
			x.Logger.Warn("the proxy could not read the platform's answer", "path", x.request.Path, "error", err)
		}
	}
	return response, outcome, nil
}

// idIn returns the id under a key of one of the platform's objects, or "" if it has none.
func idIn(raw []byte, key string) string {
	var answer object
	_ = json.Unmarshal(raw, &answer, rawjson.Lenient) // what is no object has no id
	if id := answer.text(key); wire.ValidID(id) {
		return id
	}
	return ""
}

// tellWatcher has the session of a write followed at once, since no list may show for minutes that it has moved.
func (x *exchange) tellWatcher(request gate.Request, outcome gate.Response) {
	switch {
	case outcome.Status/100 == 4:
		return
	case outcome.Session != nil && request.StartsSession:
		x.later(func() error { return x.Watcher.Follow(outcome.Session.ID) })
	case request.Action == archiveSession || request.Action == call.DeleteSession:
		x.later(func() error { return x.Watcher.Announce(request.Session, true) })
	case request.Session != "":
		x.later(func() error { return x.Watcher.Follow(request.Session) })
	}
}
