package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
)

// Monitoring is a second listener, for the operator's own network. It asks for no credentials.
type Monitoring struct {
	Listen string // empty for none
	// Metrics is passed in, so that a program that embeds the engine need not link Prometheus.
	Metrics func(*node.Node) http.Handler
}

func (m Monitoring) listen() (listener net.Listener, err error) {
	if m.Listen == "" {
		return listener, nil
	}
	listener, err = net.Listen("tcp", m.Listen)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	return listener, nil
}

func (s *Server) monitoring() http.Handler {
	mux := s.probes()
	mux.Handle("GET /metrics", s.config.Monitoring.Metrics(s.Node))
	mux.Handle("GET /livez", probe(func(context.Context) string { return "" }))
	return mux
}

// probes returns a mux with the probes that both listeners have. None depends on the platform,
// since people must be able to decide calls while it is away.
func (s *Server) probes() *http.ServeMux {
	readable := func(ctx context.Context) string {
		if _, err := s.config.Store.Size(ctx); err != nil {
			return "the store cannot be read"
		}
		return ""
	}
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(readable))
	mux.Handle("GET /readyz", probe(func(ctx context.Context) string {
		switch {
		case s.stopping.Load():
			return "the server is stopping"
		case s.Fault() != nil:
			return "this replica cannot work on the store; its log says why"
		}
		return readable(ctx)
	}))
	return mux
}

// probe returns what is wrong, in words that a stranger may read, or the empty string.
type probe func(context.Context) string

func (p probe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	if problem := p(ctx); problem != "" {
		http.Error(w, problem, http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n"))
}
