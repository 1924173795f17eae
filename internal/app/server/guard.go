package server

import (
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// One client may try to sign in signInBurst times at once, and then once every signInEvery.
const (
	signInBurst = 30
	signInEvery = 2 * time.Second
	maxClients  = 10_000
)

// guard is what every request passes first.
type guard struct {
	next            http.Handler
	https, viaProxy bool
	now             func() time.Time

	mu      sync.Mutex
	clients map[netip.Prefix]*rate.Limiter
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if g.https {
		w.Header().Set("Strict-Transport-Security", "max-age=31536000")
	}
	if signsIn(r) && !g.allow(g.client(r)) {
		w.Header().Set("Retry-After", "2")
		http.Error(w, "There have been too many sign-ins from your address. Wait a moment, then try again.", http.StatusTooManyRequests)
		return
	}
	g.next.ServeHTTP(w, r)
}

// signsIn reports whether r is one with which a stranger can cause costly work.
func signsIn(r *http.Request) bool {
	p := path.Clean(r.URL.Path)
	return r.Method == http.MethodPost && slices.Contains([]string{"/signin", "/signin/provider", "/signin/passkey", "/api/v1/sign-in"}, p)
}

// client returns the network that r came from. A host can take any address of its IPv6 /64.
func (g *guard) client(r *http.Request) netip.Prefix {
	from := r.RemoteAddr
	if hops := strings.Join(r.Header.Values("X-Forwarded-For"), ","); g.viaProxy && hops != "" {
		from = strings.TrimSpace(hops[strings.LastIndex(hops, ",")+1:]) // the earlier ones are the client's own word
	}
	address, err := netip.ParseAddr(from)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(from) // all that cannot be read count as one client
		address = withPort.Addr()
	}
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64)) // the length is in range
	return network
}

func (g *guard) allow(client netip.Prefix) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.clients[client] == nil {
		if g.clients == nil || len(g.clients) >= maxClients { // against so many, only the bound on hashing helps
			g.clients = map[netip.Prefix]*rate.Limiter{}
		}
		g.clients[client] = rate.NewLimiter(rate.Every(signInEvery), signInBurst)
	}
	return g.clients[client].AllowN(g.now(), 1)
}
