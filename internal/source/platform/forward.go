package platform

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// Request is an application's request, with nothing in it that the application signed in with.
type Request struct {
	Method string
	Target string // the path and the query
	Header http.Header
	Body   io.Reader // nil for none
	Length int64     // of the body; -1 if it is not known
}

// ErrRedirected is returned for an answer that would send the application elsewhere, with its token.
var ErrRedirected = errors.New("the platform answered with a redirect")

// maxErrorBody is how much of an error's body is passed on.
const maxErrorBody = 1 << 20

// Forward sends a request once, under the workspace's credentials, and returns the response as it
// comes, whatever its status. The caller closes its body.
func (c *Client) Forward(ctx context.Context, r Request) (*http.Response, error) {
	trip := &roundTrip{ctx: ctx, transport: c.forwarding, length: r.Length}
	_, inMemory := r.Body.(*bytes.Reader)
	if c.access.signer != nil && r.Body != nil && !inMemory { // the SDK would read all of it into memory, to sign it
		upload, err := readUpload(r, c.access.signer)
		if err != nil {
			return nil, err
		}
		defer upload.discard()
		trip.upload, trip.length, r.Body = upload, upload.size, bytes.NewReader(nil)
	}
	options := []option.RequestOption{option.WithMiddleware(trip.send)}
	for name, values := range r.Header {
		options = append(options, option.WithHeader(name, strings.Join(values, ",")))
	}
	var body any // the SDK takes a nil reader for a body
	if r.Body != nil {
		body = r.Body
	}
	err := c.sdk.Execute(ctx, r.Method, strings.TrimPrefix(r.Target, "/"), body, nil, options...)
	response := trip.response
	if response == nil {
		return nil, fromSDK(err)
	}
	err = c.confinement.check(ctx, response)
	if response.StatusCode/100 == 3 && response.StatusCode != http.StatusNotModified {
		err = ErrRedirected
	}
	if err != nil {
		response.Body.Close()
		return nil, err
	}
	if response.StatusCode < 400 {
		return response, nil
	}
	return response, trip.hideCredential()
}

// roundTrip is the last of the SDK's middleware. The SDK gives the request its address and its credentials,
// and sees only the head of the response. It is not the SDK's HTTP client, which also fetches tokens.
type roundTrip struct {
	ctx       context.Context
	transport http.RoundTripper
	length    int64
	upload    *upload // nil unless the body was read ahead

	hider    *strings.Replacer
	response *http.Response
}

// send sends only its first request. The SDK would repeat one after a 401.
func (t *roundTrip) send(request *http.Request, _ option.MiddlewareNext) (*http.Response, error) {
	if t.response == nil {
		request = request.WithContext(t.ctx)
		request.ContentLength, request.GetBody = t.length, nil
		if t.upload != nil {
			if err := t.upload.attach(request); err != nil {
				return nil, err
			}
		}
		if t.length == 0 {
			request.Body = nil // or it would be sent as one of unknown length
		}
		t.hider = hider(request)
		response, err := t.transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		t.response = response
	}
	return &http.Response{StatusCode: t.response.StatusCode, Header: t.response.Header, Body: http.NoBody, Request: request}, nil
}

// hideCredential takes the credential out of an error, which may quote the request.
func (t *roundTrip) hideCredential() error {
	defer t.response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(t.response.Body, maxErrorBody))
	for _, values := range t.response.Header {
		for i := range values {
			values[i] = t.hider.Replace(values[i])
		}
	}
	SetBody(t.response, []byte(t.hider.Replace(string(body))))
	return err
}

// SetBody gives a response another body.
func SetBody(response *http.Response, body []byte) {
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
}
