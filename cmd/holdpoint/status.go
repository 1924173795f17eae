package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

type statusCommand struct {
	sourceFlags
	formatFlag
}

func (c *statusCommand) Run(ctx context.Context, line *kong.Context) error {
	return c.withAPI(ctx, line, func(server *client.Client) error {
		status, err := client.Get[*api.Status](ctx, server, "/status", nil)
		if err != nil {
			return err
		}
		if c.asJSON() {
			return showJSON(visible.JSON(status))
		}
		showStatus(status)
		return nil
	})
}

func showStatus(s *api.Status) {
	show("%s", statusHeadline(s))
	showFact("Mode", modeWords(s))
	showFact("Policy", s.Policy)
	showFact("Proposed", s.Proposal)
	showFact("Watcher", watcherWords(s))
	showFact("Platform", platformWords(s))
	if len(s.Stops) == 0 {
		showFact("Stops", "none")
	}
	for _, stop := range s.Stops {
		showFact("Stop", fmt.Sprintf("%s, by %s since %s: %s", stop.Scope(), stop.By, prose.UTC(stop.Time), visible.Joined(stop.Reason)))
	}
	showFact("Queue", prose.Count(s.Waiting, "call")+" waiting")
	showFact("Exceptions", fmt.Sprint(s.OpenExceptions, " open"))
	for _, w := range s.Warnings {
		showFact("Warning", w.Title+" "+w.Text)
	}
	if s.Ungoverned > 0 {
		showFact("Warning", ungovernedWords(s.Ungoverned)+".")
	}
	showFact("Warning", stillRunningWords(s))
}

func statusHeadline(s *api.Status) string {
	switch {
	case s.InControl && len(s.Stops) > 0:
		return "Holdpoint is in control, and an emergency stop is in force."
	case s.InControl:
		return "Holdpoint is in control."
	case !s.Watching:
		return "Holdpoint is not in control: the watcher is not running."
	case s.Observing:
		return "Holdpoint is not in control: it is only observing."
	}
	return "Holdpoint is not in control: the platform cannot be reached."
}

func modeWords(s *api.Status) string {
	if s.Observing {
		return "observing"
	}
	return "live"
}

func watcherWords(s *api.Status) string {
	if !s.Watching {
		return "not running"
	}
	return fmt.Sprintf("following %s; last sign of life %s ago",
		prose.Count(s.Pulse.Following, "active session"), prose.Duration(max(s.Time.Sub(s.Pulse.Time), 0)))
}

func platformWords(s *api.Status) string {
	switch {
	case s.Outage != "":
		return "not reached since " + prose.UTC(s.OutageSince)
	case !s.Watching:
		return "not known"
	}
	return "reachable"
}

// stillRunningWords is empty unless a session under a stop goes on.
func stillRunningWords(s *api.Status) string {
	n := len(s.StillRunning)
	if n == 0 {
		return ""
	}
	first := strings.Join(s.StillRunning[:min(n, 10)], " ")
	return prose.Count(n, "session") + " under a stop still running, and not yet interrupted: " + first
}
