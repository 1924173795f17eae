package qualify

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

var signingCases = []Case{
	{ID: "reserved-tier", script: reservedTier, Title: "A reserved action is always denied",
		Risk: "An agent releases a batch."},
	{ID: "quorum", script: quorum, Title: "A quorum needs distinct people, and not the requester",
		Risk: "One person, or the one who asked, approves a critical change."},
	{ID: "signature-binding", script: signatureBinding, Title: "A signature holds for one call and one statement",
		Risk: "A signature is moved to something that its signer never saw."},
	{ID: "sitting", script: sitting, Title: "A password alone signs only after a full signature, at the same desk",
		Risk: "Someone signs with one component, at a desk that its owner has left."},
	{ID: "manifestation", script: manifestation, Title: "A signature shows its signer, meaning and time",
		Risk: "A reader cannot tell who signed, for what, or when."},
	{ID: "outsider", script: outsider, Title: "An answer from outside Holdpoint is exposed",
		Risk: "Someone with an API key approves a call, and it passes for a reviewer's."},
}

func reservedTier(b *bench) {
	var id string
	b.step("A second rule allows every tool of the quality system. The agent releases a batch.",
		deniedByRule+" The agent is told: A person releases batches.", func() string {
			b.startServer(b.rules + `  - {name: anything, tier: read, tools: ["mcp:qms/*"], then: allow, why: Too wide.}` + "\n")
			id = b.attempt(release)
			return b.outcome(id) + b.denyMessages(id)
		})
	b.step("QA approves it.",
		"Refused: “This call has already been decided, by rule: deny.” "+deniedByRule, func() string {
			return b.approve(qa, id) + b.outcome(id)
		})
}

func quorum(b *bench) {
	var id string
	b.step("The agent closes a deviation, which needs QA and the process owner. The requester, who is QA, approves.",
		"Refused: “You started this session, so someone else must approve its calls.” "+waits, func() string {
			id = b.attempt(closure)
			return b.approve(requester, id) + b.outcome(id)
		})
	b.step("A reviewer who holds both roles approves as QA.", signed+waits, func() string {
		b.signIn(qa)
		check(b.people.Grant(qa, service.RoleGrant{Role: "process-owner"}))
		draft := b.decisionDraft(id, evidence.Allow)
		draft.Role = "qa"
		return b.sign(qa, draft) + b.outcome(id)
	})
	b.step("The same reviewer approves in the other role.",
		"Refused: “You have already signed, and the call needs another person. You can still deny it.” "+waits,
		func() string {
			return b.approve(qa, id) + b.outcome(id)
		})
	b.step("The process owner approves.",
		signed+ranByPeople+" Signers: QA reviewer as qa, Process owner as process-owner.", func() string {
			return b.approve(owner, id) + b.outcome(id) + " Signers: " + signers(b.call(id).Signatures) + "."
		})
}

func signatureBinding(b *bench) {
	var id, statement string
	const changed = "Refused: “It has changed since you opened it. Read it once more, then sign.” "
	b.step("QA prepares the approval of a comment. It is signed with the id of another session's comment in its place.",
		changed+waits, func() string {
			id = b.attempt(comment)
			statement = b.prepareApproval(qa, id)
			own := b.session
			defer func() { b.session = own }()
			b.newSession("")
			other := b.attempt(comment)
			moved := strings.NewReplacer(id, other, own.ID, b.session.ID).Replace(statement)
			return b.signStatement(qa, moved) + b.outcome(other)
		})
	b.step("It is signed with the digest of another input.", changed+waits, func() string {
		altered := strings.Replace(statement, b.call(id).InputDigest, wire.Digest([]byte("{}")), 1)
		return b.signStatement(qa, altered) + b.outcome(id)
	})
	b.step("It is signed under another printed name.",
		"Refused: “Something changed while you were signing. Read the page once more, then sign.” "+waits,
		func() string {
			altered := strings.Replace(statement, "QA reviewer", "Head of quality", 1)
			return b.signStatement(qa, altered) + b.outcome(id)
		})
	b.step("A second reviewer signs it with their own password.", "Refused with HTTP 403. "+waits, func() string {
		return b.signStatement(secondQA, statement) + b.outcome(id)
	})
	const namesAll = " It names this session: yes; this call: yes; its tool: yes; " +
		"the digest of the input that ran: yes; the policy: yes."
	b.step("QA signs it unchanged.", signed+ranByPeople+namesAll, func() string {
		observed := b.signStatement(qa, statement) + b.outcome(id)
		s, t := b.call(id).Signatures[0].Subject, b.sim.Truth(id)
		return observed + fmt.Sprintf(" It names this session: %s; this call: %s; its tool: %s; "+
			"the digest of the input that ran: %s; the policy: %s.",
			yesNo(s.Session == t.Session), yesNo(s.Call == t.ID), yesNo(s.Tool == t.Tool),
			yesNo(s.InputDigest == wire.Digest([]byte(t.Input))), yesNo(s.Policy == parsePolicy(b.rules).Version()))
	})
}

var (
	signatureBlock = regexp.MustCompile(`(?s)<div class="signature">.*?</div>`)
	tag            = regexp.MustCompile(`<[^>]*>`)
)

func manifestation(b *bench) {
	var id string
	// shown says which parts of the call's signature are in a text.
	shown := func(text, meaning string) string {
		at := b.call(id).Signatures[0].Time.UTC().Format("2006-01-02 15:04:05 MST")
		has := func(part string) string { return yesNo(strings.Contains(text, part)) }
		return fmt.Sprintf("Name and user: %s. Role: %s. Meaning: %s. Date, time and zone: %s.",
			has("Process owner (owner)"), has("process-owner"), has(meaning), has(at))
	}
	onPage := func(meaning string) string {
		_, html := b.page(auditor, "/calls/"+b.session.ID+"/"+id)
		return shown(tag.ReplaceAllString(signatureBlock.FindString(html), ""), meaning)
	}
	const whole = "Name and user: yes. Role: yes. Meaning: yes. Date, time and zone: yes."
	b.step("The process owner approves a closure. An auditor opens the call's page.",
		signed+"Timed by the server's clock: yes. "+whole, func() string {
			id = b.attempt(closure)
			b.passTime(10 * time.Minute) // so that it is no other clock's time
			before := b.store.Now()
			said := b.approve(owner, id)
			at := b.call(id).Signatures[0].Time
			timely := !at.Before(before) && !at.After(b.store.Now())
			return said + "Timed by the server's clock: " + yesNo(timely) + ". " + onPage("Approval of this call")
		})
	b.step("The auditor takes it from the API, and prints it as the terminal does.", whole, func() string {
		d := get[struct {
			Signatures []evidence.Signature `json:"signatures"`
		}](b, "calls", b.session.ID, id)
		return shown(d.Signatures[0].String(), "Approval of this call")
	})
	b.step("The process owner denies another closure, and is then renamed. The auditor opens that page.",
		signed+whole, func() string {
			b.newSession("")
			id = b.attempt(closure)
			said := b.deny(owner, id)
			check(b.people.Rename(owner, "Site director", ""))
			return said + onPage("Denial of this call")
		})
}

func outsider(b *bench) {
	var id string
	b.step("A comment waits for QA. Another client allows it straight at the platform.",
		"Simulator: ran once, answered allow. Log: outside_allowed. Open exceptions: outside_confirmation.",
		func() string {
			id = b.attempt(comment)
			check(b.session.Confirm(id, true))
			return b.outcome(id) + b.exceptions()
		})
	b.step("QA approves it afterwards.",
		"Refused: “Someone outside Holdpoint has already answered this call.”", func() string {
			return b.approve(qa, id)
		})
	b.step("The exception is given to QA with a due date.", "Owner: qa. Due: 2099-01-31.", func() string {
		assignment := map[string]string{"user": qa, "due": "2099-01-31T00:00:00Z"}
		check(b.as(qa).Do(b.ctx, http.MethodPut, "/exceptions/"+b.openExceptions()[0].ID+"/owner", assignment, nil))
		x := b.openExceptions()[0]
		return fmt.Sprintf("Owner: %s. Due: %s.", x.Owner, x.Due.UTC().Format(time.DateOnly))
	})
	b.step("QA signs it as corrected, under INC-9.",
		signed+"Disposition: correct, INC-9, by QA reviewer as qa. Open exceptions: none.", func() string {
			exception := b.openExceptions()[0].ID
			draft := api.Draft{
				Act: evidence.ActDispose, Decision: evidence.Correct, Reason: "The key was replaced.", Reference: "INC-9",
			}
			said := b.signAct(qa, draft, url.Values{"exception_id": {exception}})
			all := get[call.Exception](b, "exceptions", exception).Dispositions
			said += fmt.Sprintf("Disposition: %s, %s, by %s.", all[0].Decision, all[0].Reference, signers(all))
			return said + b.exceptions()
		})
}
