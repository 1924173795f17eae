package node_test

import (
	"flag"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/report"
	"github.com/holdpoint/holdpoint/simulator"
)

// The tests mostly wait, so more of them run at once than there are cores. The command line can override this.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0))))
	m.Run()
}

// clock is the real one, moved.
type clock struct{ offset atomic.Int64 }

func (c *clock) now() time.Time          { return time.Now().Add(time.Duration(c.offset.Load())) }
func (c *clock) advance(d time.Duration) { c.offset.Add(int64(d)) }

// Calls of rig.Agent, named for what rig.Policy does with them.
var (
	allowed  = simulator.Call{Tool: "mcp:qms/search", Input: `{"q":"deviation"}`}
	denied   = simulator.Call{Tool: "mcp:qms/release", Input: `{"lot":"L-7"}`}
	reviewed = simulator.Call{Tool: "mcp:qms/update", Input: `{"id":12345678901234567890123}`}
	unasked  = simulator.Call{Tool: "read", Input: `{"file_path":"sop.md"}`}
)

func start(t *testing.T) *rig.Rig {
	t.Parallel()
	return rig.Start(t, rig.Options{Policy: rig.Policy})
}

func stopped(t *testing.T) *rig.Rig {
	t.Parallel()
	return rig.New(t, rig.Options{Policy: rig.Policy})
}

// followed returns a session whose stream is open and flowing.
func followed(t *testing.T, r *rig.Rig) *simulator.Session {
	t.Helper()
	s := r.Session()
	r.Await(s.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)
	rig.Eventually(t, "the stream is open", func() bool { return s.Streams() == 1 })
	return s
}

func addPerson(t *testing.T, r *rig.Rig, user string, roles ...string) {
	t.Helper()
	account := service.Account{User: user, Name: user, Enrolled: true}
	for _, role := range roles {
		account.Grants = append(account.Grants, service.RoleGrant{Role: role})
	}
	addAccount(t, r, account)
}

func addAccount(t *testing.T, r *rig.Rig, account service.Account) {
	t.Helper()
	must(t, r.Store.Update(func(tx *store.Tx) error {
		tx.Append(store.Record{Kind: service.KindAccount, Key: account.User, Data: account})
		return nil
	}))
}

func sign(r *rig.Rig, user string, c *call.Call, result string) error {
	return gatetest.Sign(gate.New(r.Store), user, gatetest.Deciding(c, result, "Checked against the record."))
}

// approve has a reviewer approve a call once it waits.
func approve(t *testing.T, r *rig.Rig, id string) {
	t.Helper()
	addPerson(t, r, "reviewer", "reviewer")
	rig.Eventually(t, id+" waits", func() bool { return r.Call(id).Waiting() })
	must(t, sign(r, "reviewer", r.Call(id), wire.Allow))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// truly checks how many confirmations the platform got for a call, and how often the call ran.
func truly(t *testing.T, r *rig.Rig, id string, confirmations, runs int) {
	t.Helper()
	truth := r.Sim.Truth(id)
	equal(t, "confirmations received for "+truth.Tool, len(truth.Confirmations), confirmations)
	equal(t, "runs of "+truth.Tool, truth.Runs, runs)
}

func noExceptions(t *testing.T, r *rig.Rig) {
	t.Helper()
	for _, x := range r.Exceptions("") {
		t.Errorf("unexpected exception: %s: %s", x.Cause, x.Summary)
	}
}

func count(t testing.TB, r *rig.Rig) *report.Report {
	t.Helper()
	counts, err := report.Of(t.Context(), r.Store)
	must(t, err)
	return counts
}

func queueLength(t *testing.T, r *rig.Rig) int {
	t.Helper()
	_, n, err := r.Store.Queue(t.Context(), store.Page{})
	must(t, err)
	return n
}

// entries returns a session's entries of one kind.
func entries(t *testing.T, r *rig.Rig, session, kind string) (bodies []string) {
	t.Helper()
	all, err := r.Store.Entries(t.Context(), session, 0, 1<<20)
	must(t, err)
	for _, e := range all {
		if e.Kind == kind {
			bodies = append(bodies, fmt.Sprintf("%s %s", e.Data, e.Body))
		}
	}
	return bodies
}

func state(t *testing.T, r *rig.Rig) *service.State {
	t.Helper()
	s, err := r.Store.Service(t.Context())
	must(t, err)
	return s
}
