// Package demo runs the real service against the simulator, with a small pilot to review.
package demo

import (
	"context"
	"crypto/rand"
	_ "embed" // for the pilot and its policy
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"golang.org/x/sync/errgroup"

	"github.com/holdpoint/holdpoint"
	"github.com/holdpoint/holdpoint/examples/worker"
	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

var (
	//go:embed pilot.yaml
	pilot []byte
	//go:embed policy.yaml
	rules string
)

// Pilot returns the scenario that the demo plays.
func Pilot() (simulator.Scenario, error) { return simulator.ParseScenario(pilot) }

// SignIn is one of the demo's accounts.
type SignIn struct {
	User, Name string
	Roles      []string
	Password   string
}

// Tour is what a visitor needs to look around.
type Tour struct {
	Console, QualitySystem, Proxy string // URLs
	Token                         string // for a program of the visitor's own, at the proxy
	Vault                         string // the id of the vault that lets a session through the gateway
	SignIns                       []SignIn
}

// Run plays the pilot into s until ctx ends. It calls ready once the console can be opened.
func Run(ctx context.Context, s *store.Store, listen string, log *slog.Logger, ready func(Tour)) error {
	quality, err := listenAsQualitySystem(ctx)
	if err != nil {
		return err
	}
	defer quality.Close()
	people := identity.New(s)
	scenario, scenarioErr := Pilot()
	p, policyErr := policy.Parse("demo policy", fmt.Appendf([]byte(rules+proxyRules), systems, quality.url))
	signIns, accountsErr := addAccounts(ctx, people)
	token, tokenErr := people.AddToken("deviation-worker", service.Executor)
	connectorToken, connectorErr := people.AddToken("platform", service.Connector)
	portalToken, portalErr := addApplication(people, "deviation-portal")
	visitorToken, visitorErr := addApplication(people, "your-program")
	if err := errors.Join(scenarioErr, policyErr, accountsErr, tokenErr, connectorErr, portalErr, visitorErr); err != nil {
		return err
	}
	sim := startPlatform()
	defer sim.Close()
	running, err := server.Start(ctx, server.Config{
		Config:  node.Config{Store: s, Platform: platform.New(sim.ClientOptions()...), Logger: log, Policy: p, PolicyFile: "demo policy"},
		Address: server.Address{Listen: listen, ProxyListen: "127.0.0.1:0", GatewayListen: "127.0.0.1:0"},
		Banner:  "This is the demo. The agents and their records are simulated, and nothing is kept.",
	})
	if err != nil {
		return err
	}
	sim.SetWebhookURL(running.URL + "/webhooks/anthropic")
	stop := quality.serve(running.GatewayURL)
	defer stop()
	agent, atGateway := scenario.Agents[0], running.GatewayURL+"/mcp/qms"
	agent.Definition = strings.Replace(agent.Definition, "https://qms.example/mcp", atGateway, 1)
	vault := sim.AddVault(map[string]string{atGateway: connectorToken})

	group, playing := errgroup.WithContext(ctx)
	group.Go(func() error { return running.Run(playing) })
	group.Go(func() error {
		portal := sim.Client(option.WithBaseURL(running.ProxyURL), option.WithAPIKey(portalToken))
		sessions, err := startSessions(playing, sim, portal, agent, vault)
		if err != nil {
			return err
		}
		ready(Tour{
			Console: running.URL, QualitySystem: quality.url, Proxy: running.ProxyURL, Token: visitorToken, Vault: vault, SignIns: signIns,
		})
		w := worker.Worker{
			Platform: portal, Gate: &holdpoint.Remote{URL: running.URL, Token: token},
			Tool:   worker.AmendDeviation{URL: quality.url, Token: quality.token},
			Logger: slog.New(slog.DiscardHandler), // it would only say that the session's other tools are not its own
		}
		amending := sessions[2] // the one that calls the custom tool
		if err := w.Serve(playing, amending); err != nil && playing.Err() == nil {
			log.Warn("the example worker has stopped", "error", err)
		}
		return nil
	})
	if err := group.Wait(); !errors.Is(err, context.Canceled) { // as when it is ended before it is ready
		return err
	}
	return nil
}

func addAccounts(ctx context.Context, people *identity.Service) ([]SignIn, error) {
	password := strings.ToLower(rand.Text()[:16])
	signIns := []SignIn{
		{"qa", "QA reviewer", []string{"qa", "reviewer"}, password},
		{"owner", "Process owner", []string{"process-owner"}, password},
		{"security", "Security officer", []string{"security"}, password},
		{"admin", "Administrator", []string{"admin"}, password},
		{"auditor", "Auditor", []string{"auditor"}, password},
	}
	for _, s := range signIns {
		token, err := people.Invite(s.User, s.Name, s.Roles)
		if err != nil {
			return nil, err
		}
		if err := people.Accept(ctx, token, s.Password); err != nil {
			return nil, err
		}
	}
	return signIns, nil
}
