package server

import (
	"fmt"
	"net"
)

// checkProxy holds the proxy's address to the console's rule: tokens must not cross a network in clear.
func (a Address) checkProxy() error {
	if a.ProxyListen == "" {
		return nil
	}
	listen, err := net.ResolveTCPAddr("tcp", a.ProxyListen)
	if err != nil {
		return fmt.Errorf("--proxy-listen takes an address such as 127.0.0.1:8422: %w", err)
	}
	if own, err := net.ResolveTCPAddr("tcp", a.Listen); err == nil && listen.Port != 0 && own.String() == listen.String() {
		return fmt.Errorf("--proxy-listen: %s is the console's address; the proxy needs a port of its own", a.ProxyListen)
	}
	if !listen.IP.IsLoopback() && a.TLSCert == "" && !a.BehindProxy {
		return fmt.Errorf("--proxy-listen: on %s, tokens would cross the network in clear; "+
			"give --tls-cert and --tls-key, or --behind-proxy if a load balancer ends TLS", a.ProxyListen)
	}
	return nil
}

// listenForApplications returns the proxy's listener and its URL. The listener is nil if the proxy is off.
func (a Address) listenForApplications() (listener net.Listener, url string, err error) {
	if a.ProxyListen == "" {
		return listener, "", nil
	}
	listener, scheme, err := a.listenOn(a.ProxyListen)
	if err != nil {
		return nil, "", fmt.Errorf("--proxy-listen: %w", err)
	}
	return listener, scheme + "://" + listener.Addr().String(), nil
}
