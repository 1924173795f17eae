// Package prose spells times, counts and names the same way in every text for people.
package prose

import (
	"fmt"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// Count spells a number of things, as in "1 call" and "2 calls".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Spaced turns a name such as sign_in_failed into words. It masks first, since a credential that
// has lost its underscores would no longer be known for one.
func Spaced[T ~string](name T) string { return strings.ReplaceAll(secret.Mask(string(name)), "_", " ") }

// Start returns the first characters of text, up to limit, and reports whether it has more.
func Start(text string, limit int) (start string, more bool) {
	characters := 0
	for offset := range text {
		if characters == limit {
			return text[:offset], true
		}
		characters++
	}
	return text, false
}

// MaskedStart is Start for a text that may hold credentials. It masks first, since part of a credential
// would no longer be known for one.
func MaskedStart(text string, limit int) (start string, more bool) {
	return Start(secret.Mask(text), limit)
}

// Brief is MaskedStart, with an ellipsis in place of the rest.
func Brief(text string, limit int) string {
	start, more := MaskedStart(text, limit)
	if more {
		return start + "…"
	}
	return start
}

// Span rounds a duration down to what a person cares about.
func Span(d time.Duration) string {
	minutes := int(d.Minutes())
	switch {
	case minutes < 1:
		return "under a minute"
	case minutes < 120:
		return fmt.Sprintf("%d min", minutes)
	case minutes < 48*60:
		return fmt.Sprintf("%d h", minutes/60)
	default:
		return Count(minutes/(24*60), "day")
	}
}

// Some joins names for a sentence, and counts those that would make it too long.
func Some(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
