package gate_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/replay"
)

func limitOf(per string, most int) string {
	return fmt.Sprintf(`version: 1
rules:
  - {name: orders, tier: draft, tools: ["*"], limit: {per: %s, max: %d, sum: input.n}, then: allow, why: Small., record: {id: input.id}}
`, per, most)
}

func orderEvent(f *gatetest.Stage, n int) wire.Event {
	const fields = `"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "order", "input": {"n": %d}, %s`
	return f.Event(fmt.Sprintf(fields, n, gatetest.Asks))
}

func TestTwentySessionsRacingForTheLastOfALimitNeverExceedIt(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		rules := limitOf("24h", 100)
		f := gatetest.New(t, config).Start(rules, false)
		f.Ask("order", `{"n": 70}`)
		config.Now = f.Store.Now
		gates := []*gate.Gate{f.Gate, gate.New(storetest.Open(t, config))} // as another process
		var races []func()
		for i := range 20 {
			session, events := f.Session(), []wire.Event{orderEvent(f, 10), orderEvent(f, 10)}
			races = append(races, func() {
				read := gates[i%2].BeginRead(session, true)
				err := read.Page("", events)
				if _, finished := read.Finish(gate.Ending{}); err != nil || finished != nil {
					t.Error(err, finished)
				}
			})
		}
		var racing sync.WaitGroup
		for _, race := range races {
			racing.Go(race)
		}
		racing.Wait()
		waiting, n, err := f.Store.Queue(t.Context(), store.Page{Limit: 1})
		if err != nil || n != 37 || !strings.Contains(waiting[0].Verdict.Why, "to 110, over its limit of 100 in input.n per 24h") {
			t.Fatalf("%d of 40 calls wait, and not 37: %v", n, err)
		}

		var replayed int
		_, err = replay.Run(t.Context(), f.Store.Reader, rig.ParsePolicy(t, rules), policy.None(), func(change replay.Change) error {
			c, err := f.Store.Call(t.Context(), change.Session, change.ID)
			if replayed++; err != nil || change.Was.Then != c.Verdict.Then {
				t.Errorf("replay says %s of %+v: %v", change.Was, c, err)
			}
			return nil
		})
		if err != nil || replayed != 4 {
			t.Errorf("replay allows %d calls, and not 4: %v", replayed, err)
		}
	})
}

func TestNeitherANewPolicyNorAReindexNorAnErasureFreesALimit(t *testing.T) {
	t.Parallel()
	f := gatetest.New(t, storetest.SQLite(t)).Start(limitOf("90d", 100), false)
	f.Person("qa", "QA reviewer", "reviewer")
	f.Person("owner", "Process owner", "reviewer")
	gets := func(n int, want verdict.Then) gatetest.Call {
		t.Helper()
		c := f.Ask("order", fmt.Sprintf(`{"id": "PO-1", "n": %d}`, n))
		if now := c.Now(); now.Verdict.Then != want || now.Link == nil {
			t.Fatalf("an order of %d gets %+v, and is linked to %+v", n, now.Verdict, now.Link)
		}
		return c
	}
	unsent := gets(100, verdict.Allow)
	f.Start(limitOf("90d", 120), false)
	if !unsent.Deliver().Result(false).Terminate().Now().Allowed() {
		t.Fatal("an allow is counted against itself")
	}
	gets(21, verdict.Review)
	f.Must(f.Store.Reindex(t.Context()))
	gets(21, verdict.Review)
	f.Retain(30, "owner", "qa")
	f.Pass(31 * gatetest.Day)
	f.Erase("owner", "qa")
	if unsent.Now().Erased == nil {
		t.Fatal("the first order is not erased")
	}
	gets(21, verdict.Review)
	gets(20, verdict.Allow)
	f.Pass(59 * gatetest.Day)
	gets(101, verdict.Review)
	gets(100, verdict.Allow)
}

func TestAVoidedAllowStillCountsInAReplayToo(t *testing.T) {
	f, system := withLookups(t)
	rules := strings.Replace(system.Policy(), "why: Routine.,", "why: Routine., limit: {per: 1h, max: 1},", 1)
	f.Start(rules, false)
	voided := f.Ask("update", `{"id": "DEV-1", "auto": true, "expected": 6}`).LookUp().Now()
	if next := f.Ask("update", routine).Now(); len(voided.Voided) != 1 || !voided.Waiting() || !next.Waiting() {
		t.Fatalf("got %+v, and then %+v", voided.Review, next.Review)
	}
	ignore := func(replay.Change) error { return nil }
	totals, err := replay.Run(t.Context(), f.Store.Reader, policy.None(), rig.ParsePolicy(t, rules), ignore)
	if err != nil || totals.NewlyAllowed != 0 {
		t.Errorf("replay finds %+v: %v", totals, err)
	}
}

// BenchmarkLimit times the recording and judging of one call, when every call of the log is within the limit's time.
func BenchmarkLimit(b *testing.B) {
	for i, config := range []func(testing.TB) store.Config{storetest.SQLite, storetest.Postgres} {
		b.Run([]string{"sqlite", "postgres"}[i], func(b *testing.B) {
			s := storetest.Open(b, config(b))
			f := gatetest.On(b, s, nil).Start(limitOf("365d", 1e9), false)
			var logged int
			for _, size := range []int{1000, 100_000, 1_000_000} {
				for ; logged < size; logged += 500 {
					events := make([]wire.Event, 500)
					for j := range events {
						events[j] = orderEvent(f, 1)
					}
					f.Read(f.Session(), events...)
				}
				b.Run(fmt.Sprint(size), func(b *testing.B) { judgeOrders(b, f) })
			}
		})
	}
}

func judgeOrders(b *testing.B, f *gatetest.Stage) {
	var counter string
	var counting time.Duration
	for b.Loop() {
		b.StopTimer()
		session := f.Session()
		b.StartTimer()
		c := f.Attempt(session, "order", `{"n": 1}`, gatetest.Asks)
		b.StopTimer()
		counter = c.Now().Debits[0].Counter
		f.Must(f.Store.Update(func(tx *store.Tx) error {
			began := time.Now()
			tx.Ends(counter, time.Time{})
			counting += time.Since(began)
			return nil
		}))
		b.StartTimer()
	}
	b.ReportMetric(float64(counting.Microseconds())/float64(b.N), "counting-µs")
}
