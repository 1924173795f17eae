package call

import "testing"

// HoldAtMost lasts for a test, which must not be parallel.
func HoldAtMost(t *testing.T, calls int) {
	before := maxHeld
	maxHeld = calls
	t.Cleanup(func() { maxHeld = before })
}
