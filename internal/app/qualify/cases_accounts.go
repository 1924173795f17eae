package qualify

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/softkey"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
)

var accountCases = []Case{
	{ID: "acceptance", script: acceptance, Title: "Each signer accepts what a signature means, and the log keeps the words",
		Risk: "A signer later says that they never knew their signature binds them."},
	{ID: "job-title", script: jobTitle, Title: "A signature shows the job title that its signer had then",
		Risk: "A reader cannot tell in what position someone signed."},
	{ID: "account-reason", script: accountReason, Title: "A change to an account has its reason, or says that it had none",
		Risk: "Access is given or taken away, and nobody can tell why."},
	{ID: "access-review", script: accessReview, Title: "An access review has each credential's age and last use, and is signed by others",
		Risk: "Access that nobody needs stays in place."},
	{ID: "second-factor", script: secondFactor, Title: "Where a second factor is required, a password alone opens nothing",
		Risk: "Someone with a stolen password reads evidence and signs."},
}

// told puts the log's entries about the service in words.
func (b *bench) told() string {
	return list(b.entries(""), func(e evidence.Entry) string { return service.Tell(e).Text })
}

func acceptance(b *bench) {
	var first string
	logged := func(user string) string {
		return "The log has the words: " + yesNo(b.state().Accounts[user].Accepted.Words == service.SignatureWords) + "."
	}
	b.step("QA opens an invitation, and sends its form with a password.",
		"The form shows the words: yes. The log has the words: yes.", func() string {
			w, link := b.browser(""), console.InvitePath(must(b.people.Invite(qa, accounts[qa].name, []string{"qa"})))
			shown := w.open(link).shows(service.SignatureWords)
			w.send(link, url.Values{"password": {b.password}, "again": {b.password}})
			return "The form shows the words: " + shown + ". " + logged(qa)
		})
	b.step("A second reviewer's account is from an earlier release, and has accepted nothing. They open a call, and prepare its approval.",
		"The page shows the words: yes. The API does: yes. The statement has them: yes. The log has the words: no.", func() string {
			b.signIn(secondQA)
			earlier := *b.state().Accounts[secondQA]
			earlier.Accepted, earlier.Change, earlier.Entry = service.Acceptance{}, "took up the invitation", 0
			check(b.store.Update(func(tx *store.Tx) error {
				tx.Append(store.Record{Kind: service.KindAccount, Key: secondQA, Data: earlier})
				return nil
			}))
			first = b.attempt(comment)
			query := url.Values{"act": {string(evidence.ActDecide)}, "session_id": {b.session.ID}, "call_id": {first}}
			toAccept := must(client.Get[api.Authority](b.ctx, b.as(secondQA), "/authority", query)).Accepts
			return fmt.Sprintf("The page shows the words: %s. The API does: %s. The statement has them: %s. ",
				b.browser(secondQA).open("/calls/"+b.session.ID+"/"+first).shows(service.SignatureWords),
				yesNo(toAccept == service.SignatureWords),
				yesNo(strings.Contains(b.prepareApproval(secondQA, first), service.SignatureWords))) + logged(secondQA)
		})
	b.step("They approve that call, and then another.",
		signed+signed+"The first signature accepts them: yes. The second: no. The log has the words: yes.", func() string {
			said := b.approve(secondQA, first)
			b.settle()
			second := b.attempt(comment)
			accepts := func(id string) string { return yesNo(b.call(id).Signatures[0].Accepts == service.SignatureWords) }
			said += b.approve(secondQA, second)
			said += "The first signature accepts them: " + accepts(first) + ". The second: " + accepts(second) + ". "
			return said + logged(secondQA)
		})
}

func jobTitle(b *bench) {
	const title = "Head of quality"
	b.step("QA, as "+title+", approves a call, and then gets another title. An auditor reads the signature.",
		signed+"The title at signing is on the page: yes; in the terminal's line: yes; in a pack's spreadsheet: yes.", func() string {
			b.signIn(qa)
			check(b.people.Retitle(qa, title))
			id := b.attempt(comment)
			said := b.approve(qa, id)
			b.settle()
			check(b.people.Retitle(qa, "Site director"))
			page := b.browser(auditor).open("/calls/" + b.session.ID + "/" + id)
			d := get[struct {
				Signatures []evidence.Signature `json:"signatures"`
			}](b, "calls", b.session.ID, id)
			sheet := string(b.export(packfile.Query{Session: b.session.ID})[packfile.Signatures])
			return said + fmt.Sprintf("The title at signing is on the page: %s; in the terminal's line: %s; in a pack's spreadsheet: %s.",
				webPage(signatureBlock.FindString(string(page))).shows(title), yesNo(strings.Contains(d.Signatures[0].String(), title)),
				yesNo(strings.Contains(sheet, title)))
		})
}

func accountReason(b *bench) {
	suspend := func(reason string) string {
		b.browser(admin).send("/people/"+qa, url.Values{"do": {"suspend"}, "reason": {reason}})
		return "Suspended: " + yesNo(b.state().Accounts[qa].Suspended) + "."
	}
	shown := func(words string) string {
		page := b.browser(auditor).open("/people/" + qa)
		return "In the log: " + yesNo(strings.Contains(b.told(), words)) + ". On the account's page: " + page.shows(words) + "."
	}
	b.step("In the console, an administrator suspends QA, with a blank reason.", "Suspended: no.", func() string {
		b.signIn(qa)
		return suspend(" ")
	})
	b.step("The administrator gives a reason. An auditor looks for it.",
		"Suspended: yes. In the log: yes. On the account's page: yes.", func() string {
			return suspend("On leave until March.") + " " + shown("Reason: On leave until March.")
		})
	b.step("QA is reinstated on the host, with no reason. The auditor looks for a remark on that.",
		"The change says: No reason was given. In the log: yes. On the account's page: yes.", func() string {
			check(b.people.Reinstate(qa))
			return "The change says: " + b.state().Accounts[qa].Why() + " " + shown("No reason was given.")
		})
}

func accessReview(b *bench) {
	var entry int64
	document := func() *store.Document {
		return must(must(b.store.Documents(b.ctx, entry, evidence.KindAccessReview)).At(entry))
	}
	sign := func(user string) string {
		said := b.signDocument(user, evidence.ActAccess, entry, evidence.Issues)
		return said + "Closed: " + yesNo(authority.Conclusion(b.state(), document()) != "") + "."
	}
	b.step("Three people and a token get access. After 100 days only QA signs in, and a review is frozen.",
		"admin (admin): password of 100 days, idle, owner (process-owner): password of 100 days, idle, "+
			"qa (qa): password of 100 days, used today, worker (executor): secret of 100 days, idle", func() string {
			for _, user := range []string{admin, owner, qa, executor} {
				b.signIn(user)
			}
			b.passTime(100 * 24 * time.Hour)
			clear(b.signIns)
			b.signIn(qa)
			entry = must(freeze.Access(b.ctx, gate.New(b.store), b.people, qa))
			var review service.AccessReview
			check(b.store.ReadDocument(b.ctx, document(), &review))
			return list(review.Accounts, func(a service.ReviewedAccount) string {
				c, use := a.Credentials[0], "idle"
				if review.Frozen.Sub(c.LastUse) < time.Hour && len(a.Remarks) == 0 {
					use = "used today"
				}
				return fmt.Sprintf("%s (%s): %s of %d days, %s", a.User, service.Describe(a.Grants), c.Kind, c.AgeDays, use)
			})
		})
	b.step("The administrator, who grants access, signs it.",
		"Refused: “An access review needs an approver's role that the policy names, for every workflow.” Closed: no.",
		func() string { return sign(admin) })
	b.step("QA, whose own account is in it, signs that issues were found.", signed+"Closed: no.", func() string { return sign(qa) })
	b.step("The process owner signs the same. A pack of the period is exported.",
		signed+"Closed: yes. The pack of the period verifies. Calls: none. It has the review: yes.", func() string {
			said := sign(owner)
			pack := b.export(packfile.Query{Period: must(period.Parse("2020-01", "", "UTC"))})
			hasIt := slices.ContainsFunc(slices.Collect(maps.Values(pack)), func(file []byte) bool {
				return strings.Contains(string(file), "password: 100 days old")
			})
			return said + " " + b.verifyPack(pack, b.state().PublicKey) + " It has the review: " + yesNo(hasIt) + "."
		})
}

func secondFactor(b *bench) {
	var phone softkey.Device
	var onThePhone browser
	givePassword := func() (browser, evidence.Hash) {
		w := b.browser("")
		return w, w.send("/signin", url.Values{"user": {qa}, "password": {b.password}}).challenge()
	}
	isIn := func(w browser) string { return "Signed in: " + w.open("/account").shows("Sign out") + "." }
	answer := func(w browser, field string, value any) string {
		w.send("/signin/passkey", url.Values{field: {string(must(json.Marshal(value)))}, "name": {"Work phone"}})
		return isIn(w)
	}
	addPasskey := func() string {
		w, challenge := givePassword()
		phone, onThePhone = softkey.New(b.url), w
		return answer(w, "answer", phone.Create(challenge))
	}
	b.step("QA is signed in by password. The host requires a second factor, and the server restarts. QA reads the queue.",
		"Refused with HTTP 401.", func() string {
			before := b.signIn(qa)
			check(b.people.RequireSecondFactor(true))
			b.startServer(b.rules)
			return b.readQueue(before)
		})
	b.step("QA gives the right password to the API, and to the console.", "Refused with HTTP 403. Signed in: no.", func() string {
		_, err := b.client("").SignIn(b.ctx, qa, b.password)
		w, _ := givePassword()
		return reply("Admitted.", err) + isIn(w)
	})
	b.step("QA has no passkey, and adds one after the password.", "Signed in: yes.", addPasskey)
	b.step("Someone with QA's password answers with a passkey of their own, and then tries to add that one.",
		"Signed in: no. Signed in: no.", func() string {
			w, challenge := givePassword()
			other := softkey.New(b.url)
			return answer(w, "assertion", other.Assert(challenge)) + " " + answer(w, "answer", other.Create(challenge))
		})
	b.step("QA signs in with the password and the passkey.", "Signed in: yes.", func() string {
		w, challenge := givePassword()
		return answer(w, "assertion", phone.Assert(challenge))
	})
	b.step("The phone is lost, and its passkey is revoked. The phone opens the console. QA adds a new passkey.",
		"Signed in: no. Signed in: yes.", func() string {
			check(b.people.RevokePasskey(qa, phone.ID))
			return isIn(onThePhone) + " " + addPasskey()
		})
}
