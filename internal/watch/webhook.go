package watch

import (
	"io"
	"net/http"
	"strings"
)

// maxWebhook is far above the few hundred bytes that a webhook has.
const maxWebhook = 64 << 10

// Webhook takes the platform's webhooks. A verified one is a reason to read its session, and
// nothing more: it is acknowledged at once, and neither stored nor believed.
func (w *Watcher) Webhook(rw http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(rw, r.Body, maxWebhook))
	if err != nil {
		http.Error(rw, "the body is too large for a webhook", http.StatusRequestEntityTooLarge)
		return
	}
	kind, session, err := w.platform.Webhook(body, r.Header)
	if err != nil {
		w.log.Debug("a webhook was refused", "error", err)
		http.Error(rw, "the signature does not verify against ANTHROPIC_WEBHOOK_SIGNING_KEY", http.StatusUnauthorized)
		return
	}
	if session != "" {
		// Archiving shows only in the session object.
		w.wake(session, wish{priority: arrival, news: true, owed: true, object: strings.HasSuffix(kind, "status_terminated")})
	}
	rw.WriteHeader(http.StatusNoContent)
}
