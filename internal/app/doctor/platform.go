package doctor

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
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

const nextWorkspace = "Check " + gate.WorkspaceSettings + ". Another workspace needs a store of its own."

// otherWorkspace returns a finding if the store is tied to another workspace than id.
func (e *examination) otherWorkspace(id string) []Finding {
	c, _ := e.condition() // the database's own check reports a failure
	if id == "" || id == platform.Unnamed || c.Service == nil || gate.CheckWorkspace(c.Service, id) == nil {
		return nil
	}
	return []Finding{fail("this store is of the workspace %.100q, and the credentials are of %.100q", c.Service.Workspace, id).
		then(nextWorkspace)}
}

// workspace compares the credentials' workspace with the store's, by its name or else by its sessions.
func (e *examination) workspace(ctx context.Context, id string) []Finding {
	if other := e.otherWorkspace(id); other != nil {
		return other
	}
	c, _ := e.condition()
	if len(c.LatestLiveSessions) > 0 && c.Service.Workspace != id {
		found, err := e.Platform.HasAny(ctx, c.LatestLiveSessions)
		if err == nil && !found {
			return []Finding{fail("the credentials are of the workspace %.100q, which has none of this store's latest sessions", id).
				then(nextWorkspace)}
		}
	}
	return []Finding{ok("the platform took the credentials for a read of its sessions")}
}

func (e *examination) credentials(ctx context.Context) []Finding {
	if failure, found := errors.AsType[platform.CredentialError](e.NoPlatform); found {
		return []Finding{explainCredentials(failure)}
	}
	if other := e.otherWorkspace(e.Platform.Workspace()); other != nil {
		return other
	}
	p, err := e.probe()
	if err == nil {
		return e.workspace(ctx, p.workspace)
	}
	if failure, found := e.Platform.Diagnose(err); found {
		return []Finding{explainCredentials(failure)}
	}
	return []Finding{explainPlatformError(ctx, err)}
}

func explainCredentials(failure platform.CredentialError) Finding {
	remedy := cmp.Or(failure.Remedy, "mend that setting")
	if failure.Outage {
		remedy = "try again, and check the network and HTTPS_PROXY. A server would start, and wait"
	}
	return fail("%s", failure.Cause).then(strings.ToUpper(remedy[:1]) + remedy[1:] + ".")
}

func explainPlatformError(ctx context.Context, err error) Finding {
	status := platform.Failure(err).Status
	switch status {
	case 0:
		return fail("the platform was not reached: %s", notify.Unreached(ctx, err)).
			then("Check the network, HTTPS_PROXY and ANTHROPIC_BASE_URL, or the cloud's own.")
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
