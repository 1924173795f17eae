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
	options := []option.RequestOption{option.WithHTTPClient(trip)}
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

// roundTrip stands in for the SDK's HTTP client. The SDK gives the request its address and its
// credentials, and sees only the head of the response.
type roundTrip struct {
	ctx       context.Context
	transport http.RoundTripper
	length    int64

	credentials []string
	response    *http.Response
}

// Do sends only its first request. The SDK would repeat one after a 401.
func (t *roundTrip) Do(request *http.Request) (*http.Response, error) {
	if t.response == nil {
		request = request.WithContext(t.ctx)
		request.ContentLength, request.GetBody = t.length, nil
		t.credentials = []string{strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "), request.Header.Get("X-Api-Key")}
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
	for _, credential := range t.credentials {
		if credential == "" {
			continue
		}
		body = bytes.ReplaceAll(body, []byte(credential), []byte("***"))
		for _, values := range t.response.Header {
			for i := range values {
				values[i] = strings.ReplaceAll(values[i], credential, "***")
			}
		}
	}
	SetBody(t.response, body)
	return err
}

// SetBody gives a response another body.
func SetBody(response *http.Response, body []byte) {
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
}
