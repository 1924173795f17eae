package export

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/spool"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// maxPlaces is how many places a SecretsError names.
const maxPlaces = 10

// SecretsError refuses a pack that would hold credentials. Its entries cannot be masked, since
// they would then not verify.
type SecretsError struct {
	Entries int64    // that hold one
	Places  []string // of the first few
	More    bool     // there are others
}

func (e *SecretsError) Error() string {
	places := strings.Join(e.Places, "; ")
	if e.More {
		places += "; and more"
	}
	return fmt.Sprintf("the pack would hold credentials, in %d of its entries: %s", e.Entries, places)
}

func (e *SecretsError) add(entry evidence.Entry) {
	e.Entries++
	place := placeOf(entry)
	switch {
	case slices.Contains(e.Places, place):
		return
	case len(e.Places) < maxPlaces:
		e.Places = append(e.Places, place)
	default:
		e.More = true
	}
}

// placeOf says where a person can find an entry.
func placeOf(e evidence.Entry) string {
	id := dossier.ItemOf(e).Call
	if e.Kind == call.KindLink {
		id = e.Key
	}
	switch {
	case e.Session == "":
		return fmt.Sprintf("entry %d, of the kind %s", e.Seq, e.Kind)
	case id != "":
		return fmt.Sprintf("the call %s of the session %s", id, e.Session)
	case e.Kind == call.KindSession || e.Kind == call.KindThread:
		return "the title, metadata or configuration of the session " + e.Session
	}
	return "a message or another event of the session " + e.Session
}

func holdsSecret(e evidence.Entry) bool {
	return !e.Erased() && (secret.Contains(string(e.Body)) || secret.Contains(string(e.Data)) || secret.Contains(e.Key))
}

// noteSecrets counts an entry that is about to go into the pack, or refuses it. refuseSecrets has
// seen nearly all, but not those that were recorded meanwhile.
func (x *exporter) noteSecrets(e evidence.Entry) error {
	searched := e.Seq < x.searchedSize && x.searched.has(e.Seq)
	if searched || !holdsSecret(e) {
		return nil
	}
	if x.IncludesSecrets {
		x.SecretEntries++
		return nil
	}
	var refusal SecretsError
	refusal.add(e)
	return &refusal
}

// refuseSecrets goes through the entries that the pack would hold now, so that a refusal comes
// before anything is logged or written.
func (x *exporter) refuseSecrets(ctx context.Context, request Request) error {
	size, err := x.store.Size(ctx)
	if err != nil {
		return err
	}
	trial := newExporter(ctx, x.store, request)
	trial.checkpoint.Seq, trial.included, trial.progress = size, newBitmap(size), request.Searching
	if err := trial.chooseSessions(ctx); err != nil {
		return err
	}
	var refusal SecretsError
	look := func(e evidence.Entry) error {
		if holdsSecret(e) {
			refusal.add(e)
		}
		return nil
	}
	var room spool.Spool
	defer room.Close()
	for _, session := range trial.sessions {
		room.Close()
		var f *packfile.Fold
		if trial.Query.Record != nil {
			f = packfile.NewFold(trial.Query, session, &room)
		}
		if err := trial.eachOfSession(ctx, session, f, look); err != nil {
			return err
		}
	}
	if err := trial.eachOfService(ctx, look); err != nil {
		return err
	}
	if refusal.Entries > 0 {
		return &refusal
	}
	x.searched, x.searchedSize = trial.included, size
	return nil
}
