package prose

import (
	"fmt"
	"regexp"
	"time"
)

// UTC spells t to the second, as the evidence does.
func UTC(t time.Time) string { return Time(t, time.UTC) }

// Time spells t to the second as the clocks of a zone show it, with the name of their time.
func Time(t time.Time, zone *time.Location) string {
	return t.In(zone).Format(time.DateTime) + " " + Zone(t.In(zone))
}

// Zone names the time that t is in, as in "CEST (UTC+2)". Letters alone would not do: three
// countries have an IST, and some have put their clocks back and kept the letters.
func Zone(t time.Time) string {
	letters, seconds := t.Zone()
	if letters == "UTC" {
		return letters
	}
	sign := "+"
	if seconds < 0 {
		sign, seconds = "-", -seconds
	}
	offset := fmt.Sprint("UTC", sign, seconds/3600)
	if minutes := seconds / 60 % 60; minutes > 0 {
		offset += fmt.Sprintf(":%02d", minutes)
	}
	if hasLetters := letters >= "A"; !hasLetters { // such a zone calls itself by its offset
		return offset
	}
	return letters + " (" + offset + ")"
}

var spelledUTC = regexp.MustCompile(`\b\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)? UTC\b[+-]?`)

// InZone respells, in one of our own sentences, the times that it has in UTC, to the second or the minute.
func InZone(sentence string, zone *time.Location) string {
	return spelledUTC.ReplaceAllStringFunc(sentence, func(spelled string) string {
		for _, layout := range []string{time.DateTime, "2006-01-02 15:04"} {
			if t, err := time.Parse(layout+" UTC", spelled); err == nil {
				return t.In(zone).Format(layout) + " " + Zone(t.In(zone))
			}
		}
		return spelled // it is no time, or has an offset
	})
}

// Duration spells d in the two largest units that it fills, as in "16 days 10 h".
func Duration(d time.Duration) string {
	switch s := int(d / time.Second); {
	case d > 0 && s == 0:
		return "under 1 s"
	case s < 60:
		return fmt.Sprintf("%d s", s)
	case s < 3600:
		return fmt.Sprintf("%d min %d s", s/60, s%60)
	case s < 48*3600:
		return fmt.Sprintf("%d h %d min", s/3600, s%3600/60)
	default:
		return fmt.Sprintf("%d days %d h", s/86400, s%86400/3600)
	}
}
