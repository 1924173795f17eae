package watch

import (
	"testing"
	"time"
)

func TestLongHistoryIsReadWholeEverMoreRarely(t *testing.T) {
	now := time.Now()
	for events, want := range map[int]time.Duration{999: 0, 1000: 5 * time.Minute, 10_000: 50 * time.Minute, 1_000_000: 6 * time.Hour} {
		c, pace := cursor{Events: events, Whole: now}, func(d time.Duration) time.Duration { return d }
		if c.tooSoonForFullRead(now.Add(want), pace) || want > 0 && !c.tooSoonForFullRead(now.Add(want-time.Second), pace) {
			t.Errorf("a history of %d events is not spared for %v", events, want)
		}
	}
}

func TestHeavyHistoryThatStaysQuietIsReadWholeAFewTimesAYear(t *testing.T) {
	began := time.Now()
	c, reads := cursor{Events: 600, Bytes: 300e6, News: began, Whole: began}, 0
	for now := began; now.Sub(began) < 365*24*time.Hour; now = now.Add(time.Hour) {
		if !c.tooSoonForFullRead(now, func(d time.Duration) time.Duration { return d }) {
			c.Whole, reads = now, reads+1
		}
	}
	if reads != 11 {
		t.Errorf("it is read %d times", reads)
	}
}
