package service

import (
	"fmt"
	"strconv"
	"time"
)

// Prices is the data of an entry of KindPrices: what the platform charges from a time on, in US dollars.
type Prices struct {
	From        time.Time `json:"from,omitzero"` // zero for ListPrices
	SessionHour float64   `json:"usd_per_session_hour"`
	Searches    float64   `json:"usd_per_1000_searches"`
	Source      string    `json:"source"` // where the figures come from
}

// ListPrices hold for all usage before the first prices in the log.
var ListPrices = Prices{SessionHour: 0.08, Searches: 10, Source: "List prices as of September 2026"}

// Words tells the change in a sentence.
func (p Prices) Words() string {
	usd := func(price float64) string { return strconv.FormatFloat(price, 'f', -1, 64) }
	return fmt.Sprintf("Set the prices from %s on: USD %s for a session-hour, and USD %s for 1,000 web searches. Source: %s",
		p.From.Format("2006-01-02 15:04 -07:00"), usd(p.SessionHour), usd(p.Searches), p.Source)
}
