package doctor

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/source/platform"
)

// probe is what one read of the platform has shown.
type probe struct {
	workspace string
	dated     bool          // the platform answered with a date
	ahead     time.Duration // how far that date is ahead of our clock
}

// probePlatform makes that read. The platform dates its answer at some time during the request, so
// only a date before or after the request shows that the clocks differ.
func probePlatform(ctx context.Context, c *platform.Client) (probe, error) {
	began := time.Now().Truncate(time.Second)
	answer, err := c.Probe(ctx)
	p := probe{workspace: answer.Workspace, dated: !answer.Date.IsZero()}
	if answer.Date.Before(began) {
		p.ahead = answer.Date.Sub(began)
	} else {
		p.ahead = max(time.Until(answer.Date), 0)
	}
	return p, err
}

// workspace compares the key's workspace with the store's.
func (e *examination) workspace(ctx context.Context, id string) Finding {
	const next = "Check ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL. Another workspace needs a store of its own."
	c, _ := e.condition() // the database's own check reports a failure
	known := id != "" && c.Service != nil
	if known && gate.CheckWorkspace(c.Service, id) != nil {
		return fail("the key is of the workspace %.100q, and the store is of %.100q", id, c.Service.Workspace).then(next)
	}
	if known && len(c.LatestLiveSessions) > 0 {
		found, err := e.Platform.HasAny(ctx, c.LatestLiveSessions)
		if err == nil && !found {
			return fail("the key is of the workspace %.100q, which has none of the store's latest sessions", id).then(next)
		}
	}
	return ok("the platform took the key for a read of its sessions")
}

const setKey = "Set ANTHROPIC_API_KEY to a key of the workspace to watch."

func (e *examination) credentials(ctx context.Context) []Finding {
	if e.WrongKey != nil {
		return []Finding{fail("%v", e.WrongKey).then(setKey)}
	}
	p, err := e.probe()
	if err != nil {
		return []Finding{explainPlatformError(ctx, err)}
	}
	return []Finding{e.workspace(ctx, p.workspace)}
}

func explainPlatformError(ctx context.Context, err error) Finding {
	if errors.Is(err, platform.ErrNoCredentials) {
		return fail("%v", err).then(setKey)
	}
	status := platform.Failure(err).Status
	switch status {
	case 0:
		return fail("the platform was not reached: %s", notify.Unreached(ctx, err)).
			then("Check the network, HTTPS_PROXY and ANTHROPIC_BASE_URL.")
	case http.StatusUnauthorized, http.StatusForbidden:
		return fail("the platform refused the key with %d", status).then(setKey)
	case http.StatusTooManyRequests:
		return warn("the platform answered 429, so a rate or spend limit is used up").
			then("Try again, and leave room for --reads-per-minute beside your other programs.")
	}
	return fail("the platform answered %d", status).
		then("Try again, and check ANTHROPIC_BASE_URL and the workspace's billing.")
}

const (
	skewWarning = 5 * time.Second  // beyond this, signing at an identity provider fails
	skewFailure = 30 * time.Second // beyond this, the log records the skew
)

func (e *examination) clock(context.Context) (found []Finding) {
	p, err := e.probe()
	gaveUp := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
	if p.dated && !gaveUp {
		found = []Finding{compareClock("the platform's", p.ahead)}
	} else {
		found = unchecked("platform's time")
	}
	c, _ := e.condition()
	if c.Server != nil {
		found = append(found, compareClock("the database's", c.Server.Ahead))
	}
	if time.Until(c.Latest) > skewWarning {
		found = append(found, warn("the log's last entry is dated %s, which is yet to come", c.Latest.Format(time.RFC3339)).
			then("Find out which clock was wrong, this one or that of the host that wrote it."))
	}
	return found
}

func compareClock(whose string, ahead time.Duration) Finding {
	if ahead.Abs() <= skewWarning {
		return ok("within %s of %s", skewWarning, whose)
	}
	f := warn("%s behind %s", ahead.Round(time.Second), whose)
	if ahead < 0 {
		f = warn("%s ahead of %s", -ahead.Round(time.Second), whose)
	}
	if ahead.Abs() > skewFailure {
		f.Result = Failed
	}
	return f.then("Synchronise the clocks with NTP. Entries and signatures take their time from this one.")
}
