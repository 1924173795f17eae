//go:build long

package qualify

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// A mutation breaks one control in the product's own source, and names the step that must notice.
type mutation struct {
	breaks   string // what is wrong with the product then
	caseID   string
	step     int    // from 1
	observed string // part of what that step must observe, so that a mere timeout does not count

	// anchor occurs once in file, and holds the expression to change between « and ». In broken,
	// which takes that expression's place, $ stands for it.
	file, anchor, broken string
}

var mutations = []mutation{
	{
		"MCP tools are taken to run unasked", "permissions", 1, "add_comment runs unasked", "internal/rules/agentconfig/permission.go",
		"usual = «AlwaysAsk»", "AlwaysAllow",
	},
	{
		"inspection passes over enabled tools", "open-route", 1, "Findings: none", "internal/view/inspect/findings.go",
		"if «r.Enabled» {", "false",
	},
	{
		"a call that ran unasked raises nothing", "open-route", 2, "exceptions: none", "internal/control/gate/bypass.go",
		"if «b != nil» {", "false",
	},
	{"rules still allow after a drift", "drift", 2, "ran once", "internal/control/gate/judge.go", "if «l.Drifting()» {", "false"},
	{
		"the host's file bypasses change control", "change-control", 1, "ran once", "internal/control/gate/change.go",
		"if changed && «!state.Controlled» {", "true",
	},
	{"the adopter may approve", "change-control", 4, "ran once", "internal/view/authority/policy.go", "«p.is(adopted.User)»", "false"},
	{"the API admits every role", "access", 3, "Admitted", "internal/app/api/access.go", "«!a.Has(service.Executor, now)»", "true"},
	{
		"a grant never ends", "authority", 1, "ran once", "internal/ledger/service/account.go",
		"«g.Until.IsZero() || now.Before(g.Until)»", "true",
	},
	{
		"a reset account needs no confirmation", "authority", 3, "ran once", "internal/ledger/service/account.go",
		`«a.InvitedBy != "" && a.Confirmed == nil»`, "false",
	},
	{
		"a limited grant reads everything", "limited-grant", 1, "Admitted", "internal/store/reach.go",
		"if «l.Everything» {", "true",
	},
	{"a lock has no effect", "lockout", 2, "ran once", "internal/control/identity/lock.go", "if «k.locked()» {", "false"},

	{
		"the platform's allow is credited to a person", "automatic-allow", 1, "human_allowed", "internal/ledger/call/class.go",
		"return «AutoAllowed»", "HumanAllowed",
	},
	{
		"a rule's allow is sent twice", "automatic-allow", 3, "answered allow, allow", "internal/source/platform/client.go",
		"for _, a := range «answers» {", "append($, $...)",
	},
	{"a review rule allows", "always-ask", 1, "ran once", "internal/rules/policy/judge.go", "v.Then = «hits[0].Then»", "verdict.Allow"},
	{
		"a sitting outlasts any pause", "sitting", 4, "Signed.", "internal/control/identity/sitting.go",
		"«now.Sub(c.Sitting.Last).Abs() >= d.Pause»", "false",
	},
	{"any password signs", "always-ask", 3, "ran once", "internal/control/identity/password.go", "«!tried.matches(k.Password)»", "false"},
	{
		"a call that no rule covers is allowed", "indeterminate", 1, "ran once", "internal/rules/policy/judge.go",
		"Verdict{Then: «verdict.Review», Doubts: c.doubts", "verdict.Allow",
	},
	{
		"a denial is sent as an allow", "indeterminate", 3, "ran once", "internal/control/gate/decide.go",
		"case «s.Decision == evidence.Deny»:", "false",
	},
	{
		"a server denial raises nothing", "high-risk", 1, "exceptions: none", "internal/ledger/call/findings.go",
		"case «c.Class == ServerDenied»:", "false",
	},
	{
		"a server denial is taken for an ask", "high-risk", 1, "Log: closed_unanswered", "internal/ledger/call/call.go",
		"r.Permission != wire.Allow && «r.Permission != wire.Deny»", "true",
	},
	{
		"an absent tool counts as a server denial", "absent-tool", 1, "server_denied", "internal/ledger/call/class.go",
		"case «c.Evaluated»:", "true",
	},
	{
		"answers leave out of turn", "several-blockers", 4, "open (runs 0, answers 1)", "internal/control/gate/send.go",
		"!c.InOutbox() || «before.undecided» {", "false",
	},
	{"a closed call can be signed", "several-blockers", 6, "Signed.", "internal/view/authority/call.go", "case «!c.Open()»:", "false"},
	{
		"rules allow in spite of unknown values", "unknown-value", 1, "ran once", "internal/ledger/call/call.go",
		"«slices.Clone(c.Unknown)»", "[]string(nil)",
	},
	{
		"a webhook needs no signature", "disconnect", 4, "HTTP 204", "internal/source/platform/client.go",
		"Unwrap(body, header); «err != nil» {", "false",
	},
	{
		"an answer whose reply was lost counts as an outsider's", "disconnect", 2, "outside_allowed",
		"internal/ledger/call/attribute.go", "f.Ours = «f.Inferred»", "false",
	},
	{
		"a repeated event is logged again", "disconnect", 3, "Events in it twice", "internal/control/gate/event.go",
		"case «agree && samePlace» &&", "$ && r.Source != call.Stream",
	},
	{
		"a call is granted before its decision", "custom-tool", 1, "Claim: granted", "internal/control/gate/execute.go",
		`«notYet»("The call waits for "`, "func(string) *Execution { return &Execution{Answer: Granted} }",
	},
	{
		"a call is granted again", "custom-tool", 3, "Claim: granted", "internal/control/gate/execute.go", "Execution{Answer: «Taken»,",
		"Granted",
	},
	{
		"decisions do not name their policy", "policy-change", 2, "Under policy 1", "internal/control/gate/decide.go",
		"d.Policy = «o.policy.Version()»", `"latest"`,
	},
	{
		"a looser policy allows a waiting call", "policy-change", 4, "ran once", "internal/control/gate/judge.go",
		"case «v.Then == verdict.Allow» && previous != nil", "false",
	},

	{
		"the loosest rule wins", "reserved-tier", 1, "ran once", "internal/rules/policy/judge.go",
		"«slices.Index(strictness, b.Then) - slices.Index(strictness, a.Then)»", "-($)",
	},
	{
		"the requester may approve", "quorum", 1, "Signed.", "internal/view/authority/call.go",
		"case «p.State.HasStarted(p.Account, s)»:", "false",
	},
	{"one approval is enough", "quorum", 2, "ran once", "internal/control/gate/decide.go", "case «len(c.Needed()) == 0»:", "true"},
	{"one person may sign twice", "quorum", 3, "ran once", "internal/view/authority/call.go", "bool { return «p.is(s.User)» }", "false"},
	{
		"a statement is not compared with its subject", "signature-binding", 3, "ran once", "internal/control/gate/sign.go",
		"«current != signed»", "false",
	},
	{
		"a printed signature lacks its meaning", "manifestation", 2, "Meaning: no", "evidence/statement.go",
		"role, «s.Meaning», when", `""`,
	},
	{
		"an outsider's answer leaves nothing open", "outsider", 1, "exceptions: none", "internal/ledger/call/exception.go",
		"«len(x.Dispositions) == 0 || x.Dispositions[len(x.Dispositions)-1].Seq < x.Latest.Seq»", "($) && x.Cause != CauseOutside",
	},

	{
		"a subagent's call loses its thread", "subagent", 2, "thread: no", "internal/ledger/call/observe.go",
		"seen.Thread = «cmp.Or(r.Thread, e.Thread)»", `""`,
	},
	{
		"the input is not given back", "session-deleted", 2, "Input: .", "internal/view/dossier/dossier.go", "raw(«attempted.Input»)",
		"[]byte(nil)",
	},
	{"an expiry allows", "expiry", 3, "ran once", "internal/control/gate/timer.go", "Result: «wire.Deny», By: call.BySystem", "wire.Allow"},
	{
		"a stop does not reach waiting calls", "emergency-stop", 1, "pending", "internal/control/gate/stop.go",
		"if «len(o.Service().Stops) == 0» ||", "true",
	},
	{
		"downtime is not recorded", "restart", 2, "minutes: no", "internal/control/gate/term.go", "start.DownSince = «last.Time»",
		"start.DownSince",
	},
	{
		"an answer leaves though its commit failed", "store-failure", 1, "ran once", "internal/control/gate/stream.go",
		"o.dispatch(l, nil, &step)\n\t\t}\n\t\treturn nil\n\t})\n\tif «err != nil» {", "$ && len(step.Sends) == 0",
	},

	{
		"a start without a policy ends the one in force", "policy-kept", 1, "Refused", "internal/control/gate/change.go",
		"(«!p.IsNone()» ||", "true",
	},
	{"a bypass stops nothing", "bypass-stop", 1, "Stops: none", "internal/control/gate/bypass.go", "if «b.Stopped» {", "false"},
	{
		"an outsider's allow is no bypass", "bypass-stop", 5, "Stops: none", "internal/ledger/call/bypass.go",
		"confirmed := first != nil && «first.Ours»", "true",
	},
	{
		"interrupts wait behind answers", "stop-at-limit", 2, "an answer: no", "internal/control/gate/instruct.go",
		"rank.Class = «pace.Halt»", "pace.Answer",
	},
	{
		"the proxy takes a confirmation for a message", "proxy-answer", 1, "ran once", "internal/source/proxy/events.go",
		"case «slices.Contains(messageTypes, kind)»:", "$ || kind == wire.Confirmation",
	},
	{
		"the proxy leaves tools on their defaults", "proxy-tools", 1, "ran once", "internal/view/inspect/close.go",
		"case «r.Unasked()» && !r.allowed():", "false",
	},
	{
		"the proxy leaves a reserved tool enabled", "proxy-tools", 3, "rule_denied", "internal/view/inspect/close.go",
		"case r.Enabled && «reserves(rule)»:", "false",
	},
	{
		"metadata outranks the requester", "proxy-requester", 1, "ran once", "internal/ledger/call/proxy.go",
		"= p.Application, p.Workflow, p.Requester\n\tif «p.Requester.Name != \"\"» {", "false",
	},
	{
		"the proxy forgets who sent a message", "proxy-requester", 3, "ran once", "internal/ledger/call/proxy.go",
		"l.addSenders(«f.Requester.Names()»)", "[]string(nil)",
	},
	{
		"a session around the proxy is not stopped", "proxy-required", 2, "runs: 1", "internal/control/gate/proxied.go",
		"if «d.Stopped» {", "false",
	},
	{
		"the system's audit id is dropped", "record-change", 7, "to “4”, audit id “”", "internal/view/dossier/record.go",
		"c.Effect.Version, «c.Effect.AuditID»", `""`,
	},
	{
		"the approvers do not reach the system", "record-change", 4, "approved by none", "internal/control/gate/execute.go",
		"«append([]evidence.Signature(nil), c.Signatures...)»", "[]evidence.Signature(nil)",
	},
	{
		"the record is not looked up at signing", "record-moved", 1, "Signed.", "internal/control/gate/lookup.go",
		"if «s.Act != evidence.ActDecide» ||", "true",
	},

	{
		"the grant names one signer", "gateway-change", 3, "as qa. It cites", "internal/control/gate/grant.go",
		"range «c.Signatures» {", "$[:min(len($), 1)]",
	},
	{
		"the new version is the tool's word", "gateway-change", 4, "4 (claimed)", "internal/control/gate/execute.go",
		"grant.LooksAfter = «c.NeedsLookup()»", "false",
	},
	{
		"a refused call is forwarded", "gateway-unapproved", 1, "Writes received: 1", "internal/source/gateway/call.go",
		"case «p.Answer != gate.Granted»:", "false",
	},
	{
		"an unasked call needs no person", "gateway-unapproved", 2, "Writes received: 1", "internal/control/gate/gateway.go",
		"Result: «wire.Deny», By: call.BySystem", "map[bool]string{true: $, false: wire.Allow}[c.Asked()]",
	},
	{
		"a request with no call is forwarded", "gateway-replay", 2, "Writes received: 2", "internal/source/gateway/call.go",
		"Answer: «gate.Refused», Cause: why", "gate.Granted",
	},
	{
		"a request is matched by its tool alone", "gateway-replay", 3, "Writes received: 2", "internal/ledger/call/gateway.go",
		"«rawjson.Rounded(arguments)»", "[]byte(nil)",
	},
	{
		"a copy that loses the race is forwarded", "gateway-once", 1, "Writes received: 20", "internal/source/gateway/claim.go",
		"gate.Execution{Answer: «gate.Absent»}", "gate.Granted",
	},
	{
		"a lost reply is retried", "gateway-once", 2, "Writes received: 3", "internal/source/gateway/forward.go",
		"«f.exchangeWithSystem»(body)", "func(b []byte) error { err := $(b); if !f.answered { err = $(b) }; return err }",
	},
	{
		"a lost reply raises nothing", "gateway-once", 2, "Evidence: granted", "internal/control/gate/report.go",
		"if «c.Unreported()» {", "false",
	},
	{
		"the record's values are not compared", "gateway-mismatch", 1, "exceptions: none", "internal/ledger/call/lookup_after.go",
		"«!holdsValue(now, proposed)»", "false",
	},
	{
		"the gateway admits every token", "gateway-credentials", 1, "HTTP 200", "internal/source/gateway/exchange.go",
		"if «!isConnector» {", "false",
	},
	{
		"the platform's token is passed on", "gateway-credentials", 2, "token: yes", "internal/source/gateway/relay.go",
		"«x.token.AddTo»(request.Header)", `func(h http.Header) { $(h); h["Via"] = x.in.Header["Authorization"] }`,
	},
	{
		"the system's credential is passed back", "gateway-credentials", 2, "(the credential)", "internal/control/system/mask.go",
		"«len(t.value) < minMasked»", "true",
	},

	{"an entry's body is not hashed", "altered-log", 2, "names a row", "evidence/entry.go", "p.Data, «p.Body»}", "[]byte(nil)"},
	{
		"a cut is not located", "altered-log", 5, "does not match its signed checkpoint", "evidence/verify.go",
		"case «got.Size < v.Want.Size»:", "false",
	},
	{"a held root is not compared", "held-checkpoint", 3, "matches the held checkpoint", "evidence/held.go", "«root != c.Root»", "false"},
	{
		"a file's digest is not compared", "inspection-pack", 4, "verifies", "evidence/pack/files.go",
		"«hex.EncodeToString(c.digest.Sum(nil)) != c.Digest»", "false",
	},
	{
		"server denials are left out of the total", "counts", 1, "Report: 9 calls", "internal/ledger/call/census.go",
		"counts.Total += «n»", "map[bool]int{true: n}[class != ServerDenied]",
	},
	{
		"a search ignores when a call was signed", "search", 2, "human_denied, human_allowed", "internal/store/query_search.go",
		"if «q.SignedIn.Bounded()» {\n\t\tinner", "false",
	},
	{"a report ignores its position", "counts", 2, "2 human_allowed", "internal/view/report/report.go", "read.At(ctx, «q.At»)", "0"},
	{"the sample ignores its seed", "trail-review", 2, "same calls: no", "internal/view/audit/sample.go", "[]byte(«s.Seed» +", `""`},
	{
		"people review their own acts", "trail-review", 3, "Closed: yes", "internal/ledger/service/document.go",
		"«account.SamePerson(s.Accounts[user])»", "false",
	},

	{
		"a backup's signature is not compared", "backup-restore", 4, "Restored.", "internal/control/backup/read.go",
		"«n.Text != signedText(records.digest)»", "false",
	},
	{
		"a restore understates its loss", "backup-restore", 5, "lost entries: no", "internal/control/backup/restore.go",
		"max(result.Lost, «c.Size-size», 1)", "0",
	},
	{
		"a rule allows a call from the lost time", "backup-restore", 7, "Log: rule_allowed", "internal/control/gate/judge.go",
		"case «o.mayBeForgotten(c)»:", "false",
	},
	{
		"a call from the lost time is not marked", "backup-restore", 7, "have run: no", "internal/control/gate/judge.go",
		"v.MayHaveRun = «c.RunsOnGrant()» &&", "false",
	},
	{
		"a call that may have run can be approved", "backup-restore", 8, "Signed.", "internal/view/authority/call.go",
		"case «c.Verdict.MayHaveRun» ||", "false",
	},
	{
		"a rotation disowns earlier checkpoints", "key-rotation", 2, "checkpoint is refused", "evidence/held.go",
		"held, signer, err := «c».open(h.Signed)", "&Custody{Keys: c.Keys[max(len(c.Keys)-1, 0):]}",
	},
	{
		"a retired key still signs", "key-rotation", 4, "matches the held checkpoint", "evidence/custody.go",
		"«checkpoint.Size > c.Keys[i+1].Entry»", "false",
	},
	{
		"a session is due before its date", "retention", 3, "Listed: first, second", "internal/ledger/service/retention.go",
		"now.AddDate(0, 0, «-p.Days»)", "0",
	},
	{"one person can erase", "retention", 5, "Signed.", "internal/view/authority/retention.go", "«p.is(d.By)»", "false"},
	{"a hold keeps nothing", "retention", 6, "Signed.", "internal/view/authority/erasure.go", "case «hold != nil»:", "false"},
	{
		"erased content is left in the files", "retention", 7, "first: yes", "internal/control/gate/sign.go",
		"«signed.Decision == evidence.Erase»", "false",
	},
	{
		"an erasure leaves index rows", "retention", 7, "Verification fails", "internal/store/erase.go", "for _, t := range «tables» {",
		"$[:0]",
	},
	{
		"erased events are copied back", "retention", 9, "first: yes", "internal/control/gate/event.go",
		"if «entry.Erased()» {\n\t\t\tif !l.PastErased()", "false",
	},
	{
		"a workflow writes with no statement of its criticality", "criticality", 1, "waits", "internal/control/gate/criticality.go",
		"if «!o.Service().HasCriticality(workflow)» {", "false",
	},
	{
		"an acceptance is not logged", "acceptance", 3, "The log has the words: no", "internal/control/gate/acceptance.go",
		`if «a.ToAccept() == ""» {`, "true",
	},
	{
		"a signature has no job title", "job-title", 1, "on the page: no", "internal/control/gate/sign.go",
		"«o.Service().Accounts[s.User].JobTitle»", `""`,
	},
	{
		"an administrator needs no reason", "account-reason", 1, "Suspended: yes", "internal/control/identity/identity.go",
		`case «s.reason == ""» &&`, "false",
	},
	{
		"a review passes over sign-ins", "access-review", 1, "qa (qa): password of 100 days, idle", "internal/control/identity/review.go",
		"if «a.Act == service.SignedIn» {", "false",
	},
	{
		"a password alone signs in", "second-factor", 1, "Admitted", "internal/control/identity/secondfactor.go",
		"«!state.SecondFactor»", "true",
	},
	{
		"a password adds a passkey beside the holder's", "second-factor", 4, "Signed in: yes", "internal/control/identity/secondfactor.go",
		"if «len(k.account().Passkeys) > 0» {", "false",
	},
}

// switchSource joins each package that is mutated. It exists only in the test's own build.
const switchSource = `package %s

import "os"

var mutationInForce = os.Getenv("HOLDPOINT_TEST_MUTATION")

func mutated[T any](id string, sound, broken T) T {
	if id == mutationInForce {
		return broken
	}
	return sound
}
`

// buildMutant builds holdpoint with every mutation in it, each of which waits for its number in
// the environment. The checkout is left as it is.
func buildMutant(t *testing.T) (program string) {
	root, dir := must(filepath.Abs("../../..")), t.TempDir()
	type edit struct {
		from, to int
		text     string
	}
	edits := map[string][]edit{}
	for i, m := range mutations {
		path := filepath.Join(root, m.file)
		before, rest, _ := strings.Cut(m.anchor, "«")
		sound, after, _ := strings.Cut(rest, "»")
		source := string(must(os.ReadFile(path)))
		if n := strings.Count(source, before+sound+after); n != 1 {
			t.Fatalf("the mutation %q no longer applies: %s has %q %d times", m.breaks, m.file, before+sound+after, n)
		}
		from := strings.Index(source, before+sound+after) + len(before)
		text := fmt.Sprintf(`mutated("%d", %s, %s)`, i, sound, strings.ReplaceAll(m.broken, "$", sound))
		edits[path] = append(edits[path], edit{from, from + len(sound), text})
	}
	overlay := map[string]string{}
	replace := func(path, source string) {
		overlay[path] = filepath.Join(dir, strconv.Itoa(len(overlay))+".go")
		check(os.WriteFile(overlay[path], []byte(source), 0o600))
	}
	for path, all := range edits {
		source := string(must(os.ReadFile(path)))
		slices.SortFunc(all, func(a, b edit) int { return b.from - a.from })
		for _, e := range all {
			source = source[:e.from] + e.text + source[e.to:]
		}
		replace(path, source)
		if extra := filepath.Join(filepath.Dir(path), "mutated.go"); overlay[extra] == "" {
			replace(extra, fmt.Sprintf(switchSource, filepath.Base(filepath.Dir(path))))
		}
	}
	program, list := filepath.Join(dir, "holdpoint"), filepath.Join(dir, "overlay.json")
	check(os.WriteFile(list, must(json.Marshal(map[string]any{"Replace": overlay})), 0o600))
	build := exec.CommandContext(t.Context(), "go", "build", "-overlay", list, "-buildvcs=false", "-ldflags=-s -w", "-o", program,
		"./cmd/holdpoint")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the mutant: %v\n%s", err, out)
	}
	return program
}

// runIn runs qualify in a folder that is also its place for temporary files.
func runIn(t *testing.T, dir, program string, env []string, args ...string) (r Report, exitCode int) {
	command := exec.CommandContext(t.Context(), program, append([]string{"qualify", "--format", "json"}, args...)...)
	command.Dir, command.Env = dir, slices.Concat(os.Environ(), env, []string{"TMPDIR=" + dir})
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(out) == 0 {
		t.Fatalf("there is no report: %v\n%s", err, exit.Stderr)
	}
	if err := json.Unmarshal(out, &r); err != nil {
		t.Fatal(err)
	}
	return r, command.ProcessState.ExitCode()
}

func TestEachCaseFailsWhenItsControlIsBroken(t *testing.T) {
	t.Parallel()
	for _, c := range Cases() {
		if !slices.ContainsFunc(mutations, func(m mutation) bool { return m.caseID == c.ID }) {
			t.Errorf("the case %s has no mutation", c.ID)
		}
	}
	program := buildMutant(t)
	t.Run("with none in force, all pass whatever the environment holds", func(t *testing.T) { passesInIsolation(t, program) })
	for i, m := range mutations {
		t.Run(m.caseID+"/"+m.breaks, func(t *testing.T) {
			t.Parallel()
			r, code := runIn(t, t.TempDir(), program, []string{"HOLDPOINT_TEST_MUTATION=" + strconv.Itoa(i)}, "--case", m.caseID)
			steps := r.Cases[slices.IndexFunc(r.Cases, func(c Case) bool { return c.ID == m.caseID })].Steps
			s := steps[m.step-1]
			if code != 1 || r.Result != Failed || s.Result != Failed || !strings.Contains(s.Observed, m.observed) {
				t.Fatalf("want step %d to fail with %q; the exit code is %d and the issues are %q", m.step, m.observed, code, r.Issues)
			}
			if slices.ContainsFunc(steps[m.step:], func(s Step) bool { return s.Result != NotRun }) {
				t.Errorf("steps were run after the failure: %+v", steps)
			}
			for _, control := range r.Controls {
				if slices.Contains(control.Cases, m.caseID) != (control.Result == Failed) {
					t.Errorf("the control %s, with the cases %v, has the result %q", control.ID, control.Cases, control.Result)
				}
			}
		})
	}
}
