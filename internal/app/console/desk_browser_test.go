//go:build long

package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// visitor is a person at a browser.
type visitor struct {
	*browsertest.Browser
	*site
	user string
}

// visit signs in as user, in place of whoever had the browser, and opens a page.
func (s *site) visit(b *browsertest.Browser, user, path string) visitor {
	v := visitor{b, s, user}
	b.Open(s.url + "/signin?next=" + url.QueryEscape(path))
	v.identify()
	b.Follow("main button")
	return v
}

func (v visitor) identify() {
	if v.Has("[name=user]") { // a sitting asks for none
		v.Type("[name=user]", v.user)
	}
	v.Type("[name=password]", gatetest.Password)
}

func (v visitor) fill(decision string) {
	v.Click("[value=" + decision + "]")
	v.Type("form.signing [name=reason]", "Checked against the batch record.")
	if v.Has("[type=radio][name=role]") {
		v.Click("[type=radio][name=role]")
	}
	v.identify()
}

func (v visitor) sign(decision string) {
	v.fill(decision)
	v.Follow("form.signing button")
}

func TestAtTheDesk(t *testing.T) {
	browser := browsertest.Start(t)
	for name, story := range map[string]func(*testing.T, *site, *browsertest.Browser){
		"two roles sign, and the starter cannot approve": quorumOfTwo,
		"a review escalates, then expires":               escalationThenExpiry,
		"the queue updates by itself":                    liveQueue,
		"a double tap signs once":                        doubleTap,
		"the keyboard is enough":                         keyboardOnly,
		"a stop holds until its release":                 stopAndRelease,
		"two people change the policy":                   policyChange,
	} {
		t.Run(name, func(t *testing.T) {
			b := browser.For(t)
			b.Emulate(browsertest.Phone)
			story(t, newDesk(t), b)
		})
	}
}

func quorumOfTwo(t *testing.T, s *site, b *browsertest.Browser) {
	s.Person("starter", "Line lead", "qa")
	s.Person("auditor", "Site auditor", "auditor")
	c := s.Attempt(s.Session(`"metadata": {"started_by": "starter"}`), "update", deviation, gatetest.Asks)

	starter := s.visit(b, "starter", path(c))
	if b.Await("You started this session"); b.Has("[value=allow]") {
		t.Error("the starter is offered an approval")
	}
	starter.fill(wire.Deny)
	browsertest.Eval[string](b, `document.querySelector("[value=deny]").value = "allow"`)
	b.Follow("form.signing button")
	b.Await("Nothing was signed. You started this session")

	s.visit(b, "reviewer", path(c)).sign(wire.Allow)
	if b.Await("Waiting for process-owner to sign."); c.Now().Decision != nil {
		t.Fatal("one signature decided the call")
	}
	s.visit(b, "owner", path(c)).sign(wire.Allow)
	b.Await("Approved by QA reviewer (qa) and Process owner (process-owner).")
	c.Deliver().Result(false)
	b.Await("The platform shows a successful result.")

	s.visit(b, "auditor", path(c))
	b.Emulate(browsertest.Paper)
	for _, signed := range c.Now().Signatures {
		for _, part := range []string{
			signed.Name + " (" + signed.User + ") signed as " + signed.Role, signed.Meaning, signed.Time.Format("2006-01-02 15:04:05 UTC"),
		} {
			if !strings.Contains(browsertest.Eval[string](b, `document.querySelector("#signatures").innerText`), part) {
				t.Errorf("the auditor's printed copy lacks %q", part)
			}
		}
	}
}

func escalationThenExpiry(t *testing.T, s *site, b *browsertest.Browser) {
	s.Person("lead", "QA lead", "qa-lead")
	c := s.Ask("update", deviation)
	s.Pass(61 * time.Minute)
	s.Start(controlled, false)
	s.Must(s.Gate.Tick(t.Context()))
	s.visit(b, "lead", "/?show=signable")
	b.Await("Escalated to qa-lead")

	s.Pass(22*time.Hour + 55*time.Minute)
	s.visit(b, "lead", path(c)).fill(wire.Allow)
	s.Pass(5 * time.Minute)
	s.Start(controlled, false)
	s.Must(s.Gate.Tick(t.Context()))
	b.Await("Nobody decided before the review expired.")
	b.Follow("form.signing button")
	b.Await("Nothing was signed.")
	b.Await("The review became overdue, and was escalated.")
	if held := c.Now(); held.Decision.By != call.BySystem || held.Decision.Result != wire.Deny || len(held.Signatures) > 0 {
		t.Errorf("the late approval counted: %+v", held)
	}
}

func liveQueue(t *testing.T, s *site, b *browsertest.Browser) {
	target, err := url.Parse(s.url)
	s.Must(err)
	var down atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}
	}))
	defer proxy.Close()
	s.url = proxy.URL

	leaves, stays := s.Ask("close", `{}`), s.Ask("attach", `{}`)
	s.visit(b, "reviewer", "/")
	browsertest.Eval[bool](b, `(window.link = document.querySelector('a[href="`+path(stays)+`"]')).focus() || true`)
	leaves.Sign("reviewer", wire.Deny, "Not yet.")
	s.Ask("archive", `{}`)
	s.Ask("label", `{}`)
	b.Await("3 calls waiting.")
	if !browsertest.Eval[bool](b, `document.title.startsWith("(3) ") && document.activeElement === window.link`) ||
		b.Has(`a[href="`+path(leaves)+`"]`) {
		t.Error("the title lacks the count, the focus has moved, or a decided call is still there")
	}
	down.Store(true)
	b.Await("The server cannot be reached.")
	down.Store(false)
	s.Pass(time.Hour)
	b.Await("Your sign-in has ended")
}

func doubleTap(t *testing.T, s *site, b *browsertest.Browser) {
	c := s.Ask("close", `{}`)
	s.visit(b, "reviewer", path(c)).fill(wire.Allow)
	// Both taps of a slow connection reach the server, and the person sees the reply to the second.
	browsertest.Eval[bool](b, `fetch("/sign", {method: "POST",
		body: new URLSearchParams(new FormData(document.querySelector("form.signing")))}).then(r => r.ok)`)
	b.Follow("form.signing button")
	b.Await("Approved by QA reviewer")
	if signatures := c.Now().Signatures; len(signatures) != 1 || b.Has("main [role=alert]") {
		t.Errorf("%d signatures, or an error for the second tap", len(signatures))
	}
}

func keyboardOnly(_ *testing.T, s *site, b *browsertest.Browser) {
	s.Ask("close", `{}`)
	s.visit(b, "reviewer", "/")
	press := func(keys string) { browsertest.Run(b, "pressing keys", chromedp.KeyEvent(keys)) }
	tabTo := func(selector, keys string) {
		for presses := 0; !b.Has(selector + ":focus"); presses++ {
			if press("\t"); presses == 40 {
				s.t.Fatalf("the tab key does not reach %s", selector)
			}
		}
		press(keys)
	}
	tabTo(".lead a", "\r")
	b.Await("Your decision")
	tabTo("[value=allow]", " ")
	tabTo("[name=reason]", "Checked.")
	tabTo("[name=user]", "reviewer")
	tabTo("[name=password]", gatetest.Password+"\r")
	b.Await("Approved by QA reviewer")
}

func stopAndRelease(t *testing.T, s *site, b *browsertest.Browser) {
	c := s.Ask("close", `{}`)
	reviewer := s.visit(b, "reviewer", "/agents")
	b.Follow("header a.stop")
	const position = `getComputedStyle(document.querySelector("form.stopping button")).position`
	if browsertest.Eval[string](b, position) != "static" {
		t.Error("the button floats, so it can cover a field")
	}
	b.Screenshot("stop-form-phone")
	b.Follow("form.stopping button")
	b.Await("An emergency stop is in force on everything.")
	b.Screenshot("stop-made-phone")
	for _, held := range []*call.Call{c.Now(), s.Ask("search", `{}`).Now()} {
		if held.Decision == nil || held.Decision.Result != wire.Deny {
			t.Errorf("%s is not denied", held.Tool)
		}
	}
	b.Follow(".halted a")
	reviewer.sign(evidence.Release)
	b.Await("Release of the emergency stop on everything")
	if b.Has(".halted") || s.Ask("search", `{}`).Now().Decision.Result != wire.Allow {
		t.Error("the stop outlasts its release")
	}
}

func policyChange(t *testing.T, s *site, b *browsertest.Browser) {
	file := filepath.Join(t.TempDir(), "next.yaml")
	s.Must(os.WriteFile(file, []byte(looser), 0o600))
	owner := s.visit(b, "owner", "/policy")
	b.Type("[name=policy]", file)
	b.Follow("main form button")
	b.Type("[name=reference]", "CC-2027-014")
	owner.sign(evidence.Adopt)
	if b.Await("Waiting for a second person"); b.Has("[value=approve]") || !s.Ask("close", `{}`).Now().Waiting() {
		t.Error("one person can change the policy")
	}

	reviewer := s.visit(b, "reviewer", "/")
	b.Follow("#proposed a")
	reviewer.sign(evidence.Approve)
	for _, text := range []string{"In force: 4 rules", "Process owner (owner) signed", "CC-2027-014", "QA reviewer (reviewer) signed"} {
		b.Await(text)
	}
	if s.Ask("close", `{}`).Now().Decision == nil {
		t.Error("the new rule does not answer")
	}
}
