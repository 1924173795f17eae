package node_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestAKeyThatComesToBeOfAnotherWorkspaceIsAnOutage(t *testing.T) {
	r := stopped(t)
	other := simulator.Start(simulator.Options{WorkspaceID: "wrkspc_other", Unlimited: true})
	t.Cleanup(other.Close)
	var target atomic.Pointer[simulator.Simulator]
	target.Store(r.Sim)
	door := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			to, _ := url.Parse(target.Load().URL())
			p.SetURL(to)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(door.Close)

	config := r.Config()
	config.Platform = platform.New(append(r.Sim.ClientOptions(), option.WithBaseURL(door.URL))...)
	e, err := node.Start(t.Context(), config)
	must(t, err)
	done := make(chan error)
	go func() { done <- e.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-done) })

	id := r.Await(r.Session().Attempt(reviewed)[0], call.Pending, call.StatePending).ID
	target.Store(other)
	door.CloseClientConnections()
	rig.Eventually(t, "the outage names the workspace", func() bool { return strings.Contains(state(t, r).Outage, "wrkspc_other") })
	target.Store(r.Sim)
	rig.Eventually(t, "the outage is over", func() bool { return state(t, r).Outage == "" })
	equal(t, "the call still waits", r.Call(id).Waiting(), true)
	noExceptions(t, r)
}
