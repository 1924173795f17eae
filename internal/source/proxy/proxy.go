// Package proxy stands between applications and the platform, so that only Holdpoint has the
// workspace's key. It is described in docs/reference/proxy.md.
//
// A request is forwarded only if its route is in the table, and its route's check passes. A write
// is on record before it leaves, and is never sent again.
package proxy

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/lib/cache"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/source/watch"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Config is what a proxy works with.
type Config struct {
	Store    store.Reader
	Gate     *gate.Gate
	Identity *identity.Service
	Provider *identity.Provider // verifies requesters; nil if there is none
	Platform *platform.Client
	Watcher  *watch.Relay
	Logger   *slog.Logger
}

// Proxy is the handler that applications take for the platform.
type Proxy struct {
	Config
	routes             *http.ServeMux
	reverse, streaming *httputil.ReverseProxy // which differ in their buffers
	room               *semaphore.Weighted    // for the bodies that are read whole, in bytes
	work               sync.WaitGroup         // what has to finish, whether or not its client still waits

	applications applications
	inUse        *identity.InUse
	reached      *cache.Map[reach, bool]
	agents       *cache.Map[agentVersion, []byte]
	closed       *cache.Map[closedConfiguration, bool]
}

// Each of the proxy's caches holds so many values or, of agents, so many bytes.
const maxCached, maxCachedBytes = 1024, 16 << 20

// New returns a proxy.
func New(config Config) *Proxy {
	p := &Proxy{Config: config, routes: http.NewServeMux(), room: semaphore.NewWeighted(maxBodies)}
	for _, r := range routes {
		p.routes.HandleFunc(r.pattern, func(w http.ResponseWriter, request *http.Request) { p.serve(w, request, r) })
	}
	p.reached = cache.New[reach, bool](maxCached)
	p.agents = cache.Weighing[agentVersion](maxCachedBytes, func(agent []byte) int { return len(agent) })
	p.closed = cache.New[closedConfiguration, bool](maxCached)
	p.inUse = p.Identity.InUse(p.later)
	p.reverse, p.streaming = p.reverseProxy(bulkBuffer), p.reverseProxy(streamBuffer)
	return p
}

func (p *Proxy) reverseProxy(bufferSize int) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:      func(*httputil.ProxyRequest) {}, // the request is made anew, from what the route allows
		Transport:    transport{p},
		ErrorHandler: p.answerError,
		ErrorLog:     slog.NewLogLogger(p.Logger.Handler(), slog.LevelDebug), // of clients that leave
		BufferPool:   &buffers{size: bufferSize},
	}
}

// ServeHTTP serves one request of an application.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !isPlainPath(r) { // the table would clean it, and the platform might read it otherwise
		p.serve(w, r, oddPath)
		return
	}
	p.routes.ServeHTTP(w, r)
}

// ServeElsewhere answers an application that has been given the console's address by mistake.
func (p *Proxy) ServeElsewhere(w http.ResponseWriter, r *http.Request) {
	p.answerError(w, r, forbidden("This is Holdpoint's console. Set ANTHROPIC_BASE_URL to the address of its --proxy-listen."))
}

// Wait returns once all is recorded of the requests that have been served.
func (p *Proxy) Wait() { p.work.Wait() }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request, route route) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	x := &exchange{Proxy: p, ctx: ctx, w: w, in: r, route: route}
	account, err := x.authenticate()
	if err != nil {
		p.answerError(w, r, err)
		return
	}
	defer p.inUse.Begin(x.token, account, cancel)()
	defer x.freeRoom()
	reverse := p.reverse
	if route.isStream() {
		reverse = p.streaming
	}
	reverse.ServeHTTP(w, r.WithContext(context.WithValue(ctx, exchangeKey{}, x)))
}

type exchangeKey struct{}

// transport is the proxy as its ReverseProxy sees it.
type transport struct{ *Proxy }

func (t transport) RoundTrip(out *http.Request) (*http.Response, error) {
	t.work.Add(1)
	defer t.work.Done()
	x := out.Context().Value(exchangeKey{}).(*exchange)
	x.query, x.stream = out.URL.RawQuery, out.Body // the query has lost what could be read in two ways
	return x.run()
}

// later does work that the application need not wait for.
func (p *Proxy) later(work func() error) {
	p.work.Go(func() {
		if err := work(); err != nil {
			p.Logger.Error("the store failed, after a request at the proxy", "error", err)
		}
	})
}

// The sizes of the buffers through which responses are copied, in bytes. A stream holds its own while it is open.
const bulkBuffer, streamBuffer = 64 << 10, 2 << 10

type buffers struct {
	size int
	pool sync.Pool
}

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, b.size)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put(&buffer) }
