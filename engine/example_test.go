package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/engine"
	"github.com/holdpoint/holdpoint/simulator"
)

const (
	clerk = `{"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms"}]}`
	rules = `version: 1
rules:
  - {name: look-up, tier: read, tools: ["mcp:qms/get_*"], then: allow, why: Changes no record.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release_batch"], then: deny, why: A person releases batches.}
`
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// simulate opens an engine on a simulated platform, where one session has attempted the calls.
func simulate(config engine.Config, calls ...simulator.Call) (*engine.Engine, *simulator.Session, func()) {
	sim := simulator.Start(simulator.Options{})
	session := sim.AddAgent(clerk).Start(simulator.SessionOptions{Metadata: map[string]string{"site": "cork"}})
	if len(calls) > 0 {
		session.Attempt(calls...)
	}
	dir, err := os.MkdirTemp("", "holdpoint")
	check(err)
	config.Data, config.Policy, config.Client = dir, rules, sim.ClientOptions()
	embedded, err := engine.Open(context.Background(), config)
	check(err)
	return embedded, session, func() {
		check(errors.Join(embedded.Close(), os.RemoveAll(dir)))
		sim.Close()
	}
}

// An engine in your own process answers the whole workspace.
func Example() {
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	dir, err := os.MkdirTemp("", "holdpoint")
	check(err)
	defer os.RemoveAll(dir)

	ctx, stop := context.WithCancel(context.Background())
	script := simulator.Attempt(simulator.Call{Tool: "mcp:qms/get_batch"}, simulator.Call{Tool: "mcp:qms/release_batch"})
	session := sim.AddAgent(clerk, script).Start(simulator.SessionOptions{Message: "Finish batch 7."})
	go func() {
		check(session.Wait(ctx))
		stop()
	}()

	embedded, err := engine.Open(ctx, engine.Config{
		Data:   dir,
		Policy: rules,               // the text of a policy file
		Client: sim.ClientOptions(), // without it, the SDK's environment variables apply
	})
	check(err)
	defer embedded.Close()
	err = embedded.Run(ctx)

	check(err)
	for _, c := range session.Calls() {
		fmt.Println(c.Tool, "ran:", c.Runs)
	}
	// Output:
	// mcp:qms/get_batch ran: 1
	// mcp:qms/release_batch ran: 0
}

func ExampleEngine_Poll() {
	embedded, session, done := simulate(engine.Config{},
		simulator.Call{Tool: "mcp:qms/get_batch"}, simulator.Call{Tool: "mcp:qms/release_batch"})
	defer done()

	answers, err := embedded.Poll(context.Background(), session.ID)
	check(err)
	for _, a := range answers {
		fmt.Printf("%s %t %q\n", a.Tool, a.Allowed, a.Message)
	}
	// Output:
	// mcp:qms/get_batch true ""
	// mcp:qms/release_batch false "A person releases batches."
}

func ExampleEngine_Watch() {
	ctx := context.Background()
	embedded, session, done := simulate(engine.Config{}, simulator.Call{Tool: "mcp:qms/get_batch"})
	defer done()

	err := embedded.Watch(ctx, session.ID, engine.WatchOptions{
		MaxReconnects: 5,
		IdleTimeout:   time.Second,
		OnAnswer:      func(a engine.Answer) { fmt.Println(a.Tool, a.Allowed, a.By) },
	})

	fmt.Println(err)
	// Output:
	// mcp:qms/get_batch true rule
	// the session has been idle for too long
}

func ExampleEngine_Handler() {
	embedded, _, done := simulate(engine.Config{URL: "https://holdpoint.example.org"})
	defer done()

	mux := http.NewServeMux()
	mux.Handle("holdpoint.example.org/", embedded.Handler()) // the host of Config.URL
	mux.Handle("POST holdpoint.example.org/hooks/anthropic", embedded.Webhook())
	link, err := embedded.Invite("qa", "QA reviewer")

	check(err)
	page := httptest.NewRecorder()
	mux.ServeHTTP(page, httptest.NewRequest(http.MethodGet, link, nil))
	hook := httptest.NewRecorder()
	mux.ServeHTTP(hook, httptest.NewRequest(http.MethodPost, "https://holdpoint.example.org/hooks/anthropic", nil))
	fmt.Println(page.Code, hook.Code) // that webhook has no signature
	// Output: 200 401
}

func ExampleRule() {
	frozen := map[string]bool{"cork": true}

	freeze := engine.Rule{Name: "site-freeze", Judge: func(_ context.Context, c engine.Call) engine.Verdict {
		if frozen[c.Metadata["site"]] && strings.HasPrefix(c.Tool, "mcp:qms/") {
			return engine.Deny("The site's records are frozen for an inspection.")
		}
		return engine.Verdict{} // no opinion
	}}
	config := engine.Config{Rules: []engine.Rule{freeze}}

	embedded, session, done := simulate(config, simulator.Call{Tool: "mcp:qms/get_batch"})
	defer done()
	answers, err := embedded.Poll(context.Background(), session.ID)
	check(err)
	fmt.Println(answers[0].Message)
	// Output: The site's records are frozen for an inspection.
}
