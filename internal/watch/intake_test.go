package watch

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/holdpoint/holdpoint/internal/wire"
)

func TestAskIsRecordedAheadOfWhatAnnouncesItAndNothingIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fields := map[rune]string{
			'a': `"type":"agent.tool_use","name":"bash","evaluated_permission":"ask"`,
			'i': `"type":"session.status_idle","stop_reason":{"type":"requires_action"}`,
			'r': `"type":"session.status_running"`,
			'x': `"type":"session.status_terminated"`,
		}
		var recorded []string
		in := &intake{record: func(events []wire.Event) error {
			ids := ""
			for _, e := range events {
				ids += e.ID
			}
			recorded = append(recorded, ids)
			return nil
		}}
		for _, burst := range []string{"rai", "r", "aix", ""} {
			var events []wire.Event
			for _, id := range burst {
				events = append(events, wire.ParseEvent([]byte(`{"id":"`+string(id)+`",`+fields[id]+`}`)))
			}
			if len(events) == 0 {
				time.Sleep(time.Second)
			} else if err := in.take(events); err != nil {
				t.Fatal(err)
			}
		}
		synctest.Wait()
		if want := []string{"a", "rir", "ax", "i"}; !slices.Equal(recorded, want) {
			t.Errorf("got %v, want %v", recorded, want)
		}
	})
}
