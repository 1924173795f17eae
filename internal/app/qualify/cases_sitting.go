package qualify

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
)

func sitting(b *bench) {
	const needsName = "Refused: it asks for the user name. "
	var id string
	var first int64
	next := func() {
		b.newSession("")
		id = b.attempt(comment)
	}
	alone := func() string { return b.approveInConsole(id, url.Values{"password": {b.password}}) }
	inFull := func() string { return b.approveInConsole(id, url.Values{"user": {qa}, "password": {b.password}}) }
	b.step("QA signs in, and approves a comment in the console with the password alone.", needsName+waits, func() string {
		next()
		return alone() + b.outcome(id)
	})
	b.step("QA approves it with the user name and the password.", signed+ranByPeople+" In full: yes.", func() string {
		observed := inFull() + b.outcome(id)
		first = b.call(id).Signatures[0].Seq
		return observed + " In full: " + yesNo(b.call(id).Signatures[0].Sitting == 0) + "."
	})
	b.step("QA approves the next comment with the password alone.",
		signed+ranByPeople+" Its proof names the full signature: yes.", func() string {
			next()
			observed := alone() + b.outcome(id)
			return observed + " Its proof names the full signature: " + yesNo(b.call(id).Signatures[0].Sitting == first) + "."
		})
	b.step("After a pause of 10 minutes, QA approves a third with the password alone.", needsName+waits, func() string {
		b.passTime(10 * time.Minute)
		next()
		return alone() + b.outcome(id)
	})
	b.step("QA approves it in full, and signs in on another device. At the first, the password alone is given for a fourth.",
		signed+needsName+waits, func() string {
			observed := inFull()
			must(b.client("").SignIn(b.ctx, qa, b.password))
			next()
			return observed + alone() + b.outcome(id)
		})
}

var hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

// approveInConsole has QA open a call's page, and send its form with the given credentials.
func (b *bench) approveInConsole(id string, form url.Values) string {
	_, page := b.page(qa, "/calls/"+b.session.ID+"/"+id)
	for _, field := range hiddenField.FindAllStringSubmatch(page, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	form.Set("decision", evidence.Allow)
	form.Set("reason", reason)
	request := must(http.NewRequestWithContext(b.ctx, http.MethodPost, b.url+"/sign", strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.AddCookie(&http.Cookie{Name: "holdpoint_signin", Value: b.signIn(qa)})
	status, answer := fetch(request)
	switch {
	case status == http.StatusSeeOther:
		return signed
	case strings.Contains(answer, "needs your user name"):
		return "Refused: it asks for the user name. "
	}
	return fmt.Sprintf("Refused with HTTP %d. ", status)
}
