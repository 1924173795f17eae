package watch

import (
	"log/slog"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestACommittedSendIsDroppedOnceTheLockIsLost(t *testing.T) {
	sim, s := simulator.Start(simulator.Options{}), storetest.Open(t, storetest.SQLite(t))
	defer sim.Close()
	lock, err := s.LockSender(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Release()
	g := gate.New(s)
	if err := g.Lead(lock, service.Start{}, nil, ""); err != nil {
		t.Fatal(err)
	}
	w := NewRelay(s, g, platform.New(sim.ClientOptions()...), slog.New(slog.DiscardHandler), Limits{}).Local()
	send := gate.Send{Answers: []wire.Answer{{Call: "sevt_1", Result: wire.Allow}}}
	w.send(t.Context(), "sesn_1", send)
	lock.Forfeit()
	if reply := w.send(t.Context(), "sesn_1", send); reply.Outcome != call.Deferred || sim.Stats().Writes != 1 {
		t.Errorf("after one send with the lock and one without, the platform has had %d, and the reply is %+v", sim.Stats().Writes, reply)
	}
}
