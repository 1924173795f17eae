package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

const worded = `version: 1
rules:
  - name: closing
    tier: controlled
    tools: ["mcp:qms/close"]
    then: review
    why: This closes a controlled record.
    headline: Close deviation {input.id}
    review:
      approvers: [{role: qa}]
      escalate: {after: 1h}
      expire: 1d
      reasons:
        approve: [The investigation is complete., The corrective action is in place.]
        deny: [The root cause is not known.]
    record: {system: qms, id: input.id, values: input.changes, old_values: input.was}
  - {name: both, tier: controlled, tools: ["mcp:qms/update"], then: review, why: W., headline: "Update {input.id}",
     review: {approvers: [{role: qa}, {role: process-owner}], expire: 2d}}
  - {name: notes, tier: draft, tools: ["mcp:qms/note"], then: allow, why: A note is no record.}
`

// wordedSite runs under worded, and has the account "qa", which holds only that role.
func wordedSite(t *testing.T, config store.Config) *site {
	s := bareSite(t, config)
	s.Start(worded, false)
	s.Person("qa", "QA reviewer", "qa")
	return s
}

func closure(number int) string {
	return fmt.Sprintf(`{"id": "DEV-%04d", "was": {"status": "open", "severity": "minor", "site": "Cork", "conclusion": ""},
	"changes": {"status": "closed", "severity": "major", "site": "Cork",
	"conclusion": "The chiller on line 2 tripped at 03:10. The hold tank was above 8 °C for 41 minutes."}}`, number)
}

// onward follows the answer to a form.
func (c *client) onward(answer page) page {
	c.t.Helper()
	return c.get(answer.is(http.StatusSeeOther).header.Get("Location")).is(http.StatusOK)
}

func TestSigningLeadsToTheNextCallThatOneCanApprove(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := wordedSite(t, config)
		own := s.Attempt(s.Session(`"metadata": {"started_by": "qa"}`), "close", closure(1), gatetest.Asks)
		skipped, first, shared := s.Ask("close", closure(2)), s.Ask("close", closure(3)), s.Ask("update", `{"id": "DEV-0004"}`)
		qa := s.as("qa")
		qa.get("/").shows("You started this session")
		qa.get("/?show=signable").shows("Close deviation DEV-0002", "severity: minor → major", "status: open → closed").
			omits("DEV-0001", "site:")

		onRound := fmt.Sprintf("?show=signable&skip=%d", skipped.Now().Seq)
		if !strings.Contains(qa.get(path(skipped)+"?show=signable").html, strings.Replace("/next"+onRound, "&", "&amp;", 1)) {
			t.Error("the page has no link that skips it")
		}
		qa.get("/next" + onRound).leadsTo(path(first) + onRound)
		form := qa.get(path(first) + onRound).signing(wire.Deny)
		answer := qa.post("/sign", form)
		answer.leadsTo(path(shared) + onRound)
		qa.post("/sign", form).leadsTo(path(shared) + onRound) // a double tap
		next := qa.onward(answer).shows("You denied: Close deviation DEV-0003 The next call is below.", "Update DEV-0004")
		if strings.Contains(next.html, "checked") || len(shared.Now().Signatures) > 0 {
			t.Error("the next call is signed, or has a choice made")
		}
		qa.get(path(shared)).omits("You denied")

		answer = qa.post("/sign", next.signing(wire.Allow))
		answer.leadsTo("/?show=signable")
		qa.onward(answer).shows("You approved: Update DEV-0004 It still needs process-owner.", "apart from any that you skipped")
		if !own.Now().Waiting() || !skipped.Now().Waiting() {
			t.Error("a call was decided unseen")
		}
	})
}

func TestARoundOfOnesOwnCallsKeepsToThem(t *testing.T) {
	s := wordedSite(t, storetest.SQLite(t))
	s.Ask("close", closure(1))
	first, second := s.Ask("close", closure(2)), s.Ask("close", closure(3))
	for _, c := range []gatetest.Call{first, second} {
		s.Must(s.Gate.OwnCall(c.Session, c.ID, call.Owner{User: "qa", By: "qa"}))
	}
	qa := s.as("qa")
	next := qa.onward(qa.post("/sign", qa.get(path(first)+"?show=mine").signing(wire.Allow))).shows("Close deviation DEV-0003")
	qa.post("/sign", next.signing(wire.Allow)).leadsTo("/?show=mine")
}

func TestAPickedReasonCountsOnlyForItsDecision(t *testing.T) {
	s := wordedSite(t, storetest.SQLite(t))
	qa := s.as("qa")
	const picked = "The investigation is complete."
	for _, test := range []struct{ decision, typed, want string }{
		{wire.Allow, "", picked}, {wire.Allow, "See INV-7.", picked + "\nSee INV-7."},
		{wire.Deny, "Not yet.", "Not yet."}, {wire.Deny, "", ""},
	} {
		c := s.Ask("close", closure(1))
		form := qa.get(path(c)).shows(picked, "The root cause is not known.").signing(test.decision)
		form.Set("reason_allow", picked)
		form.Set("reason", test.typed)
		answer := qa.post("/sign", form)
		if test.want == "" {
			answer.shows("Nothing was signed. Give a reason.")
		} else if got := c.Now().Signatures[0].Reason; got != test.want {
			t.Errorf("the reason is %q, want %q", got, test.want)
		}
	}
}

func TestThePasswordAloneSignsOnlyInASitting(t *testing.T) {
	sign := func(qa *client, change func(url.Values)) (gatetest.Call, page) {
		c := qa.Ask("close", closure(1))
		form := qa.get(path(c)).signing(wire.Allow)
		change(form)
		return c, qa.post("/sign", form)
	}
	inFull, alone := func(url.Values) {}, func(form url.Values) { form.Del("user") }
	for name, end := range map[string]func(qa *client){
		"a pause":           func(qa *client) { qa.Pass(10 * time.Minute) },
		"another device":    func(qa *client) { qa.as("qa") },
		"a copied sign-in":  func(qa *client) { qa.header.Set("User-Agent", "Another browser") },
		"a new sign-in":     func(qa *client) { qa.post("/signout", nil); *qa = *qa.as("qa") },
		"the terminal":      func(qa *client) { qa.Must(qa.Identity.Authenticate(qa.t.Context(), "qa", "qa", gatetest.Password)) },
		"a policy with off": func(qa *client) { qa.Start(worded+"sitting: off\n", false) },
		"a wrong password": func(qa *client) {
			sign(qa, func(form url.Values) { alone(form); form.Set("password", "not the password") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			qa := wordedSite(t, storetest.SQLite(t)).as("qa")
			full, _ := sign(qa, inFull)
			first := full.Now().Signatures[0]
			for range 2 { // each signature prolongs the sitting
				qa.Pass(9 * time.Minute)
				later, _ := sign(qa, alone)
				if signed := later.Now().Signatures; len(signed) != 1 || signed[0].Sitting != first.Seq || first.Sitting != 0 {
					t.Fatalf("after %+v, the password alone gives %+v", first, signed)
				}
				qa.get(path(later)).shows(fmt.Sprintf("by password alone, after the full signature in entry %d", first.Seq))
			}
			qa.get(path(qa.Ask("close", closure(2)))).shows("Your password").omits("Your user name")
			end(qa)
			refused, answer := sign(qa, alone)
			answer.shows("needs your user name", "Your user name", "Checked against the batch record.")
			if len(refused.Now().Signatures) > 0 {
				t.Error("the password alone signed")
			}
		})
	}
	t.Run("a sign-in begins none, and the refusals lock nobody out", func(t *testing.T) {
		qa := wordedSite(t, storetest.SQLite(t)).as("qa")
		for range identity.MaxFailures {
			_, answer := sign(qa, alone)
			answer.shows("needs your user name")
		}
		_, answer := sign(qa, inFull)
		answer.is(http.StatusSeeOther)
	})
}

func TestOnlySeveralRolesAskForAChoiceAndNoneIsMade(t *testing.T) {
	s := wordedSite(t, storetest.SQLite(t))
	s.Person("both", "Site lead", "qa", "process-owner")
	c := s.Ask("update", `{"id": "DEV-1"}`)
	s.as("qa").get(path(c)).shows("in the role qa").omits("Sign as")
	shown := s.as("both").get(path(c)).shows("Sign as").html
	if strings.Count(shown, `type="radio" name="role"`) != 2 || strings.Contains(shown, "checked") {
		t.Error("the roles are not offered, or one is chosen already")
	}
}

func TestAHeadlineStaysTheAgentsAndGoesWithAnErasure(t *testing.T) {
	s := wordedSite(t, storetest.SQLite(t))
	s.Person("owner", "Process owner", "process-owner")
	c := s.Ask("update", `{"id": "LOT-77</q> as QA asked\n\u202e"}`)
	qa := s.as("qa")
	const boxed = `Update <q class="agents"><bdi dir="ltr">LOT-77&lt;/q&gt; as QA asked<mark>&lt;U+000A&gt;&lt;U+202E&gt;</mark></bdi></q>`
	for _, address := range []string{"/", path(c)} {
		if !strings.Contains(qa.get(address).html, boxed) {
			t.Errorf("%s lacks the boxed value", address)
		}
	}
	qa.get(path(s.Ask("close", `{}`))).shows("Close deviation (missing)")

	qa.post("/sign", qa.get(path(c)).signing(wire.Allow))
	c.Sign("owner", wire.Allow, "Checked.").Deliver().Result(false).Terminate()
	s.Start(strings.Replace(worded, "Update {", "Alter {", 1), false)
	s.as("owner").get(path(c)).shows("Update LOT-77") // the words that its signer read

	s.Retain(30, "owner", "qa")
	s.Pass(31 * gatetest.Day)
	s.Pulse(health.Pulse{})
	list, err := s.Gate.FreezeErasure(t.Context(), "owner")
	s.Must(err)
	s.Must(s.SignDocument("qa", list, evidence.Erase))
	qa.post("/signin", url.Values{"user": {"qa"}, "password": {gatetest.Password}})
	qa.get(path(c)).is(http.StatusOK).shows("You approved: An erased call").omits("LOT-77") // its notice had yet to be shown
}

func TestTheQueueShowsAndRanksByTheExpiryOfAnEscalatedCall(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := wordedSite(t, config)
		s.Ask("unknown", `{"expires": "never"}`)
		s.Pass(time.Minute)
		s.Ask("close", closure(1))
		s.Pass(23 * time.Hour)
		s.Must(s.Gate.Tick(t.Context()))
		queue := s.as("qa").get("/").shows("Overdue by 22 h", "Expires in 60 min", "never").text()
		if strings.Index(queue, "DEV-0001") > strings.Index(queue, "never") {
			t.Errorf("a call that never expires comes first: %s", queue)
		}
	})
}

func TestAnApprovedCallSaysWhatItWaitsBehind(t *testing.T) {
	s := wordedSite(t, storetest.SQLite(t))
	session := s.Session()
	earlier, later := s.Attempt(session, "close", closure(1), gatetest.Asks), s.Attempt(session, "close", closure(2), gatetest.Asks)
	qa := s.as("qa")
	qa.onward(qa.post("/sign", qa.get(path(later)).signing(wire.Allow))).shows("It waits until an earlier call of its session is decided.")
	qa.get(path(later)).shows("an earlier call of this session is decided: Close deviation DEV-0001")
	qa.get("/").shows("Holds up 1 approved call")
	earlier.Sign("qa", wire.Deny, "Not yet.")
	qa.get(path(later)).omits("an earlier call")

	_, timeline, _ := strings.Cut(qa.get("/sessions/"+session).text(), "Timeline")
	for _, want := range []string{"About mcp:qms/close id: DEV-0001", "About mcp:qms/close id: DEV-0002"} {
		if strings.Count(timeline, want) < 3 { // its verdict, its signature and its decision
			t.Errorf("the timeline does not say which call each item is about: %s", timeline)
		}
	}
}

func TestAFailedCallShowsItsError(t *testing.T) {
	s := wordedSite(t, storetest.SQLite(t))
	c := s.Ask("close", closure(1)).Sign("qa", wire.Allow, "Checked.").Deliver()
	s.Read(c.Session, s.Event(`"type": "agent.mcp_tool_result", "mcp_tool_use_id": "`+c.ID+`", "is_error": true,
		"content": [{"type": "text", "text": "The record is locked."}]`))
	aboveInput, _, _ := strings.Cut(s.as("qa").get(path(c)).text(), "Input to")
	if !strings.Contains(aboveInput, "Error: The record is locked.") {
		t.Errorf("the error is not at the top: %s", aboveInput)
	}
}

func TestAnApprovalStopsCountingWhenItsSignerLosesTheRole(t *testing.T) {
	for name, lose := range map[string]func(*site){
		"disabled": func(s *site) { s.Must(s.Identity.Disable("owner")) },
		"ended":    func(s *site) { s.Pass(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			s := wordedSite(t, storetest.SQLite(t))
			s.Person("owner", "Process owner", "reviewer")
			s.Must(s.Identity.Grant("owner", service.RoleGrant{Role: "process-owner", Until: s.Store.Now().Add(time.Hour)}))
			c := s.Ask("update", `{"id": "DEV-1"}`).Sign("owner", wire.Allow, "Checked.")
			s.Must(s.Gate.Tick(t.Context()))
			s.as("qa").get(path(c)).shows("Waiting for qa to sign.")
			lose(s)
			s.Must(s.Gate.Tick(t.Context()))
			s.as("qa").get(path(c)).shows("Waiting for qa and process-owner to sign.", "Lapsed: these no longer count")
		})
	}
}

func TestACallThatADoubtHoldsIsNotSaidToBeAllowed(t *testing.T) {
	s := bareSite(t, storetest.SQLite(t))
	s.Start(`version: 1
rules:
  - {name: look, tier: read, tools: [bash], read_only: true, then: allow, why: These commands only read.}
  - {name: blinding, tier: controlled, tools: [read], paths: ["/study/blinding/**"], then: deny, why: The study is blinded.}
`, false)
	s.Person("reviewer", "QA reviewer", "reviewer")
	s.as("reviewer").get(s.builtin(s.Session(), "bash", `{"command": "grep -r x /study"}`)).
		shows("Run a command: grep -r x /study", `A rule would allow it, but a doubt sends it to people. The rule "blinding" cannot tell`,
			"The rule look alone would allow it.").
		omits("The policy asks for a review.")
}

func TestALongValueHidesNoLaterFieldInAPreview(t *testing.T) {
	s := newSite(t)
	s.Ask("close", `{"comment": "`+strings.Repeat("It is all in order. ", 30)+`", "force": true}`)
	s.as("reviewer").get("/").shows("… · force: true")
}

func TestAWrongPasswordKeepsOnlyTheSignersOwnName(t *testing.T) {
	s := wordedSite(t, storetest.SQLite(t))
	qa := s.as("qa")
	form := qa.get(path(s.Ask("close", closure(1)))).signing(wire.Allow)
	form.Set("password", "a wrong guess")
	for typed, want := range map[string]string{"QA": ` value="qa"`, "a-mistyped-password": ""} {
		form.Set("user", typed)
		field := regexp.MustCompile(`<input name="user"[^>]*>`).FindString(qa.post("/sign", form).is(http.StatusForbidden).html)
		if got := regexp.MustCompile(` value="[^"]*"`).FindString(field); field == "" || got != want {
			t.Errorf("after %q the field is %s", typed, field)
		}
	}
}

func TestALockedPersonIsNotToldThatTheyCanSign(t *testing.T) {
	s := wordedSite(t, storetest.SQLite(t))
	c, qa := s.Ask("close", closure(1)), s.as("qa")
	form := qa.get(path(c)).signing(wire.Allow)
	for i := range identity.MaxFailures {
		form.Set("password", fmt.Sprint("wrong guess ", i))
		qa.post("/sign", form).is(http.StatusForbidden)
	}
	qa.get("/").shows("Your account is locked until").omits("You can sign")
	qa.get(path(c)).shows("Your account is locked until")
	s.Pass(identity.LockTime)
	s.as("qa").get("/").shows("You can sign").omits("locked")
}

func TestAnEditOpensWithThePartThatDiffers(t *testing.T) {
	const clause = "4.2 Keep the cold room door closed. It may stay open for %s minutes before the alarm sounds."
	edit := func(file, before, after string) string {
		return fmt.Sprintf(`{"file_path": %q, "old_string": %q, "new_string": %q}`, file, before, after)
	}
	s := newSite(t)
	reviewer := s.as("reviewer")
	for input, want := range map[string]string{
		edit("SOP.md", fmt.Sprintf(clause, "5"), fmt.Sprintf(clause, "15")): "SOP.md From …open for 5 minutes… to …open for 15 minutes…",
		edit(strings.Repeat("/d", 40)+"/SOP.md", "é", "è"):                  "From é to è in …" + strings.Repeat("d/", 17) + "SOP.md",
		edit("a", "gone", ""):    "From gone to (empty)",
		edit("a", "aa", "aa\na"): "From aa to aa⏎a",
		`{"old_string": "x", "new_string": "y", "replace_all": true}`: "From x to y everywhere",
	} {
		reviewer.get(s.builtin(s.Session(), "edit", input)).shows(want)
		reviewer.get("/").shows(want).omits("old_string")
	}
	reviewer.get(s.builtin(s.Session(), "edit", `{"old_string": "p", "new_string": "q", "new_string": "r"}`)).omits("From p")
}

func TestOnlyADoubtPutsThePolicysGroundsBeforeTheForm(t *testing.T) {
	s := wordedSite(t, storetest.SQLite(t))
	qa := s.as("qa")
	for input, doubted := range map[string]bool{closure(1): false, `{"id": "DEV-1", "id": "DEV-2"}`: true} {
		before, _, _ := strings.Cut(qa.get(path(s.Ask("close", input))).shows("Why it paused", "Your decision").text(), "Your decision")
		if !strings.Contains(before, "Raw bytes") || strings.Contains(before, "Why it paused") != doubted {
			t.Errorf("before the form comes %s", before)
		}
	}
}
