package gate_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

// slowGate is another process on f's store. Each look at its clock takes longer than a step may, and calls looked.
func slowGate(t *testing.T, f *gatetest.Stage, config store.Config, looked func()) *gate.Gate {
	config.Now = func() time.Time {
		time.Sleep(55 * time.Millisecond)
		looked()
		return f.Store.Now()
	}
	return gate.New(storetest.Open(t, config))
}

func TestNoAllowLeavesThatARoundHasYetToReach(t *testing.T) {
	t.Parallel()
	forbids, err := policy.Parse("policy.yaml", []byte(strings.Replace(gatetest.Policy, "then: allow", "then: deny", 1)))
	if err != nil {
		t.Fatal(err)
	}
	for name, change := range map[string]func(*gate.Gate) error{
		"a policy": func(g *gate.Gate) error { return g.Load(forbids, "policy.yaml") },
		"a stop": func(g *gate.Gate) error {
			_, err := g.Stop(service.Stop{By: gate.Host, Reason: "A drill."})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Both(t, func(t *testing.T, config store.Config) {
				f := gatetest.New(t, config).Start(gatetest.Policy, false)
				var calls []gatetest.Call
				for range 8 {
					calls = append(calls, f.Ask("search", `{}`))
				}
				f.Must(change(slowGate(t, f, config, func() {})))
				last := calls[len(calls)-1]
				if calls[0].Now().Allowed() || !last.Now().Allowed() {
					t.Fatal("the round did not end between the first call and the last")
				}
				step, err := f.Gate.Streamed(last.Session, []wire.Event{f.Event(`"type": "agent.mcp_tool_use", "name": "release", ` +
					`"mcp_server_name": "qms", "input": {}, ` + gatetest.Asks)}, nil)
				if f.Must(err); len(step.Sends) == 0 || step.Sends[0].Answers[0].Result != wire.Deny {
					t.Errorf("it sends %+v", step.Sends)
				}
				for range calls {
					f.Must(f.Gate.Tick(t.Context()))
				}
				for i, c := range calls {
					if d := c.Now().Decision; d == nil || d.Result != wire.Deny {
						t.Errorf("call %d has the decision %+v", i, d)
					}
				}
			})
		})
	}
}

// threeDueForErasure returns three calls, each in a session that is past its retention period.
func threeDueForErasure(s *gatetest.Stage) (calls []gatetest.Call) {
	for range 3 {
		calls = append(calls, s.Attempt(s.Session(), "search", `{}`, gatetest.Allowed).Result(false).Terminate())
	}
	s.Retain(30, "owner", "qa")
	s.Pass(40 * gatetest.Day)
	return calls
}

func TestAnErasureThatWasCutShortVerifiesAndCanBeFinished(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		a := retaining(t, config)
		calls := threeDueForErasure(a.Stage)
		check := func(want string) {
			t.Helper()
			_, err := a.Store.Verify(t.Context())
			a.Must(err)
			unfinished, err := gate.ErasureUnfinished(t.Context(), a.Store.Reader)
			a.Must(err)
			got := fmt.Sprint(calls[0].Now().Erased != nil, calls[1].Now().Erased != nil, calls[2].Now().Erased != nil, unfinished)
			if got != want {
				t.Fatalf("the three sessions are erased, and the erasure unfinished: %s, want %s", got, want)
			}
		}
		exec := func(statement string) {
			_, err := storetest.SQL(t, config).Exec(statement)
			a.Must(err)
		}
		exec(`ALTER TABLE search RENAME TO away`) // so that the first step fails
		a.Erase("owner", "qa")
		exec(`ALTER TABLE away RENAME TO search`)
		check("false false false true")

		ctx, kill := context.WithCancel(t.Context())
		looks := 0
		dying := slowGate(t, a.Stage, config, func() {
			if looks++; looks > 1 { // the first comes before the steps
				kill()
			}
		})
		if dying.FinishErasures(ctx) == nil {
			t.Fatal("it was not cut short")
		}
		check("true false false true")

		a.Must(a.Gate.Hold(service.Hold{Session: calls[1].Session, By: "owner", Reason: "Litigation."}))
		a.Must(a.Gate.FinishErasures(t.Context()))
		check("true false true false")
	})
}

// An earlier release wrote without secure_delete, as the test's own connection does.
func TestAnErasureClearsWhatAnEarlierReleaseLeftWhileWritesGoOn(t *testing.T) {
	t.Parallel()
	a := newArchive(t, storetest.SQLite(t))
	a.Must(a.Store.CatchUpIndex(t.Context()))
	_, err := storetest.SQL(t, a.config).Exec(`
		CREATE TABLE copies AS SELECT a.body FROM entries a, entries b WHERE b.seq < 20;
		INSERT INTO notes SELECT 'filler', seq, body FROM entries; DELETE FROM notes WHERE kind = 'filler';
		INSERT INTO search (rowid, terms) VALUES (1, '` + markerWord + `'); DELETE FROM search WHERE rowid = 1;
		DROP TABLE copies; PRAGMA wal_checkpoint(FULL)`)
	a.Must(err)
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	other := storetest.Open(t, a.config)
	writing.Go(func() {
		for i := 0; ctx.Err() == nil && err == nil; i++ {
			err = other.Update(func(tx *store.Tx) error {
				store.Notes[string]("filler").Put(tx, fmt.Sprint(i%7), strings.Repeat("x", i*997%9000))
				return nil
			})
		}
	})
	a.Erase("owner", "qa")
	stop()
	writing.Wait()
	a.Must(err)
	var finding string
	a.Must(storetest.SQL(t, a.config).QueryRow(`PRAGMA integrity_check`).Scan(&finding))
	if found := append(a.files(markerWord[4:]), a.files(fetched)...); len(found) > 0 || finding != "ok" {
		t.Errorf("the content is still in %v, and SQLite finds: %s", found, finding)
	}
}
