//go:build long && unix

package main

import (
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/rig"
)

func TestAtTheWriteLimitASignatureAndAStopGoAheadOfTheBacklog(t *testing.T) {
	t.Parallel()
	const backlog = 40
	c := newCrowd(t)
	id, working := c.forReview(), c.work(3)
	c.play(backlog, byRule)
	rig.Eventually(t, "all wait for a slot", func() bool {
		unsent, err := c.Store.Unsent(t.Context())
		c.must(err)
		return len(unsent) >= backlog-2
	})
	if ahead := c.writes(c.approve(id)); ahead > backlog/2 {
		t.Errorf("%d writes went before the signed allow", ahead)
	}
	c.stop()
	if ahead := c.writes(time.Now(), c.interrupted(working)); ahead > backlog/2 {
		t.Errorf("%d writes went before the last working session's interrupt", ahead)
	}
	if n, exceptions := c.throttled(), c.Exceptions(""); n > 0 || len(exceptions) > 0 {
		t.Errorf("%d requests met a 429, and %d exceptions opened", n, len(exceptions))
	}
}
