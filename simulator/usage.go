package simulator

import "strconv"

// usage counts what a session or thread has spent. Each step that needs the
// model costs the same, so figures repeat from run to run.
type usage struct{ steps, searches, fetches int64 }

const (
	inputTokensPerStep  = 900
	outputTokensPerStep = 80
	secondsPerStep      = 2
	centsPerStep        = 1
	centsPerSearch      = 1
)

func (u usage) json() []byte {
	cents := u.steps*centsPerStep + u.searches*centsPerSearch
	cost := fields{}.text("amount", strconv.FormatInt(cents, 10)).text("currency", "USD")
	tools := fields{}.int("web_search_requests", u.searches).int("web_fetch_requests", u.fetches)
	return make(fields, 0, 384).
		int("input_tokens", u.steps*inputTokensPerStep).int("output_tokens", u.steps*outputTokensPerStep).
		int("cache_read_input_tokens", 0).
		literal("cache_creation", `{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0}`).
		int("active_seconds", u.steps*secondsPerStep).
		raw("list_cost", cost.object()).raw("server_tool_use", tools.object()).object()
}

func (u usage) stats() []byte {
	return fields{}.int("active_seconds", u.steps*secondsPerStep).int("duration_seconds", u.steps*secondsPerStep).object()
}

func (t *Thread) addUsage(cost usage) {
	for _, u := range []*usage{&t.usage, &t.session.usage} {
		u.steps += cost.steps
		u.searches += cost.searches
		u.fetches += cost.fetches
	}
}
