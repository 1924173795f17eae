//go:build long

package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

var smallPhone = browsertest.Screen{Width: 360, Height: 720, Scheme: "light"}

// effort works a browser, and counts what that costs a person. A field takes a tap before it takes text.
type effort struct {
	*browsertest.Browser
	taps, characters int
}

func (e *effort) tap(selector string) {
	e.taps++
	e.Click(selector)
}

func (e *effort) follow(selector string) {
	e.taps++
	e.Follow(selector)
}

func (e *effort) write(selector, text string) {
	e.tap(selector)
	e.characters += len(text)
	e.Type(selector, text)
}

// offFirstScreen lists what a reviewer would have to scroll to, of all that a call must open with.
const offFirstScreen = `["h1", ".brief dd", ".brief .deadline", ".values tbody tr:nth-child(2)"].filter(part => {
	const box = document.querySelector(part).getBoundingClientRect();
	return scrollY > 0 || box.top < 0 || box.bottom > innerHeight;
})`

const formHeight = `document.querySelector("form.signing").offsetHeight`

func TestAReviewerWorksFortyCallsOnAPhone(t *testing.T) {
	const sessions, each = 10, 4
	const calls = sessions * each
	for _, method := range []evidence.Method{evidence.Passkey, evidence.Password} {
		t.Run(string(method), func(t *testing.T) {
			b, f := browsertest.Start(t), newFederation(t)
			f.Start(worded, false)
			f.Person("qa", "QA reviewer", "qa")
			var waiting []gatetest.Call
			for range sessions {
				session := f.Session(`"metadata": {"started_by": "line-lead"}`)
				f.say(session, "user", "Close the deviations whose investigations are complete.")
				for range each {
					waiting = append(waiting, f.Attempt(session, "close", closure(len(waiting)+1), gatetest.Asks))
				}
			}
			b.Open(f.url + "/account")
			typeCredentials(b, "main", "qa")
			b.Follow(`[action="/signin"] button`)
			if method == evidence.Passkey {
				plugIn(b)
				b.Click("#add-passkey summary")
				typeCredentials(b, "#add-passkey", "qa")
				b.Follow("#add-passkey button")
				addPasskey(b)
			}
			f.Pulse(health.Pulse{})
			b.Open(f.url + "/?show=signable")
			b.Emulate(smallPhone)

			e := &effort{Browser: b}
			e.follow(".lead a")
			for i := range calls {
				got := browsertest.Eval[string](b, `document.querySelector("h1").textContent`)
				off := browsertest.Eval[[]string](b, offFirstScreen)
				if got != fmt.Sprintf("Close deviation DEV-%04d", i+1) || len(off) > 0 {
					t.Fatalf("call %d opens with %q, and its first screen lacks %q", i+1, got, off)
				}
				decision := decisionOn(i)
				e.tap("[value=" + decision + "]")
				e.tap("[name=reason_" + decision + "]")
				if height := browsertest.Eval[int64](b, formHeight); i > 0 && height > smallPhone.Height {
					t.Fatalf("the form of call %d is %d px tall, which is more than a screen", i+1, height)
				}
				if i == 1 {
					b.Screenshot("round-" + string(method))
				}
				e.sign(method)
			}
			b.Await("Nothing waits for your signature")

			t.Logf("%d calls took %d taps and %d characters", calls, e.taps, e.characters)
			wantTaps, wantCharacters := 1+4*calls, 0
			if method == evidence.Password {
				wantTaps, wantCharacters = 2+4*calls, len("qa")+calls*len(gatetest.Password)
			}
			if e.taps != wantTaps || e.characters != wantCharacters {
				t.Errorf("want %d taps and %d characters", wantTaps, wantCharacters)
			}
			for i, c := range waiting {
				signed := c.Now().Signatures
				inSitting := method == evidence.Password && i > 0
				decided := len(signed) == 1 && signed[0].Decision == decisionOn(i)
				if !decided || signed[0].Method != method || (signed[0].Sitting != 0) != inSitting {
					t.Errorf("call %d has the signatures %+v", i+1, signed)
				}
			}
		})
	}
}

func decisionOn(call int) string {
	if call%8 == 7 {
		return wire.Deny
	}
	return wire.Allow
}

func (e *effort) sign(method evidence.Method) {
	if method == evidence.Passkey {
		e.follow("[data-passkey]")
		e.taps++ // the device's own prompt, which the test's authenticator answers by itself
		return
	}
	if e.Has("[name=user]") {
		e.write("[name=user]", "qa")
	}
	e.write("[name=password]", gatetest.Password)
	e.follow("form.signing [type=submit]")
}

// roundSite has calls under headlines, for the test of every page.
func roundSite(t *testing.T) (*site, map[string]string) {
	s := wordedSite(t, storetest.SQLite(t))
	s.Person("reviewer", "Site lead", "qa", "process-owner")
	session := s.Session(`"metadata": {"started_by": "line-lead"}`)
	earlier := s.Attempt(session, "close", closure(142), gatetest.Asks)
	behind := s.Attempt(session, "close", closure(143), gatetest.Asks).Sign("qa", wire.Allow, "The investigation is complete.")
	odd := s.Ask("update", `{"id": "DEV-7 and nothing else.\n\u202e`+strings.Repeat("W", 90)+`"}`)
	s.Ask("close", `{}`)
	return s, map[string]string{
		"worded-queue": "/", "worded": path(earlier), "behind": path(behind), "odd-headline": path(odd),
		"worded-session": "/sessions/" + session,
	}
}
