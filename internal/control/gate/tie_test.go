package gate_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestHistorySaysWhichOfTwoStatusesWithOneTimeCameLast(t *testing.T) {
	t.Parallel()
	ids := 0
	event := func(seconds, fields string) wire.Event {
		ids++
		return wire.ParseEvent(fmt.Appendf(nil, `{"id": "sevt_%d", "processed_at": "2027-01-12T09:30:%sZ", %s}`, ids, seconds, fields))
	}
	const runs, ends = `"type": "session.status_running"`, `"type": "session.status_idle", "stop_reason": {"type": "end_turn"}`
	running, idle := event("01.250", runs), event("01.250", ends)
	threadRuns := event("01.250", `"type": "session.thread_status_running", "session_thread_id": "sthr_1"`)
	threadEnds := event("01.250", `"type": "session.thread_status_terminated", "session_thread_id": "sthr_1"`)
	created := event("01.100", `"type": "session.thread_created", "session_thread_id": "sthr_1"`)
	idleSoonAfter := event("01.250040", ends)
	type events = []wire.Event
	for name, test := range map[string]struct {
		streamed, listed events
		want, wantThread string
	}{
		"the stream loses the start of a turn": {events{idle}, events{running, idle}, wire.Idle, ""},
		"the stream loses the end of a turn":   {events{running}, events{idle, running}, wire.Running, ""},
		"the stream swaps them":                {events{idle, running}, events{running, idle}, wire.Idle, ""},
		"one time is in whole milliseconds":    {events{idleSoonAfter}, events{running, idleSoonAfter}, wire.Idle, ""},
		"history has yet to show the later":    {events{running, idle}, events{running}, wire.Idle, ""},
		"the stream has gone further":          {events{idle, running, event("02.000", runs)}, events{running, idle}, wire.Running, ""},
		"a thread ends": {
			events{created, threadEnds}, events{created, threadRuns, threadEnds}, wire.Running, wire.Terminated,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
			id := f.Session()
			_, err := f.Gate.Streamed(id, test.streamed, nil)
			f.Must(err)
			f.Read(id, test.listed...)
			s, err := f.Store.Session(t.Context(), id)
			f.Must(err)
			if s.Status != test.want {
				t.Errorf("the session is %s, want %s", s.Status, test.want)
			}
			var thread call.Thread
			f.Must(f.Store.Update(func(tx *store.Tx) error {
				thread = *cmp.Or(tx.Ledger(id).Thread("sthr_1"), &call.Thread{})
				return nil
			}))
			if thread.Status != test.wantThread {
				t.Errorf("the thread is %q, want %q", thread.Status, test.wantThread)
			}

			f.Read(id, test.listed...)
			again, err := f.Store.Session(t.Context(), id)
			f.Must(err)
			if again.LastEntry != s.LastEntry {
				t.Error("reading the same history again added to the log")
			}
		})
	}
}
