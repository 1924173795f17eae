package main

import (
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// periodFlags belong to the commands that are about a stretch of time.
type periodFlags struct {
	From string `placeholder:"WHEN" help:"The first month (2026-12) or day (2026-12-01), or a time with its offset."`
	To   string `placeholder:"WHEN" help:"The last month or day, or the time before which to stop."`
	Zone string `env:"HOLDPOINT_ZONE" placeholder:"ZONE" help:"@zone"`
}

func (f periodFlags) period() (period.Period, error) {
	p, err := period.Parse(f.From, f.To, f.Zone)
	if err != nil {
		return p, usageError{err}
	}
	return p, nil
}
