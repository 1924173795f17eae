// Package demo runs the real service against the simulator, with a small pilot to review.
package demo

import (
	"context"
	"crypto/rand"
	_ "embed" // for the pilot and its policy
	"errors"
	"log/slog"
	"strings"

	"github.com/holdpoint/holdpoint/internal/engine"
	"github.com/holdpoint/holdpoint/internal/identity"
	"github.com/holdpoint/holdpoint/internal/platform"
	"github.com/holdpoint/holdpoint/internal/policy"
	"github.com/holdpoint/holdpoint/internal/server"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

var (
	//go:embed pilot.yaml
	pilot []byte
	//go:embed policy.yaml
	rules []byte
)

// Pilot returns the scenario that the demo plays.
func Pilot() (simulator.Scenario, error) { return simulator.ParseScenario(pilot) }

// SignIn is one of the demo's accounts.
type SignIn struct {
	User, Name string
	Roles      []string
	Password   string
}

// Run plays the pilot into s until ctx ends. It calls ready once the console can be opened.
func Run(ctx context.Context, s *store.Store, listen string, log *slog.Logger, ready func(url string, signIns []SignIn)) error {
	scenario, scenarioErr := Pilot()
	p, policyErr := policy.Parse("demo policy", rules)
	signIns, accountsErr := addAccounts(ctx, identity.New(s))
	if err := errors.Join(scenarioErr, policyErr, accountsErr); err != nil {
		return err
	}
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	if _, err := sim.Play(scenario); err != nil {
		return err
	}
	service, err := server.Start(ctx, server.Config{
		Config:  engine.Config{Store: s, Platform: platform.New(sim.ClientOptions()...), Logger: log, Policy: p, PolicyFile: "demo policy"},
		Address: server.Address{Listen: listen}, Banner: "This is the demo. The agents and their records are simulated, and nothing is kept.",
	})
	if err != nil {
		return err
	}
	sim.SetWebhookURL(service.URL + "/webhooks/anthropic")
	ready(service.URL, signIns)
	return service.Run(ctx)
}

func addAccounts(ctx context.Context, people *identity.Service) ([]SignIn, error) {
	password := strings.ToLower(rand.Text()[:16])
	signIns := []SignIn{
		{"qa", "QA reviewer", []string{"qa", "reviewer"}, password},
		{"owner", "Process owner", []string{"process-owner"}, password},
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
