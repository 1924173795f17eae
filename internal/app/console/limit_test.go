package console_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

// limitSite has an order within a limit, and one past it.
func limitSite(t *testing.T) (*site, map[string]string) {
	s := bareSite(t, storetest.SQLite(t))
	s.Start(`version: 1
rules:
  - name: small-orders
    tier: draft
    tools: ["mcp:qms/order"]
    limit: {per: 24h, max: 1000, sum: input.total, by: input.supplier}
    then: allow
    why: A small order needs no approval.
`, false)
	s.Person("reviewer", "QA reviewer", "reviewer")
	const order = `{"supplier": "<b>Acme", "total": 600}`
	return s, map[string]string{"within-limit": path(s.Ask("order", order)), "past-limit": path(s.Ask("order", order))}
}

func TestAReviewerIsToldWhichLimitWasReached(t *testing.T) {
	s, pages := limitSite(t)
	c := s.as("reviewer")
	c.get(pages["within-limit"]).shows("bring it to 600, within its limit of 1000")
	c.get(pages["past-limit"]).shows(`"small-orders" does not allow it`,
		`to 1200, over its limit of 1000 in input.total per 24h for "<b>acme"`).omits("No rule covers")
}
