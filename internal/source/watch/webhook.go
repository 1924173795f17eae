package watch

import (
	"io"
	"net/http"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/pace"
)

// maxWebhook is far above the few hundred bytes that a webhook has.
const maxWebhook = 64 << 10

// Webhook takes the platform's webhooks. A verified one is a reason to read its session, and
// nothing more: it is acknowledged at once, and is neither evidence nor believed.
func (r *Relay) Webhook(rw http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(rw, request.Body, maxWebhook))
	if err != nil {
		http.Error(rw, "the body is too large for a webhook", http.StatusRequestEntityTooLarge)
		return
	}
	kind, session, err := r.platform.Webhook(body, request.Header)
	if err != nil {
		r.log.Debug("a webhook was refused", "error", err)
		http.Error(rw, "the signature does not verify against ANTHROPIC_WEBHOOK_SIGNING_KEY", http.StatusUnauthorized)
		return
	}
	object := strings.HasSuffix(kind, "status_terminated") // archiving shows only in the session object
	if session != "" {
		err = r.Announce(session, object)
	}
	if err != nil {
		r.Local().logStoreError(request.Context(), err)
		http.Error(rw, "the store cannot be written", http.StatusServiceUnavailable)
		return
	}
	rw.WriteHeader(http.StatusNoContent)
}

// Announce has whichever process watches read a session, and its object too if that has changed.
func (r *Relay) Announce(session string, object bool) error {
	w, term := r.current()
	if term == nil {
		return r.post(leaderRequest{Session: session, Object: object})
	}
	w.announce(session, object)
	return nil
}

// announce has a session read because something says that it has moved.
func (w *Watcher) announce(session string, object bool) {
	w.wake(session, readRequest{class: pace.Arrival, news: true, force: true, object: object})
}
