package server

import (
	"fmt"
	"net"
)

// door is a listener for programs, apart from the console's.
type door struct {
	name, flag string
	address    string // empty if it is off
	example    string
}

func (a Address) proxyDoor() door {
	return door{"proxy", "--proxy-listen", a.ProxyListen, "127.0.0.1:8422"}
}

func (a Address) gatewayDoor() door {
	return door{"gateway", "--gateway-listen", a.GatewayListen, "127.0.0.1:8423"}
}

// checkDoors holds each to the console's rule: tokens must not cross a network in clear.
func (a Address) checkDoors(console *net.TCPAddr) error {
	taken := map[string]string{console.String(): "console"}
	for _, d := range []door{a.proxyDoor(), a.gatewayDoor()} {
		if d.address == "" {
			continue
		}
		listen, err := net.ResolveTCPAddr("tcp", d.address)
		switch {
		case err != nil:
			return fmt.Errorf("%s takes an address such as %s: %w", d.flag, d.example, err)
		case listen.Port != 0 && taken[listen.String()] != "":
			return fmt.Errorf("%s: %s is the %s's address; the %s needs a port of its own",
				d.flag, d.address, taken[listen.String()], d.name)
		case !listen.IP.IsLoopback() && a.TLSCert == "" && !a.BehindProxy:
			return fmt.Errorf("%s: on %s, tokens would cross the network in clear; "+
				"give --tls-cert and --tls-key, or --behind-proxy if a load balancer ends TLS", d.flag, d.address)
		}
		taken[listen.String()] = d.name
	}
	return nil
}

// open returns a door's listener and its URL. The listener is nil if the door is off.
func (a Address) open(d door) (listener net.Listener, url string, err error) {
	if d.address == "" {
		return listener, "", nil
	}
	listener, scheme, err := a.listenOn(d.address)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", d.flag, err)
	}
	return listener, scheme + "://" + listener.Addr().String(), nil
}
