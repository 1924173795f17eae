package watch

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func TestAskIsRecordedAheadOfWhatAnnouncesItAndNothingIsLost(t *testing.T) {
	if got, want := commits(t, 0, "rai", "r", "aix"), []string{"a", "rir", "ax", "i"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBurstsAreNotSplitWhileTheWriterIsBusy(t *testing.T) {
	if got, want := commits(t, 2*asideFor, "r", "rai", "rai"), []string{"r", "rai", "rai"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// commits returns the events that are recorded together, a letter for each, if each commit takes so long.
func commits(t *testing.T, each time.Duration, bursts ...string) (recorded []string) {
	fields := map[rune]string{
		'a': `"type":"agent.tool_use","name":"bash","evaluated_permission":"ask"`,
		'i': `"type":"session.status_idle","stop_reason":{"type":"requires_action"}`,
		'r': `"type":"session.status_running"`,
		'x': `"type":"session.status_terminated"`,
	}
	synctest.Test(t, func(t *testing.T) {
		in := &intake{record: func(events []wire.Event) error {
			ids := ""
			for _, e := range events {
				ids += e.ID
			}
			recorded = append(recorded, ids)
			time.Sleep(each)
			return nil
		}}
		for _, burst := range bursts {
			var events []wire.Event
			for _, id := range burst {
				events = append(events, wire.ParseEvent([]byte(`{"id":"`+string(id)+`",`+fields[id]+`}`)))
			}
			if err := in.take(events); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(time.Second)
		synctest.Wait()
	})
	return recorded
}
