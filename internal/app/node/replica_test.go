package node_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

func replicated(t *testing.T) *rig.Rig {
	t.Parallel()
	return rig.Start(t, rig.Options{Policy: rig.Policy, Store: storetest.Postgres(t)})
}

// beside is the rig's configuration for another process.
func beside(t *testing.T, r *rig.Rig, policy string) node.Config {
	config := r.Config()
	config.Store, config.Policy = storetest.Open(t, r.Options.Store), rig.ParsePolicy(t, policy)
	return config
}

func join(t *testing.T, config node.Config) (e *node.Node, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	e, err := node.Start(ctx, config)
	if err != nil {
		cancel()
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- e.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		equal(t, "the replica's end", <-done, nil)
	})
	t.Cleanup(stop)
	return e, stop
}

func TestAStandbyServesEverythingWithoutReading(t *testing.T) {
	r := replicated(t)
	config := beside(t, r, rig.Policy)
	config.Watch.ReadsPerMinute = 1 // which the check of its credentials spends
	standby, _ := join(t, config)
	addPerson(t, r, "reviewer", "reviewer")

	// With the list out, only the webhook can tell of this session.
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteSessionList, Status: 500})
	endpoint := httptest.NewServer(http.HandlerFunc(standby.Watcher.Webhook))
	defer endpoint.Close()
	r.Sim.SetWebhookURL(endpoint.URL)
	s := r.Session()
	c := r.Await(s.Attempt(reviewed)[0], call.Pending, call.StatePending)
	must(t, gatetest.Sign(standby.Gate, "reviewer", gatetest.Deciding(c, wire.Allow, "Checked against the record.")))
	r.Await(c.ID, call.HumanAllowed, call.StateReconciled)
	truly(t, r, c.ID, 1, 1)
	must(t, standby.Watcher.Instruct(t.Context(), "reviewer", s.ID, "Go on."))
	equal(t, "messages", strings.Count(strings.Join(s.History(), ""), "Go on."), 1)

	r.Sim.SetWebhookURL("")
	s = r.Session()
	target := gate.Target{Session: s.ID, Call: s.Attempt(simulator.Call{Tool: "custom:ship"})[0]}
	x, err := standby.Watcher.Claim(t.Context(), "worker", target, time.Minute)
	must(t, err)
	equal(t, "the answer to a claim", x.Answer, gate.Granted)
	claim(t, r, s, target.Call, 0, gate.Taken)
	x, err = standby.Watcher.Claim(t.Context(), "worker", gate.Target{Session: "sesn_absent", Call: "sevt_absent"}, 0)
	must(t, err)
	equal(t, "the answer for no session", x.Answer, gate.Absent)
	r.Sim.Inject(simulator.RequestFault{Route: simulator.RouteHistory, Status: 500})
	if _, err := standby.Watcher.Claim(t.Context(), "worker", target, 0); err == nil {
		t.Error("a claim was judged without a read")
	}
}

func TestATakeoverKeepsThePolicyAndTheMode(t *testing.T) {
	r := replicated(t)
	s := followed(t, r)
	// A rolling update brings a new policy in, and neither a straggler nor a bare replica undoes that.
	_, stopUpdated := join(t, beside(t, r, notTheClerk))
	updated := state(t, r).Policy
	equal(t, "the policy", updated, rig.ParsePolicy(t, notTheClerk).Version())
	_, stopBare := join(t, beside(t, r, ""))
	straggler, _ := join(t, beside(t, r, rig.Policy))
	equal(t, "the straggler knows", straggler.PolicyDiffers(state(t, r)), true)
	stopUpdated()
	stopBare()
	r.Stop()

	observer := beside(t, r, rig.Policy)
	observer.Observe = true
	id := s.Attempt(allowed)[0]
	r.Await(id, call.RuleDenied, call.StateReconciled)
	if _, err := node.Start(t.Context(), observer); err == nil || !strings.Contains(err.Error(), "stop every replica") {
		t.Errorf("a replica in the other mode got %v", err)
	}
	if _, sender, err := node.Sync(t.Context(), observer); sender || err != nil {
		t.Errorf("a sync beside replicas: sender %v, %v", sender, err)
	}
	if now := state(t, r); now.Policy != updated || now.Observing || !now.LiveSince.IsZero() {
		t.Errorf("the state has become %+v", now)
	}
	must(t, straggler.Load(rig.ParsePolicy(t, rig.Policy)))
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
}

func TestALeaderWithoutTheKeyGivesWay(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: rig.Policy, Store: storetest.Postgres(t)})
	config, elsewhere := r.Config(), store.Config{Dir: t.TempDir(), Database: r.Options.Store.Database}
	config.Store = storetest.Open(t, elsewhere)
	must(t, os.Link(filepath.Join(r.Options.Store.Dir, "signing.key"), filepath.Join(elsewhere.Dir, "signing.key")))
	leader, _ := join(t, config)
	r.Start()

	must(t, os.Remove(filepath.Join(elsewhere.Dir, "signing.key")))
	addPerson(t, r, "reviewer", "reviewer") // another's write has it read its key again
	rig.Eventually(t, "the other leads", r.Watcher.Leading)
	equal(t, "the first knows its fault", leader.Fault() != nil, true)
	followed(t, r)
	if _, err := node.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), "signing.key") {
		t.Errorf("a replica without the key got %v", err)
	}
}

func TestReplicasOutlastTheLossOfEveryConnection(t *testing.T) {
	r := replicated(t)
	other, _ := join(t, beside(t, r, rig.Policy))
	s, db := followed(t, r), storetest.SQL(t, r.Options.Store)
	for range 3 {
		_, err := db.Exec(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
			WHERE application_name IN (SELECT client FROM leases)`)
		must(t, err)
		id := s.Attempt(allowed)[0]
		rig.Eventually(t, "the call has run", func() bool { return r.Sim.Truth(id).Runs > 0 })
		truly(t, r, id, 1, 1)
	}
	rig.Eventually(t, "one of two leads", func() bool {
		n, _ := r.Store.Replicas(t.Context())
		return n == 2 && r.Watcher.Leading() != other.Watcher.Leading()
	})
}

func TestADeposedSenderLogsNoSendAndNoStart(t *testing.T) {
	t.Parallel()
	config := storetest.Postgres(t)
	f, serve := gatetest.New(t, config), service.Start{Command: "serve"}
	lock, err := f.Store.LockSender(t.Context())
	must(t, err)
	defer lock.Release()
	must(t, f.Gate.Lead(lock, serve, rig.ParsePolicy(t, rig.Policy), ""))
	must(t, f.Gate.MaySend(t.Context()))
	session := f.Ask("search", `{}`).Session

	_, err = storetest.SQL(t, config).Exec(`UPDATE leases SET holder = 'another'`)
	must(t, err)
	next := gate.New(f.Store)
	must(t, next.Start(serve, nil, ""))
	for i, g := range []*gate.Gate{f.Gate, next} {
		step, err := g.BeginRead(session, true).Finish(gate.Ending{Send: true})
		must(t, err)
		equal(t, "sends", len(step.Sends), i)
	}
	for _, err := range []error{f.Gate.MaySend(t.Context()), f.Gate.Lead(lock, serve, nil, "")} {
		equal(t, "it knows that it is deposed", errors.Is(err, store.ErrLocked), true)
	}
}

func TestASenderWhoseHostWasSuspendedAsksBeforeItSends(t *testing.T) {
	t.Parallel()
	config := storetest.Postgres(t)
	f := gatetest.New(t, config)
	lock, err := f.Store.LockSender(t.Context())
	must(t, err)
	defer lock.Release()
	_, err = storetest.SQL(t, config).Exec(`UPDATE leases SET holder = 'another'`)
	must(t, err)
	f.Pass(time.Hour) // on the wall clock alone
	equal(t, "it knows that it is deposed", errors.Is(lock.Check(t.Context()), store.ErrLocked), true)
}

func TestAStartJustAfterAnOutageLetsTheReplicasComeBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: rig.Policy, Store: storetest.Postgres(t)})
	config, db := beside(t, r, rig.Policy), storetest.SQL(t, r.Options.Store)
	leave, err := storetest.Open(t, r.Options.Store).Enlist(t.Context())
	must(t, err)
	defer leave()
	// An outage leaves every lease overdue, until its holder next renews it.
	for _, outage := range []string{
		`UPDATE leases SET renewed = renewed - interval '1 hour'`,
		`INSERT INTO leases VALUES ('replica/dead', 'dead', 'dead', now() - interval '1 hour')`,
	} {
		_, err = db.Exec(outage)
		must(t, err)
		_, sender, err := node.Sync(t.Context(), config)
		must(t, err)
		equal(t, "a sync took over after "+outage, sender, strings.Contains(outage, "dead"))
		leave()
	}
}
