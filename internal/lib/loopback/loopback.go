// Package loopback tells this machine from all others.
package loopback

import "net"

// Is reports whether what is sent to host stays on this machine.
func Is(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
