package qualify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/clock"
)

const interruptBody = `{"events": [{"type": "user.interrupt"}]}`

func (m *Made) path() string { return "/v1/" + m.Kind + "s/" + url.PathEscape(m.ID) }

// archive archives a thing, whether or not the run has been stopped, and returns its last object.
// The platform refuses that for a running session, which is therefore interrupted.
func (w *workspace) archive(m *Made) (last []byte) {
	ctx, cancel := context.WithTimeout(context.Background(), archiveTime)
	defer cancel()
	const tries = 8
	for try := range tries {
		if !clock.Sleep(ctx, w.scaled(time.Duration(try)*time.Second)) {
			break
		}
		a, err := w.postDirectly(ctx, m.path()+"/archive", nil)
		if err == nil && a.ok() {
			m.Archived, m.Problem = true, ""
			return a.body
		}
		m.Problem = fmt.Sprintf("The last try ended in: %v.", cmp.Or(err, errors.New(a.String())))
		if m.Kind == sessionKind {
			_, _ = w.postDirectly(ctx, m.path()+"/events", []byte(interruptBody)) // the next try shows whether it worked
		}
	}
	return nil
}

// archiveAll archives whatever is not yet archived.
func (w *workspace) archiveAll() {
	for _, kind := range []string{sessionKind, agentKind, environmentKind} {
		w.findLost(kind)
		for _, m := range w.record.Made {
			if m.Kind == kind && m.ID != "" && !m.Archived {
				w.archive(m)
			}
		}
	}
}

// findLost looks among the newest things of a kind for those that bear the run's mark, if the answer
// to making one was lost. One that it does not find stays on record, since it may yet appear.
func (w *workspace) findLost(kind string) {
	isLost := func(m *Made) bool { return m.Kind == kind && m.ID == "" }
	if !slices.ContainsFunc(w.record.Made, isLost) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), archiveTime)
	defer cancel()
	query := url.Values{"limit": {"100"}}
	if kind == sessionKind {
		query.Set("agent_id", w.agent)
	}
	newest, _ := w.readPage(ctx, "/v1/"+kind+"s?"+query.Encode()) // without it, they stay lost
	var found []string
	for _, item := range newest.Data {
		thing := wire.ParseSnapshot(item)
		known := slices.ContainsFunc(w.record.Made, func(m *Made) bool { return m.ID == thing.ID })
		if thing.Metadata[markKey] == w.mark && !known {
			found = append(found, thing.ID)
		}
	}
	for _, m := range w.record.Made {
		switch {
		case isLost(m) && len(found) > 0:
			m.ID, found = found[0], found[1:]
		case isLost(m):
			m.Problem = fmt.Sprintf("The platform did not say whether it was made. If it was, its metadata has %s=%s.", markKey, w.mark)
		}
	}
}
