package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
)

// eitherSite has a call that waits for a choice of roles, and nobody in its other role.
func eitherSite(t *testing.T) (*site, map[string]string) {
	s := newSite(t)
	s.Start(gatetest.Either, false)
	s.Person("deputy", "QA deputy", "qa-deputy")
	return s, map[string]string{"either": path(s.Ask("update", `{}`)), "either-queue": "/", "either-policy": "/policy"}
}

func TestAnyRoleOfAChoiceSignsAndThePackVerifies(t *testing.T) {
	s, pages := eitherSite(t)
	s.Person("owner", "Process owner", "process-owner")
	deputy, reviewer := s.as("deputy"), s.as("reviewer")
	deputy.get(pages["either"]).shows("Waiting for process-owner and (qa or qa-deputy) to sign.", "in the role qa-deputy")

	c := s.Ask("update", `{}`).Sign("owner", evidence.Allow, "Checked.")
	reviewer.get(path(c)).shows("Waiting for qa or qa-deputy to sign.")
	deputy.get("/?show=signable").shows("Needs qa or qa-deputy")
	if !c.Sign("deputy", evidence.Allow, "Checked.").Now().Allowed() {
		t.Fatal("the deputy's signature did not complete the review")
	}
	reviewer.get(path(c)).shows("signed as qa-deputy").omits("standing in")

	zipped := reviewer.post("/export", url.Values{"by": {"session"}, "session": {c.Session}}).is(http.StatusOK).html
	r, err := pack.VerifyZip(t.Context(), strings.NewReader(zipped), int64(len(zipped)), pack.Options{})
	if err != nil || r.Signatures != 2 {
		t.Errorf("the pack gives %+v, %v", r, err)
	}
}
