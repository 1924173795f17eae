//go:build long

package console_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
)

func TestCallsUpdatesInTheBrowsersZoneWithNoSetUp(t *testing.T) {
	b, s := browsertest.Start(t), newSite(t)
	b.InZone("Asia/Tokyo")
	s.visit(b, "reviewer", "/calls")
	b.Await("Times are in Asia/Tokyo.")
	s.Ask("close", `{}`)
	b.Await("2027-01-12 18:30:01 JST (UTC+9)")
}
