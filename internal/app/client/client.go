// Package client speaks to a Holdpoint server's API for the terminal commands.
//
// Every request carries a secret. So a client exists only for an address that TLS or loopback
// protects, and it follows no redirect.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

// Client is one server, and the credential for it.
type Client struct {
	URL    string // the scheme and the host, in one spelling
	Secret string // a token or a sign-in's; empty until there is one

	through http.RoundTripper // nil means the network
}

// patience is how long a server has for a whole answer, unless that is a stream.
const patience = time.Minute

// New returns a client for the console's address. Its errors never quote a password in the address.
func New(address string) (*Client, error) {
	u, err := url.Parse(address)
	isWebAddress := err == nil && u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
	switch {
	case !isWebAddress:
		return nil, errors.New("the URL must be the console's, such as https://holdpoint.example.org")
	case u.User != nil:
		return nil, errors.New("the URL must not hold a user name or a password; holdpoint login asks for them")
	case strings.Trim(u.Path, "/") != "" || u.RawQuery != "":
		return nil, fmt.Errorf("the URL must end after the host, as in %s://%s", u.Scheme, u.Host)
	case u.Scheme == "http" && !loopback(u.Hostname()):
		return nil, fmt.Errorf("plain http would send passwords and tokens to %s in clear; use https", u.Host)
	}
	return &Client{URL: u.Scheme + "://" + strings.ToLower(u.Host)}, nil
}

// loopback trusts no name but localhost, since whoever answers for another name can change it.
func loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return (err == nil && ip.IsLoopback()) || strings.EqualFold(host, "localhost")
}

// Problem is the server's refusal of a request.
type Problem struct{ huma.ErrorModel }

func (p *Problem) Error() string {
	text := p.Detail
	for _, e := range p.Errors {
		text += " (" + e.Location + ": " + e.Message + ")"
	}
	return text
}

// StatusOf returns the HTTP status behind err, or 0 if the server gave no answer.
func StatusOf(err error) int {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Status
	}
	return 0
}

// Path joins the segments of a path under /api/v1, each escaped.
func Path(segments ...string) (path string) {
	for _, s := range segments {
		path += "/" + url.PathEscape(s)
	}
	return path
}

// Get reads one thing.
func Get[T any](ctx context.Context, c *Client, path string, query url.Values) (out T, err error) {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	err = c.Do(ctx, http.MethodGet, path, nil, &out)
	return out, err
}

// All reads every page of a list.
func All[T any](ctx context.Context, c *Client, path string, query url.Values) (all []T, err error) {
	query.Set("limit", strconv.Itoa(api.MaxLimit))
	for {
		page, err := Get[api.List[T]](ctx, c, path, query)
		all = append(all, page.Items...)
		if err != nil || page.Next == "" {
			return all, err
		}
		query.Set("cursor", page.Next)
	}
}

// Do makes one request, and never repeats it. Either of in and out may be nil.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	request, err := c.request(ctx, method, path, in)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.Secret)
	return c.send(request, out)
}

// Open is Do for an answer that may take any time. The caller reads its body, and closes it.
func (c *Client) Open(ctx context.Context, method, path string, in any) (*http.Response, error) {
	request, err := c.request(ctx, method, path, in)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Secret)
	return c.open(request, 0)
}

// SignIn exchanges a password for a sign-in, which the client uses from then on.
func (c *Client) SignIn(ctx context.Context, user, password string) (api.SignIn, error) {
	return c.SignInWithCode(ctx, user, password, "")
}

// SignInWithCode is SignIn after the problem api.NeedsCode.
func (c *Client) SignInWithCode(ctx context.Context, user, password, code string) (in api.SignIn, err error) {
	request, err := c.request(ctx, http.MethodPost, "/sign-in", nil)
	if err != nil {
		return in, err
	}
	request.SetBasicAuth(user, password)
	request.Header.Set("Holdpoint-Code", code)
	err = c.send(request, &in)
	if err == nil {
		c.Secret = in.Secret
	}
	return in, err
}

func (c *Client) request(ctx context.Context, method, path string, in any) (_ *http.Request, err error) {
	var body []byte
	if in != nil {
		body, err = json.Marshal(in)
		if err != nil {
			return nil, errors.New("what you typed is not valid UTF-8") // the cause could quote a password
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+protocol.Prefix+path, bytes.NewReader(body))
	if err == nil && in != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return request, err
}

// open returns a successful response. A timeout of 0 is none.
func (c *Client) open(request *http.Request, timeout time.Duration) (*http.Response, error) {
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := (&http.Client{Transport: c.through, Timeout: timeout, CheckRedirect: noRedirect}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s did not answer: %w", c.URL, cmp.Or(errors.Unwrap(err), err))
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.problem(response)
	}
	return response, nil
}

func (c *Client) send(request *http.Request, out any) error {
	timeout := patience
	if c.through != nil { // a store has deadlines of its own, and may first have to catch up its search index
		timeout = 0
	}
	response, err := c.open(request, timeout)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if out == nil {
		return nil
	}
	// Two keys that are credentials are the same once they are masked.
	if err := json.UnmarshalRead(response.Body, out, jsontext.AllowDuplicateNames(true)); err != nil {
		return fmt.Errorf("the answer from %s is not Holdpoint's: %w", c.URL, err)
	}
	return nil
}

func (c *Client) problem(response *http.Response) *Problem {
	var p Problem
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // the status stands without it
	switch {
	case response.StatusCode < http.StatusBadRequest:
		p.Detail = fmt.Sprintf("%s redirects to %s, and credentials follow no redirect. If that is your server, give its URL.",
			c.URL, response.Header.Get("Location"))
	case json.Unmarshal(body, &p.ErrorModel) != nil || p.Detail == "":
		p.Detail = fmt.Sprintf("%s answered %s: %.200s", c.URL, response.Status, bytes.TrimSpace(body))
	case response.Header.Get("WWW-Authenticate") == "Bearer":
		p.Detail = "The sign-in has ended, or the token is not valid. Check HOLDPOINT_TOKEN, or run holdpoint login --url " + c.URL
	}
	p.Status = response.StatusCode
	return &p
}
