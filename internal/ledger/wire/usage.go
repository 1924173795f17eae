package wire

import (
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Usage is what a session has used. The platform states it from the session's start, subagents included.
type Usage struct {
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	ActiveMillis     int64 `json:"active_milliseconds"`
	WebSearches      int64 `json:"web_searches"`
	ListCents        int64 `json:"list_cost_cents"` // in US cents
}

// Add adds so many times more to u.
func (u *Usage) Add(more Usage, times int64) {
	u.InputTokens += times * more.InputTokens
	u.OutputTokens += times * more.OutputTokens
	u.CacheReadTokens += times * more.CacheReadTokens
	u.CacheWriteTokens += times * more.CacheWriteTokens
	u.ActiveMillis += times * more.ActiveMillis
	u.WebSearches += times * more.WebSearches
	u.ListCents += times * more.ListCents
}

// Reading is one statement of a session's usage.
type Reading struct {
	Usage
	Partial bool `json:"partial,omitzero"` // a figure is absent or unusable, and stands as 0
}

// maxFigure is far beyond any session's usage, and keeps sums over sessions from overflowing.
const maxFigure = 1e12

func parseReading(v jsontext.Value) *Reading {
	if v.Kind() != '{' {
		return nil
	}
	type object = map[string]jsontext.Value
	r, f := &Reading{}, as[object](v)
	figure := func(digits string, scale float64) int64 {
		n, err := strconv.ParseFloat(digits, 64)
		n *= scale
		if err == nil && n >= 0 && n <= maxFigure {
			return int64(math.Round(n))
		}
		r.Partial = true
		return 0
	}
	r.InputTokens, r.OutputTokens = figure(string(f["input_tokens"]), 1), figure(string(f["output_tokens"]), 1)
	r.CacheReadTokens, r.ActiveMillis = figure(string(f["cache_read_input_tokens"]), 1), figure(string(f["active_seconds"]), 1000)
	cache, cost := as[object](f["cache_creation"]), as[object](f["list_cost"])
	r.CacheWriteTokens = figure(string(cache["ephemeral_5m_input_tokens"]), 1) + figure(string(cache["ephemeral_1h_input_tokens"]), 1)
	r.WebSearches = figure(string(as[object](f["server_tool_use"])["web_search_requests"]), 1)
	if text(cost["currency"]) != "USD" {
		clear(cost)
	}
	r.ListCents = figure(text(cost["amount"]), 1)
	return r
}

// Reading returns what a usage event states. It is nil for any other event.
func (e *Event) Reading() *Reading {
	if e.Type != SessionUsage {
		return nil
	}
	return usageIn(e.Raw)
}

// Reading returns the usage that a session object states, or nil.
func (s *Snapshot) Reading() *Reading { return usageIn(s.Raw) }

func usageIn(object []byte) *Reading {
	return parseReading(as[struct {
		Usage jsontext.Value `json:"usage"`
	}](object).Usage)
}
