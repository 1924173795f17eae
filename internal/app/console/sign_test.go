package console_test

import (
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestEveryReaderSeesWhoSignedAndWhen(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := bareSite(t, config)
		s.Start(gatetest.Policy, false)
		s.Person("qa", "QA reviewer", "qa")
		s.Person("owner", "Process owner", "process-owner")
		s.Person("auditor", "Site auditor", "auditor")
		c := s.Ask("update", `{"deviation_id": "DEV-7"}`)

		qa, owner := s.as("qa"), s.as("owner")
		first := qa.get(path(c)).shows("Deviation clerk proposes:", "Use mcp:qms/update on DEV-7",
			"Waiting for qa and process-owner to sign.",
			"Changes a controlled record.", "DEV-7", "Expires in 24 h")
		qa.post("/sign", first.signing(wire.Allow)).leadsTo(path(c))
		qa.get("/").shows("Needs process-owner").omits("You can sign")
		owner.get("/").shows("You can sign")
		owner.post("/sign", owner.get(path(c)).signing(wire.Allow)).leadsTo(path(c))

		auditor := s.as("auditor")
		auditor.get("/").shows("Nothing waits")
		auditor.get(path(c)).shows("Approved by QA reviewer (qa) and Process owner (process-owner).",
			"QA reviewer (qa) signed as qa. Meaning: Approval of this call. Checked against the batch record. 2027-01-12 09:30:01 UTC")
		auditor.get(path(c)+"/json").is(http.StatusOK).shows(`"name": "QA reviewer"`, `"time": "2027-01-12T09:30:01Z"`)
	})
}

func TestWrongPasswordSignsNothingAndKeepsWhatWasTyped(t *testing.T) {
	s := newSite(t)
	c, reviewer := s.Ask("close", `{}`), s.as("reviewer")
	form := reviewer.get(path(c)).signing(wire.Deny)
	form.Set("message", "Leave it </textarea> open.")
	form.Set("password", "a wrong guess")

	again := reviewer.post("/sign", form).is(http.StatusForbidden).shows("the password is wrong", form.Get("reason"), form.Get("message"))
	if !strings.Contains(again.html, `value="deny" required="" checked`) || strings.Contains(again.html, "a wrong guess") {
		t.Error("the form must keep the choice and drop the password")
	}
	for i := range identity.MaxFailures - 1 {
		form.Set("password", "guess "+strconv.Itoa(i))
		reviewer.post("/sign", form).is(http.StatusForbidden)
	}
	form.Set("password", gatetest.Password)
	reviewer.post("/sign", form).is(http.StatusForbidden).shows("locked")
	if held := c.Now(); len(held.Signatures) > 0 || held.Decision != nil {
		t.Errorf("the call was signed: %+v", held)
	}
}

func TestWhoeverHasApprovedIsOfferedOnlyADenial(t *testing.T) {
	s := newSite(t)
	c := s.Ask("update", `{}`).Sign("reviewer", wire.Allow, "Yes.")
	if shown := s.as("reviewer").get(path(c)).shows("already signed"); shown.offers(wire.Allow) || !shown.offers(wire.Deny) {
		t.Error("the page offers an approval, or no denial")
	}
}

func TestCallThatCannotBeDecidedHasNoButtonAndIsRefused(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*site) gatetest.Call
		why     string
	}{
		"decided by rule": {func(s *site) gatetest.Call { return s.Ask("release", `{}`) }, "already been decided"},
		"decided by a person": {func(s *site) gatetest.Call {
			return s.Ask("close", `{}`).Sign("reviewer", wire.Deny, "No.")
		}, "already been decided"},
		"denied by platform": {func(s *site) gatetest.Call {
			return s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied)
		}, "did not ask"},
		"answered outside": {func(s *site) gatetest.Call { return s.Ask("close", `{}`).Confirm(wire.Deny) }, "outside Holdpoint"},
		"closed":           {func(s *site) gatetest.Call { return s.Ask("close", `{}`).Terminate() }, "no longer waits"},
		"imported":         {func(s *site) gatetest.Call { return s.Import("close", `{}`) }, "was imported"},
		"another role's": {func(s *site) gatetest.Call {
			return s.Start("{version: 1, unmatched: {approvers: [{role: site-head}]}}", false).Ask("update", `{}`)
		}, "you hold no such role"},
		"observed": {func(s *site) gatetest.Call { return s.Start(gatetest.Policy, true).Ask("close", `{}`) }, "only observing"},
		"expired": {func(s *site) gatetest.Call {
			defer s.Pass(25 * time.Hour)
			return s.Ask("update", `{}`)
		}, "has expired"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			c := test.arrange(s)
			before, reviewer := c.Now(), s.as("reviewer")
			shown := reviewer.get(path(c)).is(http.StatusOK)
			if shown.offers(wire.Allow) || shown.offers(wire.Deny) {
				t.Error("the page has a signing form")
			}
			if before.Waiting() {
				shown.shows(test.why)
			}

			form := shown.signing(wire.Allow)
			maps.Copy(form, url.Values{"act": {"decide_call"}, "page": {path(c)}, "session": {c.Session}, "call": {c.ID},
				"nonce": {"made-up"}})
			form.Set("input_digest", before.InputDigest)
			if before.Verdict != nil {
				form.Set("entry", strconv.FormatInt(before.Verdict.Seq, 10))
			}
			reviewer.post("/sign", form).is(http.StatusConflict).
				shows("Nothing was signed.", test.why, "A signing by reviewer was refused.")
			if after := c.Now(); after.Class != before.Class || len(after.Signatures) != len(before.Signatures) {
				t.Errorf("the call changed to %+v", after)
			}
		})
	}
}

func TestOnlyDenialIsOfferedToWhoeverStartedTheSession(t *testing.T) {
	s := newSite(t)
	c, reviewer := s.Attempt(s.Session(`"metadata": {"started_by": "reviewer"}`), "close", `{}`, gatetest.Asks), s.as("reviewer")
	shown := reviewer.get(path(c)).shows("You started this session")
	if shown.offers(wire.Allow) || !shown.offers(wire.Deny) {
		t.Error("the form must offer denial only")
	}
	reviewer.post("/sign", shown.signing(wire.Allow)).is(http.StatusConflict)
	reviewer.post("/sign", shown.signing(wire.Deny)).leadsTo(path(c))
}

func TestApprovalCoversOneCallWithOneInput(t *testing.T) {
	s := newSite(t)
	first, reviewer := s.Ask("close", `{"id": 1}`), s.as("reviewer")
	form := reviewer.get(path(first)).signing(wire.Allow)
	reviewer.post("/sign", form).leadsTo(path(first))
	first.Deliver().Result(false)

	for _, input := range []string{`{"id": 2}`, `{"id": 1}`} {
		repeat := s.Attempt(first.Session, "close", input, gatetest.Asks)
		form.Set("call", repeat.ID)
		form.Set("nonce", repeat.ID)
		reviewer.post("/sign", form).is(http.StatusConflict)
		if held := repeat.Now(); held.Class != call.Pending || !held.Waiting() {
			t.Errorf("the repeat with %s is %s", input, held.Class)
		}
	}
}

func TestNewVerdictMustBeReadBeforeSigning(t *testing.T) {
	s := newSite(t)
	c, reviewer := s.Ask("close", `{}`), s.as("reviewer")
	form := reviewer.get(path(c)).signing(wire.Allow)
	s.Start(gatetest.Policy+"# revised\n", false)

	again := reviewer.post("/sign", form).is(http.StatusConflict).shows("changed since you opened it", form.Get("reason"))
	reviewer.post("/sign", again.signing(wire.Allow)).leadsTo(path(c))
}

func TestBadFormsSignNothing(t *testing.T) {
	s := newSite(t)
	c, reviewer := s.Ask("close", `{}`), s.as("reviewer")
	with := func(field, value string) url.Values {
		form := reviewer.get(path(c)).signing(wire.Allow)
		form.Set(field, value)
		return form
	}
	reviewer.post("/sign", with("reason", " \r\n")).is(http.StatusConflict).shows("Give a reason.")
	reviewer.post("/sign", with("decision", "")).is(http.StatusConflict).shows("Choose what to decide.")
	reviewer.post("/sign", with("role", "qa-lead")).is(http.StatusConflict)
	reviewer.post("/sign", with("reason", strings.Repeat("x", 200_000))).is(http.StatusRequestEntityTooLarge)
	reviewer.post("/sign", with("call", c.ID+"0")).is(http.StatusNotFound)
	s.stranger().post("/sign", with("decision", wire.Allow)).is(http.StatusForbidden).shows("Sign in")

	form := with("decision", wire.Allow)
	reviewer.header.Set("Sec-Fetch-Site", "cross-site")
	reviewer.post("/sign", form).is(http.StatusForbidden).shows("another site")
	if held := c.Now(); len(held.Signatures) > 0 {
		t.Errorf("the call was signed: %+v", held.Signatures)
	}
}
