package watch

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func TestAnOpenCallIsSeenBehindAnyNumberOfLaterOnes(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start("", false)
	session := f.Session()
	l, err := NewRelay(f.Store, f.Gate, nil, slog.New(slog.DiscardHandler), Limits{}).Local().listen(session)
	f.Must(err)
	if l.hasOpenCall(t.Context()) {
		t.Error("a new session has an open call")
	}
	f.Attempt(session, "update", `{}`, gatetest.Asks)
	var later []wire.Event
	for range 120 {
		later = append(later, f.Event(`"type": "agent.tool_use", "name": "read", "input": {}, "evaluated_permission": "allow"`))
	}
	f.Read(session, later...)
	if !l.hasOpenCall(t.Context()) {
		t.Error("the open call was missed")
	}
}

// lines is a log that hands over each of its lines.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestOneChoresFailureHidesNoOthers(t *testing.T) {
	config, log := storetest.SQLite(t), make(lines, 100)
	s := storetest.Open(t, config)
	for _, column := range []string{"timer", "state"} { // which Tick needs, and the search for decisions
		if _, err := storetest.SQL(t, config).Exec(`ALTER TABLE calls RENAME COLUMN ` + column + ` TO broken_` + column); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() {
		NewRelay(s, gate.New(s), nil, slog.New(slog.NewTextHandler(log, nil)), Limits{}).Local().runPeriodic(ctx)
	})
	if said := <-log + <-log; !strings.Contains(said, "column: timer") || !strings.Contains(said, "column: state") {
		t.Errorf("the log says %s", said)
	}
}
