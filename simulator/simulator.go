// Package simulator stands in for Claude Managed Agents. The official SDK talks
// to it unchanged, scripted agents attempt tool calls in it, and it knows which
// of those calls really ran. It follows the platform's documentation and has
// never been compared with the live service.
//
// Every method is safe for concurrent use. Definitions, scripts and raw events
// given in Go are taken to be literals of the calling program, so a malformed
// one panics. What can fail because of a session's state, or comes from a
// scenario file, returns an error.
package simulator

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// The credentials and the workspace that a simulator uses unless its [Options] name others.
const (
	DefaultAPIKey      = "simulator-key"
	DefaultWebhookKey  = "whsec_c2ltdWxhdG9yLXdlYmhvb2sta2V5"
	DefaultWorkspaceID = "wrkspc_simulator"
)

// The platform's documented limits for an organisation.
const (
	DefaultReadsPerMinute  = 1200
	DefaultWritesPerMinute = 300
)

// DefaultMCPTimeout is how long the platform is taken to wait for an MCP server.
const DefaultMCPTimeout = time.Minute

// Options configure a simulator. The zero value is a well-behaved platform
// with the real rate limits and no webhook endpoint.
type Options struct {
	APIKey     string // the only key accepted; empty means DefaultAPIKey
	WebhookURL string // empty sends no webhooks
	WebhookKey string // "whsec_" and base64; empty means DefaultWebhookKey

	// WorkspaceID is in each response's anthropic-workspace-id header, and in
	// each webhook. Empty means DefaultWorkspaceID.
	WorkspaceID string

	// KeySpansWorkspaces has the key refused with 400 unless a request names the workspace
	// in that header. With any key, a request that names another one gets 404.
	// ClientOptions and Env leave the naming to the client.
	KeySpansWorkspaces bool

	// ReadsPerMinute limits GET requests and WritesPerMinute all others, over
	// any 60 seconds. Zero means the default, or no limit if Unlimited is set.
	ReadsPerMinute, WritesPerMinute int
	Unlimited                       bool

	// MCPTimeout limits each call to an MCP server, connecting included. Zero
	// means DefaultMCPTimeout.
	MCPTimeout time.Duration

	Seed   uint64           // fixes ids and every chance that a fault takes
	Now    func() time.Time // the platform's clock; nil means time.Now
	Quirks Quirks
}

// A Simulator is one workspace of the platform, served as an [http.Handler].
type Simulator struct {
	opts     Options
	mux      *http.ServeMux
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	workers  sync.WaitGroup
	webhooks *webhooks

	// One lock guards the whole workspace. Nothing waits or does I/O under it.
	mu            sync.Mutex
	changed       signal
	url           string
	server        *http.Server
	ids, chance   *rand.Rand
	sequence      int64     // of the latest sort key
	lastTime      time.Time // the latest result of now, before any quirk
	quirks        Quirks
	requestFaults []*injected[RequestFault]
	eventFaults   []*injected[EventFault]
	mcpFaults     []*injected[MCPFault]
	reads, writes rateLimit
	requests      []*Request
	stats         Stats

	agents          map[string]*Agent
	scripts         map[string][]Step // by an agent's name or id
	environments    map[string]*environment
	sessions        map[string]*Session
	calls           map[string]*call
	agentList       listing[*Agent]
	environmentList listing[*environment]
	sessionList     listing[*Session]
	callList        []*call

	deployments    map[string]*deployment
	runs           map[string]*deploymentRun
	vaults         map[string]*vault
	files          map[string]*file
	deploymentList listing[*deployment]
	runList        listing[*deploymentRun]
	vaultList      listing[*vault]
	fileList       listing[*file]
}

// New returns a simulator that listens nowhere yet.
func New(opts Options) *Simulator {
	opts.APIKey = cmp.Or(opts.APIKey, DefaultAPIKey)
	opts.WebhookKey = cmp.Or(opts.WebhookKey, DefaultWebhookKey)
	opts.WorkspaceID = cmp.Or(opts.WorkspaceID, DefaultWorkspaceID)
	opts.MCPTimeout = cmp.Or(opts.MCPTimeout, DefaultMCPTimeout)
	if !opts.Unlimited {
		opts.ReadsPerMinute = cmp.Or(opts.ReadsPerMinute, DefaultReadsPerMinute)
		opts.WritesPerMinute = cmp.Or(opts.WritesPerMinute, DefaultWritesPerMinute)
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	sim := &Simulator{
		opts:         opts,
		webhooks:     must(newWebhooks(opts.WebhookURL, opts.WebhookKey)),
		ids:          rand.New(rand.NewPCG(opts.Seed, idStream(opts.WorkspaceID))),
		chance:       rand.New(rand.NewPCG(opts.Seed, 2)),
		quirks:       opts.Quirks,
		reads:        rateLimit{limit: opts.ReadsPerMinute},
		writes:       rateLimit{limit: opts.WritesPerMinute},
		agents:       map[string]*Agent{},
		scripts:      map[string][]Step{},
		environments: map[string]*environment{},
		sessions:     map[string]*Session{},
		calls:        map[string]*call{},
		deployments:  map[string]*deployment{},
		runs:         map[string]*deploymentRun{},
		vaults:       map[string]*vault{},
		files:        map[string]*file{},
	}
	sim.ctx, sim.cancel = context.WithCancel(context.Background())
	sim.mux = sim.routes()
	sim.addEnvironment(CloudEnvironment, object{"name": "cloud"})
	sim.addEnvironment(SelfHostedEnvironment, object{"name": "self-hosted", "config": object{"type": "self_hosted"}})
	return sim
}

// idStream is the second seed of the ids, so that two workspaces do not share any.
func idStream(workspace string) uint64 {
	if workspace == DefaultWorkspaceID {
		return 1
	}
	return uint64(crc32.ChecksumIEEE([]byte(workspace)))
}

// Start returns a simulator that is serving on a free loopback port. It panics
// if there is none.
func Start(opts Options) *Simulator {
	sim := New(opts)
	check(sim.Listen("127.0.0.1:0"))
	return sim
}

// Listen serves the simulator on addr, in the background, until Close.
func (sim *Simulator) Listen(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("simulator: %w", err)
	}
	sim.mu.Lock()
	defer sim.mu.Unlock()
	if sim.server != nil || sim.ctx.Err() != nil {
		listener.Close()
		return fmt.Errorf("simulator: cannot listen on %s: already listening, or closed", addr)
	}
	server := &http.Server{Handler: sim, ReadHeaderTimeout: time.Minute}
	sim.server, sim.url = server, "http://"+listener.Addr().String()
	sim.workers.Go(func() { _ = server.Serve(listener) }) // Serve returns when Close stops it
	return nil
}

// Close stops scripts, streams, webhooks, MCP connections and the listener, and
// removes uploaded files. The truth and the request log stay readable.
func (sim *Simulator) Close() {
	sim.mu.Lock()
	sim.cancel()
	server, files := sim.server, slices.Clone(sim.fileList)
	sim.mu.Unlock()
	for _, f := range files {
		os.Remove(f.path)
	}
	if server != nil {
		server.Close()
	}
	sim.workers.Wait()
	sim.webhooks.client.CloseIdleConnections()
}

// URL returns the base URL, or "" before Listen.
func (sim *Simulator) URL() string {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	return sim.url
}

// ClientOptions point an SDK client at the simulator, whatever the process's
// environment holds. They panic before Listen, since a client with no base URL
// would reach the live platform.
func (sim *Simulator) ClientOptions() []option.RequestOption {
	return []option.RequestOption{
		option.WithoutEnvironmentDefaults(),
		option.WithBaseURL(sim.mustURL()),
		option.WithAPIKey(sim.opts.APIKey),
		option.WithWebhookKey(sim.opts.WebhookKey),
	}
}

// Client returns an SDK client with ClientOptions and then more.
func (sim *Simulator) Client(more ...option.RequestOption) anthropic.Client {
	return anthropic.NewClient(append(sim.ClientOptions(), more...)...)
}

// Env returns ClientOptions as NAME=value pairs, for another process.
func (sim *Simulator) Env() []string {
	return []string{
		"ANTHROPIC_BASE_URL=" + sim.mustURL(),
		"ANTHROPIC_API_KEY=" + sim.opts.APIKey,
		"ANTHROPIC_WEBHOOK_SIGNING_KEY=" + sim.opts.WebhookKey,
	}
}

func (sim *Simulator) mustURL() string {
	url := sim.URL()
	if url == "" {
		panic("simulator: not listening; use Start or Listen")
	}
	return url
}

// Until returns nil once cond holds, or the error of whichever ends first, ctx
// or the simulator. It asks cond again after each change in the simulator,
// and cond may call any method that only reads.
func (sim *Simulator) Until(ctx context.Context, cond func() bool) error {
	return sim.await(ctx, &sim.changed, cond)
}

func (sim *Simulator) await(ctx context.Context, on *signal, cond func() bool) error {
	for {
		sim.mu.Lock()
		fired := on.next()
		sim.mu.Unlock()
		if cond() {
			return nil
		}
		select {
		case <-fired:
		case <-ctx.Done():
			return ctx.Err()
		case <-sim.ctx.Done():
			return net.ErrClosed
		}
	}
}

// unlockAndSignal releases the lock after a change, and wakes the callers of Until. Readers call mu.Unlock.
func (sim *Simulator) unlockAndSignal() {
	sim.changed.fire()
	sim.mu.Unlock()
}

// after runs change under the lock once d has passed, unless Close came first.
func (sim *Simulator) after(d time.Duration, change func()) *time.Timer {
	return time.AfterFunc(d, func() {
		sim.mu.Lock()
		defer sim.unlockAndSignal()
		if sim.ctx.Err() == nil {
			change()
		}
	})
}

// newID returns an id whose order says nothing about its age.
func (sim *Simulator) newID(prefix string) string {
	const digits = "0123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	var random [22]byte
	for i := range random {
		random[i] = digits[sim.ids.IntN(len(digits))]
	}
	return prefix + "_01" + string(random[:])
}

// now returns the platform's time. Each result is later than the one before, unless a quirk is set.
func (sim *Simulator) now() time.Time {
	t := sim.opts.Now().Truncate(time.Microsecond)
	if !t.After(sim.lastTime) {
		t = sim.lastTime.Add(time.Microsecond)
	}
	if t.Equal(t.Truncate(time.Millisecond)) { // it would be written with 3 decimals, and tie with the rest of that millisecond
		t = t.Add(time.Microsecond)
	}
	if sim.quirks.MixedDecimals && sim.chance.IntN(2) == 0 {
		t = t.Truncate(time.Millisecond).Add(time.Millisecond)
	}
	sim.lastTime = t
	return t.Add(sim.quirks.ClockOffset).Truncate(max(sim.quirks.Tick, time.Microsecond))
}

// A signal wakes all who wait on it, and costs nothing while nobody does.
type signal struct{ fired chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.fired == nil {
		s.fired = make(chan struct{})
	}
	return s.fired
}

func (s *signal) fire() {
	if s.fired != nil {
		close(s.fired)
		s.fired = nil
	}
}

func check(err error) {
	if err != nil {
		panic(fmt.Errorf("simulator: %w", err))
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
