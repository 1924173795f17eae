package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/loopback"
)

// Address says where a server listens, and how people reach it.
type Address struct {
	Listen    string
	PublicURL string // empty means the address listened on, which must then be a loopback one

	ProxyListen   string // where applications reach the proxy; empty if it is off
	GatewayListen string // where the platform reaches the gateway; empty if it is off

	TLSCert, TLSKey string // PEM files
	BehindProxy     bool   // a proxy ends TLS, and adds each client's address to X-Forwarded-For
}

// Check refuses an address on which passwords could cross a network in clear.
func (a Address) Check() error {
	listen, err := net.ResolveTCPAddr("tcp", a.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if err := a.checkDoors(listen); err != nil {
		return err
	}
	public, err := a.public()
	if err != nil {
		return err
	}
	hasCert, local := a.TLSCert != "", listen.IP.IsLoopback()
	encrypted := hasCert || a.BehindProxy
	switch {
	case hasCert != (a.TLSKey != ""):
		return errors.New("--tls-cert and --tls-key go together")
	case !local && !encrypted:
		return fmt.Errorf("on %s, passwords would cross the network in clear; "+
			"give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS", a.Listen)
	case public == nil && (!local || a.BehindProxy):
		return errors.New("give --public-url, the address at which people reach the console")
	case public == nil:
		return nil
	case public.Scheme == "http" && (hasCert || !loopback.Is(public.Hostname())):
		return errors.New("--public-url must begin with https://")
	case public.Scheme == "https" && !encrypted:
		return errors.New("an https --public-url needs --tls-cert and --tls-key, or --behind-proxy")
	}
	return nil
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

var hostName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)

// public returns PublicURL as a browser spells an origin, or nil if it is empty.
func (a Address) public() (u *url.URL, err error) {
	if a.PublicURL == "" {
		return u, nil
	}
	typed := strings.ToLower(strings.TrimSuffix(a.PublicURL, "/"))
	u, err = url.Parse(typed)
	isOrigin := err == nil && (typed == "http://"+u.Host || typed == "https://"+u.Host)
	if !isOrigin || !validHost(u) {
		return nil, errors.New("--public-url must be a scheme, a host and perhaps a port, such as https://holdpoint.example.com")
	}
	u.Host = strings.TrimSuffix(u.Host, defaultPorts[u.Scheme])
	return u, nil
}

// Origin returns PublicURL for a listener that is someone else's. It may be empty.
func (a Address) Origin() (string, error) {
	public, err := a.public()
	switch {
	case err != nil || public == nil:
		return "", err
	case public.Scheme == "http" && !loopback.Is(public.Hostname()):
		return "", errors.New("the URL must begin with https://")
	}
	return public.String(), nil
}

func validHost(u *url.URL) bool {
	if strings.HasSuffix(u.Host, ":") {
		return false
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return false
		}
	}
	return hostName.MatchString(u.Hostname()) || net.ParseIP(u.Hostname()) != nil
}

// listen returns the listener, and the console's URL.
func (a Address) listen() (_ net.Listener, console string, err error) {
	if err := a.Check(); err != nil {
		return nil, "", err
	}
	listener, scheme, err := a.listenOn(a.Listen)
	if err != nil {
		return nil, "", err
	}
	if a.PublicURL == "" {
		// A passkey belongs to a host name, and no browser makes one for a numeric address.
		named := strings.NewReplacer("127.0.0.1:", "localhost:", "[::1]:", "localhost:")
		a.PublicURL = scheme + "://" + named.Replace(listener.Addr().String())
	}
	public, err := a.public()
	if err != nil {
		return nil, "", errors.Join(err, listener.Close())
	}
	return listener, public.String(), nil
}

// listenOn returns a listener, which speaks TLS if there is a certificate.
func (a Address) listenOn(address string) (listener net.Listener, scheme string, err error) {
	if a.TLSCert == "" {
		listener, err = net.Listen("tcp", address)
		return listener, "http", err
	}
	pair, err := tls.LoadX509KeyPair(a.TLSCert, a.TLSKey)
	if err != nil {
		return nil, "", fmt.Errorf("reading --tls-cert and --tls-key: %w", err)
	}
	listener, err = tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}})
	return listener, "https", err
}
