package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

const (
	// A signing at an identity provider fails beyond the first, and the log notes the second.
	someSkew, muchSkew = 5 * time.Second, 30 * time.Second
	unknownSkew        = time.Duration(math.MinInt64)

	renewWithin = 14 * 24 * time.Hour
)

func (e *examination) settings(context.Context) []Finding {
	if err := e.Settings(); err != nil {
		return []Finding{fail("%v", err).then("See holdpoint serve --help.")}
	}
	found := []Finding{ok("serve takes these flags and variables")}
	if e.TLSCert == "" {
		return found
	}
	pair, err := tls.LoadX509KeyPair(e.TLSCert, e.TLSKey)
	if err != nil { // its text has the path, which may be the key put in the wrong variable
		return []Finding{fail("the TLS certificate and key cannot be read, or are no pair").then("Give --tls-cert and --tls-key two PEM files that this user can read.")}
	}
	const renew = "Renew it, and restart serve."
	switch left, end := time.Until(pair.Leaf.NotAfter), pair.Leaf.NotAfter.UTC().Format(time.DateOnly); {
	case left < 0:
		return append(found, fail("the TLS certificate ran out on %s", end).then(renew))
	case left < renewWithin:
		return append(found, warn("the TLS certificate runs out on %s", end).then(renew))
	default:
		return append(found, ok("the TLS certificate lasts until %s", end))
	}
}

// reading is what the one read of the platform has shown.
type reading struct {
	ahead     time.Duration // of its clock; unknownSkew if it gave no date
	workspace string
}

// readPlatform makes the one read. The platform dated its answer at some time during it, so only
// a date outside that time shows its clock to be ahead of ours, or behind.
func readPlatform(ctx context.Context, c *platform.Client) (reading, error) {
	before := time.Now().Truncate(time.Second)
	p, err := c.Probe(ctx)
	if p.Date.IsZero() {
		return reading{unknownSkew, p.Workspace}, err
	}
	return reading{max(time.Until(p.Date), 0) + min(p.Date.Sub(before), 0), p.Workspace}, err
}

// workspace compares the key's workspace with the store's.
func (e *examination) workspace(ctx context.Context, id string) Finding {
	const next = "Check ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL. Another workspace needs a store of its own."
	c, _ := e.condition() // the database's own check reports a failure
	known := id != "" && c.Service != nil
	if known && gate.CheckWorkspace(c.Service, id) != nil {
		return fail("the key is of the workspace %.100q, and the store is of %.100q", id, c.Service.Workspace).then(next)
	}
	if known && len(c.Witnesses) > 0 {
		found, err := e.Platform.HasAny(ctx, c.Witnesses)
		if err == nil && !found {
			return fail("the key is of the workspace %.100q, which has none of the store's latest sessions", id).then(next)
		}
	}
	return ok("the platform took the key for a read of its sessions")
}

func (e *examination) credentials(ctx context.Context) []Finding {
	const setKey = "Set ANTHROPIC_API_KEY to a key of the workspace to watch."
	var f Finding
	read, err := e.read()
	switch {
	case err == nil:
		f = e.workspace(ctx, read.workspace)
	case errors.Is(err, platform.ErrNoCredentials):
		f = fail("%v", err).then(setKey)
	default:
		switch status := platform.Failure(err).Status; status {
		case 0:
			f = fail("the platform was not reached: %s", notify.Unreached(ctx, err)).then("Check the network, HTTPS_PROXY and ANTHROPIC_BASE_URL.")
		case http.StatusUnauthorized, http.StatusForbidden:
			f = fail("the platform refused the key with %d", status).then(setKey)
		case http.StatusTooManyRequests:
			f = warn("the platform answered 429, so a rate or spend limit is used up").then("Try again, and leave room for --reads-per-minute beside your other programs.")
		default:
			f = fail("the platform answered %d", status).then("Try again, and check ANTHROPIC_BASE_URL and the workspace's billing.")
		}
	}
	return []Finding{f}
}

func (e *examination) clock(context.Context) (found []Finding) {
	// A read that was given up on leaves zero, which is no reading.
	if read, err := e.read(); read.ahead == unknownSkew || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		found = unchecked("platform's time")
	} else {
		found = append(found, compareClock("the platform's", read.ahead))
	}
	c, _ := e.condition()
	if c.Server != nil {
		found = append(found, compareClock("the database's", c.Server.Ahead))
	}
	if time.Until(c.Latest) > someSkew {
		found = append(found, warn("the log's last entry is dated %s, which is yet to come", c.Latest.Format(time.RFC3339)).
			then("Find out which clock was wrong, this one or that of the host that wrote it."))
	}
	return found
}

func compareClock(whose string, ahead time.Duration) Finding {
	if ahead.Abs() <= someSkew {
		return ok("within %s of %s", someSkew, whose)
	}
	f := warn("%s behind %s", ahead.Round(time.Second), whose)
	if ahead < 0 {
		f = warn("%s ahead of %s", -ahead.Round(time.Second), whose)
	}
	if ahead.Abs() > muchSkew {
		f.Result = Failed
	}
	return f.then("Synchronise the clocks with NTP. Entries and signatures take their time from this one.")
}

func (e *examination) mail(ctx context.Context) []Finding {
	if e.Mail == nil {
		return []Finding{warn("e-mail is not set up, so it tells nobody of a waiting call").then("Set --smtp, --mail-from and --mail-fallback, unless another channel does that.")}
	}
	switch encrypted, err := e.Mail(ctx); {
	case err != nil:
		return []Finding{fail("%v", err).then("Check --smtp, --smtp-tls, --smtp-ca and HOLDPOINT_SMTP_PASSWORD.")}
	case encrypted:
		return []Finding{ok("the server took the connection and any password, over TLS; nothing was sent")}
	}
	return []Finding{ok("the server took the connection and any password, without TLS; nothing was sent")}
}
