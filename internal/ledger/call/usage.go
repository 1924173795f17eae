package call

import (
	"cmp"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Span runs from the earliest of some times to the latest. It is zero while there are none.
type Span struct {
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
}

// Include widens s to hold t, unless that is zero.
func (s *Span) Include(t time.Time) {
	t = t.UTC().Truncate(time.Microsecond)
	if t.IsZero() {
		return
	}
	if s.First.IsZero() || t.Before(s.First) {
		s.First = t
	}
	if s.Last.IsZero() || t.After(s.Last) {
		s.Last = t
	}
}

// Meter is the latest reading of a session's usage, and the span of all its readings.
type Meter struct {
	wire.Reading
	Span
	Stated uint8 `json:"stated,omitzero"` // a bit for each figure that any reading has given as more than 0
}

func stated(u wire.Usage) (bits uint8) {
	figures := []int64{u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.ActiveMillis, u.WebSearches, u.ListCents}
	for i, n := range figures {
		if n > 0 {
			bits |= 1 << i
		}
	}
	return bits
}

// Omits reports whether the latest reading may leave out a figure that an earlier one gave.
func (m Meter) Omits() bool { return m.Partial && stated(m.Usage) != m.Stated }

// Note takes in a reading. Readings can arrive in any order, and figures can fall, so the latest
// stands and not the highest.
func (m *Meter) Note(r wire.Reading, at time.Time) {
	m.Stated |= stated(r.Usage)
	m.Include(at)
	if !at.Before(m.Last) {
		m.Reading = r
	}
}

// reading returns what an event says of the usage of the session as a whole, and for when.
func reading(r Receipt, e wire.Event, recorded time.Time) (*wire.Reading, time.Time) {
	if r.Thread != "" || e.Thread != "" {
		return nil, time.Time{}
	}
	return e.Reading(), cmp.Or(e.At, recorded)
}

// DatedReading is a reading and the time that it is for.
type DatedReading struct {
	wire.Reading
	At time.Time `json:"at"`
}

// ReadingsIn returns the readings in one of a session's entries. live says whether the platform has
// shown the session, after which imports no longer speak for it.
func ReadingsIn(e evidence.Entry, live bool) (all []DatedReading, err error) {
	switch {
	case e.Erased():
		return nil, nil
	case e.Kind == evidence.KindErased:
		err = fold.With(e, func(k KeptSession) {
			if k.Live || !live {
				all = k.Readings
			}
		})
	case e.Kind == KindEvent:
		err = fold.With(e, func(r Receipt) {
			if found, at := reading(r, wire.ParseEvent(e.Body), e.Time); found != nil && (r.Source != Import || !live) {
				all = []DatedReading{{*found, at}}
			}
		})
	}
	return all, err
}
