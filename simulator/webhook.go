package simulator

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	webhookAttempts = 3
	webhookBackoff  = 5 * time.Second
	webhookTimeout  = 10 * time.Second
)

type webhooks struct {
	url    string // guarded by the simulator's lock
	key    []byte
	client *http.Client
}

func newWebhooks(url, secret string) (*webhooks, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil {
		return nil, fmt.Errorf("the webhook key is not whsec_ and base64: %w", err)
	}
	return &webhooks{url: url, key: key, client: &http.Client{
		Timeout:       webhookTimeout,
		Transport:     &http.Transport{MaxConnsPerHost: 64, MaxIdleConnsPerHost: 64},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// SetWebhookURL sends later webhooks to url, or nowhere if it is empty.
func (sim *Simulator) SetWebhookURL(url string) {
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	sim.webhooks.url = url
}

// sendWebhook sends a webhook in the background. Only thread webhooks name a thread.
func (s *Session) sendWebhook(kind string, t *Thread) {
	sim := s.sim
	url := sim.webhooks.url
	if url == "" || sim.ctx.Err() != nil {
		return
	}
	payload := fields{}.text("type", kind).text("id", s.ID).text("session_id", s.ID).
		text("organization_id", "org_simulator").text("workspace_id", sim.opts.WorkspaceID)
	if t != nil {
		payload = payload.text("session_thread_id", t.ID)
	}
	id := sim.newID("whe")
	body := fields{}.text("type", "event").text("id", id).time("created_at", sim.now()).
		raw("data", payload.object()).object()
	for range max(sim.quirks.WebhookCopies, 1) {
		sim.workers.Go(func() { sim.deliver(url, id, body) })
	}
}

func (sim *Simulator) deliver(url, id string, body []byte) {
	for attempt := 1; ; attempt++ {
		acknowledged := sim.post(url, id, body)
		if acknowledged {
			break
		}
		if attempt == webhookAttempts {
			return
		}
		select {
		case <-time.After(webhookBackoff):
		case <-sim.ctx.Done():
			return
		}
	}
	sim.mu.Lock()
	defer sim.unlockAndSignal()
	sim.stats.Webhooks++
}

// post makes one attempt and reports whether the endpoint acknowledged it.
func (sim *Simulator) post(url, id string, body []byte) bool {
	req, err := http.NewRequestWithContext(sim.ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return false
	}
	// The receiver checks the timestamp against the real clock, not the platform's.
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, sim.webhooks.key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Webhook-Id", id)
	req.Header.Set("Webhook-Timestamp", timestamp)
	req.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	resp, err := sim.webhooks.client.Do(req)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode/100 == 2
}
