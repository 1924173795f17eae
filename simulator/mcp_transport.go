package simulator

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
)

var errUnauthorized = errors.New("the server refused the credential")

// loopbackURL returns the URL of the agent's MCP server of that name, or "" unless it is on loopback.
func (s *snapshot) loopbackURL(name string) string {
	for _, entry := range member[[]any](s.inThread, "mcp_servers") {
		server, _ := entry.(object)
		if address := member[string](server, "url"); server["name"] == name && onLoopback(address) {
			return address
		}
	}
	return ""
}

func onLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// An mcpTransport adds the token to each request. It uses no proxy, and turns a redirect into an error.
type mcpTransport struct {
	base  *http.Transport
	token string // empty sends none
}

func newMCPTransport(token string) mcpTransport {
	dialer := &net.Dialer{Control: dialOnlyLoopback}
	return mcpTransport{&http.Transport{DialContext: dialer.DialContext}, token}
}

// dialOnlyLoopback guards against a resolver that gives localhost another address.
func dialOnlyLoopback(_, address string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(address)
	if err != nil || !to.Addr().IsLoopback() {
		return fmt.Errorf("%s is not on loopback", address)
	}
	return nil
}

func (t mcpTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Del("Authorization") // the HTTP client makes one from a password in the URL
	if t.token != "" {
		r.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := t.base.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		err = errUnauthorized
	case status >= 300 && status < 400:
		err = errors.New("redirects are not followed")
	case status == http.StatusNotFound && r.Header.Get("Mcp-Session-Id") != "":
		err = errors.New("the server has ended the MCP session") // even if the body is a JSON-RPC error
	default:
		return response, nil
	}
	response.Body.Close()
	return nil, fmt.Errorf("%s: %w", response.Status, err)
}
