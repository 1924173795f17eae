// Package system reaches the systems that a policy names, with Holdpoint's own credential for each.
// It follows no redirect, and nothing that it returns holds that credential.
package system

import (
	"context"
	"errors"
	"fmt"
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

// clientWith returns a client that adds the headers to each request.
func clientWith(header http.Header) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     addingHeaders(header),
	}
}

type addingHeaders http.Header

func (h addingHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, values := range h {
		r.Header[name] = values
	}
	return lookups.RoundTrip(r)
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
