package console

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
)

const maxLag = 90 * time.Second

// notice is a statement that stands out from its page.
type notice struct {
	Tone        tone
	Title, Text string
}

// warnings lists the reasons not to take the pages at face value.
func (c *console) warnings(ctx context.Context, state *service.State) ([]notice, error) {
	var all []notice
	const stopped = "No new calls arrive, and decisions are kept but not sent."
	switch pulse, err := gate.Pulses.Get(ctx, c.Store.Reader, ""); {
	case errors.Is(err, store.ErrNotFound):
		all = append(all, notice{bad, "The watcher has never run.", stopped})
	case err != nil:
		return nil, err
	case c.Store.Now().Sub(pulse.Time) > gate.MaxSilence:
		all = append(all, notice{bad, "The watcher is not running.", "Its last sign of life was at " + utc(pulse.Time) + ". " + stopped})
	case pulse.Lag > int(maxLag.Seconds()) && state.Outage == "":
		all = append(all, notice{warn, "The watcher is behind.", fmt.Sprintf(
			"An active session's history was last read %s ago, so calls may be missing. It made %d of %d allowed reads in the last minute.",
			span(time.Duration(pulse.Lag)*time.Second), pulse.Reads, pulse.Budget)})
	}
	if state.Outage != "" {
		all = append(all, notice{bad, "The platform cannot be reached.",
			"Decisions are kept, and sent when it is back. Since " + utc(state.OutageSince) + ": " + state.Outage})
	}
	troubles, err := notify.Troubles(ctx, c.Store)
	if err != nil {
		return nil, err
	}
	for _, t := range troubles {
		all = append(all, notice{warn, "Notices by " + t.Channel + " are not getting through.", "Since " + utc(t.Since) + ": " + t.Cause + "."})
	}
	folder, err := publish.FolderTrouble(ctx, c.Store)
	if err != nil {
		return nil, err
	}
	if folder != nil {
		all = append(all, notice{warn, "Checkpoints are not reaching their folder.", "Since " + utc(folder.Since) + ": " + folder.Cause + "."})
	}
	if state.Observing {
		all = append(all, notice{info, "Observing.", "Holdpoint records what its rules would have done. It sends no answers, and nobody can decide a call."})
	}
	if state.Policy == policy.None().Version() {
		all = append(all, notice{info, "No policy.", "No rule answers anything, so every paused call waits for a person."})
	}
	return all, nil
}
