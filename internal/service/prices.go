package service

import "time"

// Prices is the data of an entry of KindPrices: what the platform charges from a time on, in US dollars.
type Prices struct {
	From        time.Time `json:"from,omitzero"` // zero for ListPrices
	SessionHour float64   `json:"usd_per_session_hour"`
	Searches    float64   `json:"usd_per_1000_searches"`
	Source      string    `json:"source"` // where the figures come from
}

// ListPrices hold for all usage before the first prices in the log.
var ListPrices = Prices{SessionHour: 0.08, Searches: 10, Source: "List prices as of September 2026"}
