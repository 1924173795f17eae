package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/platform"
	"github.com/holdpoint/holdpoint/internal/rig"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/storetest"
	"github.com/holdpoint/holdpoint/internal/watch"
	"github.com/holdpoint/holdpoint/internal/wire"
	"github.com/holdpoint/holdpoint/simulator"
)

// floor is the least that any durable responder does: for each ask on the stream, one synced
// append to a file and one send, through the same SDK. It stops when the benchmark ends.
func floor(b *testing.B, sim *simulator.Simulator, session string) {
	ctx, client := b.Context(), platform.New(sim.ClientOptions()...)
	log, err := os.Create(filepath.Join(b.TempDir(), "floor.log"))
	must(b, err)
	stream, err := client.Stream(ctx, session)
	must(b, err)
	go func() {
		defer log.Close()
		_ = stream.Each(func(events []wire.Event) error {
			for _, e := range events {
				if e.Call == nil {
					continue
				}
				if _, err := log.Write(e.Raw); err != nil {
					return err
				}
				if err := log.Sync(); err != nil {
					return err
				}
				if _, err := client.Confirm(ctx, session, []wire.Answer{{Call: e.ID, Result: wire.Allow}}); err != nil {
					return err
				}
			}
			return nil
		})
	}()
}

// askInTurn has the agent ask n times, each as soon as the last is answered, and returns the
// time from each ask to the platform's receipt of its answer.
func askInTurn(b *testing.B, s *simulator.Session, n int) (waits []time.Duration) {
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	s.Play(simulator.Repeat(n, simulator.Attempt(allowed)))
	must(b, s.Wait(ctx))
	calls := s.Calls()
	for _, c := range calls[len(calls)-n:] {
		waits = append(waits, c.Confirmations[0].ReceivedAt.Sub(c.AttemptedAt))
	}
	return waits
}

func percentile(waits []time.Duration, p int) float64 {
	slices.Sort(waits)
	return waits[len(waits)*p/100].Seconds() * 1000
}

// BenchmarkAskToAnswer takes turns between Holdpoint and the floor, so that both meet the same
// machine. An iteration is 200 asks for each.
func BenchmarkAskToAnswer(b *testing.B) {
	for name, config := range map[string]func(testing.TB) store.Config{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			r := rig.Start(b, rig.Options{Policy: rig.Policy, Store: config(b), Watch: watch.Limits{ReadsPerMinute: 600, Haste: 1}})
			gated := r.Session()
			r.Await(gated.Attempt(allowed)[0], call.RuleAllowed, call.StateReconciled)

			other := simulator.Start(simulator.Options{})
			defer other.Close()
			bare := other.AddAgent(rig.Agent).Start(simulator.SessionOptions{})
			floor(b, other, bare.ID)

			var ours, floors []time.Duration
			for b.Loop() {
				floors = append(floors, askInTurn(b, bare, 200)...)
				ours = append(ours, askInTurn(b, gated, 200)...)
				// The catch-up at the end of the turn must not slow the floor down.
				calls := gated.Calls()
				r.Await(calls[len(calls)-1].ID, call.RuleAllowed, call.StateReconciled)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(percentile(ours, 50), "median-ms")
			b.ReportMetric(percentile(ours, 99), "p99-ms")
			b.ReportMetric(percentile(floors, 50), "floor-ms")
			b.ReportMetric(percentile(ours, 50)/percentile(floors, 50), "x-floor")
		})
	}
}
