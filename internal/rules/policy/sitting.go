package policy

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// The pause between two signatures that ends a sitting. The longest is that which ends a sign-in.
const (
	defaultSitting = 10 * time.Minute
	maxSitting     = 30 * time.Minute
)

// Sitting is how long after one signature the next can do without the user name. It is 0 if none can.
func (p *Policy) Sitting() time.Duration { return p.sitting }

func (l *loader) sitting(n node) time.Duration {
	text := l.Text(n)
	switch text {
	case "":
		return defaultSitting
	case "off":
		return 0
	}
	var length period.Length
	if length.UnmarshalText([]byte(text)) != nil || length <= 0 || time.Duration(length) > maxSitting {
		l.Failf(n, "sitting must be off, or a length of time up to %.0fm, not %q", maxSitting.Minutes(), shorten(text))
	}
	return time.Duration(length)
}
