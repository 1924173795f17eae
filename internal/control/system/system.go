// Package system reaches the systems that a policy names, with Holdpoint's own credential for each.
// It follows no redirect, and nothing that it returns holds that credential.
package system

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"
)

// Limits on one lookup.
const (
	LookupTime = 5 * time.Second
	MaxAnswer  = 256 << 10
)

var errTooLarge = fmt.Errorf("the answer is larger than %d KiB", MaxAnswer>>10)

// Transport sends a request once. An idle connection is soon dropped, since a write that meets the
// server's own closing of one could not be sent again.
var Transport = &http.Transport{
	Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: 1500 * time.Millisecond,
}

// lookups limits the connections to each host, so that a system which hangs holds up no other.
var lookups = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxConnsPerHost: 16, IdleConnTimeout: time.Minute}

// clientOver returns a client that follows no redirect.
func clientOver(transport http.RoundTripper) *http.Client {
	return &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, Transport: transport}
}

// mcpTransport adds its headers to each request of the MCP client.
type mcpTransport http.Header

func (h mcpTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, h)
	response, err := lookups.RoundTrip(r)
	if err == nil && RefusesCredential(response.StatusCode) { // which the client would word as a step of its protocol
		return nil, errors.Join(ErrCredential, response.Body.Close())
	}
	return response, err
}

// ErrCredential is a system's refusal of Holdpoint itself.
var ErrCredential = errors.New("the system does not accept Holdpoint's credential for it")

// RefusesCredential reports whether an HTTP status stands for ErrCredential.
func RefusesCredential(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// StatusError is a system's answer with an HTTP status that is of no use.
type StatusError int

func (s StatusError) Error() string {
	return fmt.Sprintf("the system answered %d %s", int(s), http.StatusText(int(s)))
}

// Explain words the failure of a request that had the given time. A failure can quote a malformed answer.
func (t Token) Explain(err error, within time.Duration) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the system did not answer within %s", within)
	}
	return fmt.Errorf("%.300s", t.Mask([]byte(err.Error())))
}
