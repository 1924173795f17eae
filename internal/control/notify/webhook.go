package notify

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/holdpoint/holdpoint/internal/lib/loopback"
)

// minSecret is the shortest signing key that Standard Webhooks allows, in bytes.
const minSecret = 24

const openLabel = "Open in Holdpoint"

type object = map[string]any

// Slack returns the channel for an incoming webhook of Slack. Its errors never quote the URL.
func Slack(target string) (Channel, error) {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "|", "%7C").Replace
	return poster("slack", target, nil, func(m message) object {
		if m.Checkpoint != "" {
			m.Text += "\n```\n" + m.Checkpoint + "```"
		}
		return object{
			"text":         fmt.Sprintf("*%s*\n%s\n<%s|%s>", m.Title, m.Text, escape(m.Link), openLabel),
			"unfurl_links": false, "unfurl_media": false,
		}
	})
}

// Teams returns the channel for a webhook of Teams Workflows. Its errors never quote the URL.
func Teams(target string) (Channel, error) {
	return poster("teams", target, nil, func(m message) object {
		body := []object{
			{"type": "TextBlock", "text": m.Title, "weight": "Bolder", "size": "Medium", "wrap": true},
			{"type": "TextBlock", "text": m.Text, "wrap": true},
		}
		if m.Checkpoint != "" { // a TextRun, unlike a TextBlock, is not read as Markdown
			run := object{"type": "TextRun", "text": m.Checkpoint, "fontType": "Monospace"}
			body = append(body, object{"type": "RichTextBlock", "inlines": []object{run}})
		}
		return object{"type": "message", "attachments": []object{{
			"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": nil,
			"content": object{
				"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
				"body":    body,
				"actions": []object{{"type": "Action.OpenUrl", "title": openLabel, "url": m.Link}},
			},
		}}}
	})
}

// Webhook returns a channel that signs as Standard Webhooks says. Its errors quote neither argument.
func Webhook(target, secret string) (Channel, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < minSecret {
		return Channel{}, fmt.Errorf(
			`the secret must be at least %d bytes in base64; make one with: echo "whsec_$(openssl rand -base64 32)"`, minSecret)
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	if err != nil {
		return Channel{}, err
	}
	return poster("webhook", target, signer, func(m message) object {
		data := object{"title": m.Title, "text": m.Text, "url": m.Link, "count": m.Count}
		if m.Checkpoint != "" {
			data["checkpoint"] = m.Checkpoint
		}
		return object{"type": m.Topic, "timestamp": m.Time, "data": data}
	})
}

// poster returns a channel that posts JSON, signed unless signer is nil.
func poster(name, target string, signer *standardwebhooks.Webhook, payload func(message) object) (Channel, error) {
	if err := checkURL(target); err != nil {
		return Channel{}, err
	}
	client := newClient()
	return Channel{Name: name, send: func(ctx context.Context, m message) *fault {
		request, err := newRequest(ctx, target, m.ID, payload(m), signer)
		if err != nil {
			return &fault{cause: "the request could not be made", final: true}
		}
		response, err := client.Do(request)
		if err != nil {
			return unreached(ctx, err)
		}
		defer response.Body.Close() // unread: the status says all that we act on
		return refusal(response)
	}}, nil
}

func checkURL(target string) error {
	u, err := url.Parse(target)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return errors.New("the URL must look like https://host/path")
	case u.Scheme == "http" && !loopback.Is(u.Hostname()):
		return errors.New("the URL must use https, unless its host is loopback")
	}
	return nil
}

func newClient() *http.Client {
	return &http.Client{
		// Notices are rare, so a kept connection would mostly be a stale one.
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func newRequest(ctx context.Context, target, id string, payload object, signer *standardwebhooks.Webhook) (*http.Request, error) {
	body, err := json.Marshal(payload, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Holdpoint")
	if signer == nil {
		return request, nil
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return request, err
}

// refusal is nil for a success. Most refusals are not final: a wrong URL or secret can be mended
// within a notice's life.
func refusal(response *http.Response) *fault {
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	cause := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)))
	f := &fault{cause: cause, final: status == http.StatusGone}
	if status/100 == 3 {
		f.cause += ", and redirects are not followed"
	}
	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		f.pause = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(after); err == nil {
		f.pause = max(time.Until(at), 0)
	}
	return f
}
