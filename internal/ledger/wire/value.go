// Package wire reads the platform's JSON: events, sessions and threads. It never fails on what it
// does not understand. It says so beside the result, and the raw bytes stay the record.
package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// Version changes whenever this package would read the same bytes differently. Each event in
// the log carries the version that first read it.
const Version = 1

// Digest is the SHA-256 of raw, in hexadecimal.
func Digest(raw []byte) string {
	sum := sha256.Sum256(raw)
	return hex.EncodeToString(sum[:])
}

// ValidID reports whether s can serve as the id of a session, thread or event.
func ValidID(s string) bool {
	return s != "" && len(s) <= 200 && s != "." && s != ".." &&
		!strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' })
}

// as decodes v. It returns the zero value where v is absent or has another type.
func as[T any](v jsontext.Value) T {
	var out, zero T
	if absent(v) || json.Unmarshal(v, &out, rawjson.Lenient) != nil {
		return zero
	}
	return out
}

// text is as[string], several times faster.
func text(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	var buffer [64]byte
	s, _ := jsontext.AppendUnquote(buffer[:0], v) // broken Unicode comes back as U+FFFD
	return string(s)
}

func absent(v jsontext.Value) bool { return len(v) == 0 || v.Kind() == 'n' }

func id(v jsontext.Value) string {
	if s := text(v); ValidID(s) {
		return s
	}
	return ""
}

// typed is any object that is told apart by its type.
type typed struct {
	Type string `json:"type"`
}

// timestamp reads an RFC 3339 time. Saved objects often have a space in place of the T.
func timestamp(v jsontext.Value) time.Time {
	t, err := time.Parse(time.RFC3339Nano, strings.Replace(text(v), " ", "T", 1))
	if err != nil || t.Year() < 1971 || t.Year() > 9000 {
		return time.Time{}
	}
	return t.UTC().Truncate(time.Microsecond)
}

// Before reports whether a is certainly earlier than b. The platform writes some times to the
// millisecond and some to the microsecond, so a time in whole milliseconds may have been cut.
func Before(a, b time.Time) bool {
	if a.Equal(a.Truncate(time.Millisecond)) {
		b = b.Truncate(time.Millisecond)
	}
	return !a.IsZero() && a.Before(b)
}

// excerpt shortens a value for a sentence about it.
func excerpt(v jsontext.Value) string {
	if len(v) == 0 {
		return "(none)"
	}
	s := string(rawjson.Canonical(v))
	if len(s) > 120 {
		s = s[:120] + "…"
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}
