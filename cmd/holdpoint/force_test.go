package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

// plant is a store on which real processes come and go, against one simulator.
type plant struct {
	*rig.Rig
	terminal
	kill func()
	log  string // the file that has the present server's messages
}

const plantPolicy = `version: 1
rules:
  - {name: search, tier: read, tools: ["mcp:qms/search"], then: allow, why: W.}
  - {name: update, tier: controlled, tools: ["mcp:qms/update"], then: review, why: W., review: {approvers: [{role: qa, count: 2}]}}
  - {name: release, tier: reserved, tools: ["mcp:*/release", "custom:chart"], then: deny, why: W.}
`

const cork = "workflows:\n  - {name: cork, metadata: {site: cork}}\n"

var (
	searching = simulator.Call{Tool: "mcp:qms/search"}
	updating  = simulator.Call{Tool: "mcp:qms/update"}
	releasing = simulator.Call{Tool: "mcp:qms/release"}
	unasked   = simulator.Call{Tool: "mcp:lims/release", Auto: simulator.AutoAllow}
	unwrapped = simulator.Call{Tool: "custom:chart", Worker: simulator.WorkerObeys}
)

func newPlant(t *testing.T, policy string) *plant {
	t.Parallel()
	r, home := rig.New(t, rig.Options{}), t.TempDir()
	p := &plant{Rig: r, kill: func() {}}
	p.terminal = terminal{t: t, home: home, env: append(r.Sim.Env(), "HOME="+home, "HOLDPOINT_DATA="+r.Options.Store.Dir)}
	p.write("policy.yaml", policy)
	t.Cleanup(func() { p.kill() })
	return p
}

func (p *plant) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *plant) write(name, text string) {
	p.must(os.WriteFile(filepath.Join(p.home, name), []byte(text), 0o600))
}

func (p *plant) state() *service.State {
	state, err := p.Store.Service(p.t.Context())
	p.must(err)
	return state
}

// serve replaces the server, and returns its URL.
func (p *plant) serve(args ...string) string {
	t := p.t
	p.kill()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	p.must(err)
	defer log.Close()
	cmd := p.command(t.Context(), append([]string{"serve", "--listen", "127.0.0.1:0", "--reads-per-minute", "100000"}, args...)...)
	cmd.Stderr, p.log = log, log.Name()
	p.must(cmd.Start())
	p.kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	var rest string
	rig.Eventually(t, "it serves", func() (found bool) {
		text, _ := os.ReadFile(log.Name())
		_, rest, found = strings.Cut(string(text), "msg=serving url=")
		return found
	})
	return strings.Fields(rest)[0]
}

// person signs a new account in at a server.
func (p *plant) person(url, user string, grant service.RoleGrant) terminal {
	people := identity.New(p.Store)
	link, err := people.Invite(user, "The "+user, []string{grant.Role})
	p.must(err)
	p.must(people.Accept(p.t.Context(), link, gatetest.Password))
	p.must(p.Store.Update(func(tx *store.Tx) error {
		account := *tx.Service().Accounts[user]
		account.Grants = []service.RoleGrant{grant}
		tx.Append(store.Record{Kind: service.KindAccount, Key: user, Data: account})
		return nil
	}))
	home := p.t.TempDir()
	m := terminal{t: p.t, user: user, home: home, env: []string{"HOME=" + home, "HOLDPOINT_URL=" + url}}
	m.run(0, user+"\n"+gatetest.Password+"\n", "login")
	return m
}

func (p *plant) at(site string) *simulator.Session {
	return p.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{Metadata: map[string]string{"site": site}})
}

func TestARestartWithoutThePolicyKeepsItInForce(t *testing.T) {
	p := newPlant(t, plantPolicy)
	p.serve("--policy", "policy.yaml")
	waiting := p.Await(p.Session().Attempt(updating)[0], call.Pending, call.StatePending).ID

	url := p.serve()
	p.person(url, "reviewer", service.RoleGrant{Role: "reviewer"}).run(1, "", "approve", waiting).has("needs 2 × qa")
	p.Await(p.Session().Attempt(releasing)[0], call.RuleDenied, call.StateReconciled)
	p.kill()

	id := p.Session().Attempt(releasing)[0]
	p.run(0, "", "sync").has("sent 1 answer")
	if c := p.Call(id); c.Class != call.RuleDenied {
		t.Errorf("under sync, the reserved call is %s", c.Class)
	}
}

// logs waits until the server has written a line that matches the pattern.
func (p *plant) logs(pattern string) {
	rig.Eventually(p.t, "it logs "+pattern, func() bool {
		text, err := os.ReadFile(p.log)
		p.must(err)
		return regexp.MustCompile(pattern).Match(text)
	})
}

func TestAStartWarnsOfMissingPeopleAndOfTheEndOfControl(t *testing.T) {
	p := newPlant(t, "version: 1\nchange_control: {approver: qa}\n")
	url := p.serve("--policy", "policy.yaml")
	p.logs("needs more people.*too few people can sign as qa: 0 of 1")
	p.person(url, "first", service.RoleGrant{Role: "qa"})
	p.person(url, "second", service.RoleGrant{Role: "reviewer"})

	p.write("policy.yaml", plantPolicy)
	p.serve("--policy", "policy.yaml")
	p.logs("has no deadline")
	p.logs("check the proposed policy.*drops change_control")
	p.logs("check the proposed policy.*too few people can sign as qa: 1 of 2")
}

func TestSyncKeepsTheModeAndObservingDoesNotBeginUnderAStop(t *testing.T) {
	p := newPlant(t, plantPolicy)
	p.run(0, "", "sync", "--policy", "policy.yaml", "--observe")
	p.Session().Attempt(searching)
	p.run(0, "", "sync").has("sent 0 answers", "the store is observing")
	p.run(2, "", "sync", "--live", "--observe").has("not both")
	if !p.state().Observing {
		t.Fatal("the store went live")
	}
	p.run(0, "", "sync", "--live")
	p.Session().Attempt(searching)
	p.run(0, "", "sync").has("sent 1 answer")

	p.run(0, "", "stop", "--data", p.Options.Store.Dir, "--reason", "A drill.")
	p.run(1, "", "sync", "--observe").has("an emergency stop covers everything")
	p.run(1, "", "serve", "--observe", "--listen", "127.0.0.1:0").has("an emergency stop covers everything")
	if p.state().Observing {
		t.Error("the stop was suspended")
	}
}

// withKeyOf returns the plant's terminal, with the key of a new and empty workspace.
func (p *plant) withKeyOf(workspace string) terminal {
	other := simulator.Start(simulator.Options{WorkspaceID: workspace})
	p.t.Cleanup(other.Close)
	m := p.terminal
	m.env = slices.Concat(m.env, other.Env())
	return m
}

func TestTheKeyOfAnotherWorkspaceIsRefused(t *testing.T) {
	p := newPlant(t, plantPolicy)
	id := p.Session().Attempt(updating)[0]
	p.run(0, "", "sync", "--policy", "policy.yaml")

	wrong := p.withKeyOf("wrkspc_other")
	wrong.run(1, "", "sync").has(simulator.DefaultWorkspaceID, "wrkspc_other", "ANTHROPIC_API_KEY")
	wrong.run(1, "", "sync", "--pin-workspace", "wrkspc_other").has(simulator.DefaultWorkspaceID)
	wrong.run(1, "", "serve", "--listen", "127.0.0.1:0").has("wrkspc_other")
	wrong.run(1, "", "doctor").has("the credentials are of \"wrkspc_other\"")
	if !p.Call(id).Waiting() || len(p.Exceptions("")) > 0 {
		t.Errorf("the call is %+v", p.Call(id))
	}
}

func TestAStoreWithNoWorkspaceYetIsNotTiedToOneThatLacksItsSessions(t *testing.T) {
	p := newPlant(t, plantPolicy)
	// As a release that pinned no workspace left it.
	old := rig.New(t, rig.Options{})
	feed := gatetest.On(t, old.Store, nil).Start(plantPolicy, false)
	feed.Session(`"id": "` + p.Session().ID + `"`)
	data := []string{"sync", "--data", old.Options.Store.Dir}

	p.withKeyOf("wrkspc_other").run(1, "", data...).has("none of this store's latest sessions", "--pin-workspace")
	p.withKeyOf("wrkspc_other").run(1, "", "doctor", "--data", old.Options.Store.Dir).has("none of this store's latest sessions")
	p.run(0, "", data...)
	if state, err := old.Store.Service(t.Context()); err != nil || state.Workspace != simulator.DefaultWorkspaceID {
		t.Errorf("the workspace is %q: %v", state.Workspace, err)
	}
}

func TestABypassIsRaisedWhereverItRunsAndStopsAGovernedSession(t *testing.T) {
	p := newPlant(t, plantPolicy+cork)
	url := p.serve("--policy", "policy.yaml")
	qa := p.person(url, "qa", service.RoleGrant{Role: "qa"})

	governed := p.at("cork")
	governed.Play(simulator.Attempt(unwrapped), simulator.Sleep(1<<50), simulator.Attempt(unwrapped))
	p.must(governed.Wait(t.Context())) // it is interrupted
	mistyped, asking := p.at("Cork"), p.at("Cork")
	mistyped.Attempt(unasked)
	ask := asking.Attempt(releasing)[0]
	rig.Eventually(t, "both are raised", func() bool { return len(p.Exceptions(call.CauseRanUnasked)) == 2 && p.Call(ask).Verdict != nil })
	if stops := p.state().Stops; len(stops) != 1 || stops[0].Session != governed.ID || len(governed.Calls()) != 1 {
		t.Errorf("the stops are %+v, after %d calls", stops, len(governed.Calls()))
	}
	qa.run(0, "", "queue").has("by (system)", "custom:chart", "1 call waiting outside every workflow", ask)

	qa.run(0, "", "stop", "--reason", "A drill.")
	p.Await(ask, call.SystemDenied, call.StateReconciled)
}

func TestAFallbackLeavesTheOtherWorkflowsToTheirSigners(t *testing.T) {
	p := newPlant(t, plantPolicy+cork+"  - {name: rest, fallback: true}\n")
	url := p.serve("--policy", "policy.yaml")
	local := p.person(url, "qa", service.RoleGrant{Role: "qa", Workflow: "cork"})
	own := p.Await(p.at("cork").Attempt(updating)[0], call.Pending, call.StatePending)
	other := p.Await(p.at("Cork").Attempt(updating)[0], call.Pending, call.StatePending)
	if own.Workflow != "cork" || other.Workflow != "rest" {
		t.Errorf("the workflows are %q and %q", own.Workflow, other.Workflow)
	}
	local.sign("approve", own.ID).has("still needs 1 × qa")
	local.run(1, "", "approve", other.ID).has("holds no call", "that you can read")

	p.write("narrower.yaml", plantPolicy+cork)
	p.run(0, "", "policy", "replay", "narrower.yaml").has("1 call would leave governance", "clerk", "no longer governed")
	p.run(0, "", "doctor", "--policy", "narrower.yaml").has("no longer governed")
}
