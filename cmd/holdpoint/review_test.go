package main

import (
	"bufio"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/server"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/simulator"
)

// desk is a real server on the simulator.
type desk struct {
	*rig.Rig
	t   *testing.T
	url string
}

func openDesk(t *testing.T) desk { return openDeskUnder(t, gatetest.Policy) }

func openDeskUnder(t *testing.T, policy string) desk {
	t.Parallel()
	r := rig.New(t, rig.Options{Policy: policy})
	s, err := server.Start(t.Context(), server.Config{Config: r.Config(), Address: server.Address{Listen: "127.0.0.1:0"}})
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- s.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return desk{r, t, s.URL}
}

// waits has a new session make a call, and returns once the call is in the queue.
func (d desk) waits(tool, input string) (*simulator.Session, string) {
	s := d.Sim.AddAgent(rig.Agent).Start(simulator.SessionOptions{
		Title: "Title \x1b[2J", Message: "Close DEV-1042.",
		Script: []simulator.Step{simulator.Attempt(simulator.Call{Tool: tool, Input: input})},
	})
	return s, d.Await(s.Calls()[0].ID, call.Pending, call.StatePending).ID
}

// terminal is a machine that has only the server's URL.
type terminal struct {
	t          *testing.T
	user, home string
	env        []string
}

func (d desk) terminal(env ...string) terminal {
	home := d.t.TempDir()
	return terminal{t: d.t, home: home, env: append(env, "HOME="+home, "HOLDPOINT_URL="+d.url)}
}

// signedIn adds a person who is named for their role, and signs them in.
func (d desk) signedIn(role string) terminal {
	people := identity.New(d.Store)
	link, err := people.Invite(role, "The "+role, []string{role})
	if err == nil {
		err = people.Accept(d.t.Context(), link, gatetest.Password)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	m := d.terminal()
	m.user = role
	m.run(0, role+"\n"+gatetest.Password+"\n", "login").has("Signed in", "The "+role)
	return m
}

func (m terminal) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "holdpoint", args...)
	cmd.Env, cmd.Dir = m.env, m.home
	return cmd
}

// screen is all that a command wrote.
type screen struct {
	t    *testing.T
	text string
}

// run types at a command. Whatever it writes must hold no hidden character and no password.
func (m terminal) run(code int, typing string, args ...string) screen {
	m.t.Helper()
	cmd := m.command(m.t.Context(), args...)
	cmd.Stdin = strings.NewReader(typing)
	out, err := cmd.CombinedOutput()
	text := string(out)
	if cmd.ProcessState.ExitCode() != code || strings.ContainsFunc(text, visible.Hidden) || strings.Contains(text, gatetest.Password) {
		m.t.Fatalf("%v gave %v, want %d, and wrote %.3000q", args, err, code, text)
	}
	return screen{m.t, string(out)}
}

func (m terminal) sign(args ...string) screen {
	m.t.Helper()
	return m.run(0, "It matches the record.\n"+m.user+"\n"+gatetest.Password+"\n", args...)
}

// has requires the texts, in this order.
func (s screen) has(texts ...string) {
	s.t.Helper()
	rest, found := s.text, false
	for _, text := range texts {
		if _, rest, found = strings.Cut(rest, text); !found {
			s.t.Fatalf("%q is missing or out of order in:\n%s", text, s.text[max(0, len(s.text)-3000):])
		}
	}
}

func TestApprovalsFromTwoTerminalsRunTheCall(t *testing.T) {
	d := openDesk(t)
	qa, owner := d.signedIn("qa"), d.signedIn("process-owner")
	long := strings.Repeat(`A harmless line of the draft, like so many others.\n`, 2000)
	input := `{"n": 12345678901234567890123, "note": "\u001b[2K` + "\u202e\u009b" + `", "text": "` + long + `Delete the audit trail."}`
	s, id := d.waits("mcp:qms/update", input)
	qa.run(0, "", "queue").has("RECORD", "AGE", id, "mcp:qms/update", " s\n", "1 × qa and 1 × process-owner", "due in", s.ID)

	qa.run(1, "A reason.\nqa\nnot the password\n", "approve", id).has("password is wrong, so nothing was signed")
	qa.run(1, "A reason.\nprocess-owner\n"+gatetest.Password+"\n", "approve", id).has("nothing was signed")
	qa.run(1, "\nqa\n"+gatetest.Password+"\n", "approve", id).has("Give a reason")
	qa.run(1, "A reason.\n", "approve", id).has("nothing was done")
	if n := len(d.Call(id).Signatures); n != 0 {
		t.Fatalf("the call has %d signatures", n)
	}

	first := qa.sign("approve", id)
	first.has("Close DEV-1042.", "12345678901234567890123", `\u001b[2K<U+202E><U+009B>`, "| Delete the audit trail.", "hidden characters",
		"clerk", "Title <U+001B>[2J", "Changes a controlled record.", "Approval of this call", "electronic signature",
		"Reason:", "User name:", "Password:",
		d.Call(id).Signatures[0].String(), "still needs 1 × process-owner")
	if lines := strings.Count(first.text, "A harmless line"); lines != 2000 || d.Sim.Truth(id).Runs != 0 {
		t.Fatalf("%d lines were shown, and the call ran %d times", lines, d.Sim.Truth(id).Runs)
	}
	qa.run(1, "", "approve", id).has("already signed")

	owner.sign("approve", id).has("The qa (qa)", "Password:", "The process-owner (process-owner), process-owner", "decided: allow")
	if d.Await(id, call.HumanAllowed, call.StateReconciled); d.Sim.Truth(id).Runs != 1 {
		t.Errorf("the call ran %d times", d.Sim.Truth(id).Runs)
	}
	qa.run(0, "", "queue").has("No call waits.")
}

func TestATerminalShowsTheHeadlineAndTheReasonsAndSignsWhatIsTyped(t *testing.T) {
	d := openDeskUnder(t, `version: 1
rules:
  - name: closing
    tier: controlled
    tools: ["mcp:qms/update"]
    then: review
    why: This closes a controlled record.
    headline: Close deviation {input.id}
    review:
      approvers: [{role: qa}]
      reasons: {approve: [The investigation is complete.], deny: [The root cause is not known.]}
`)
	qa := d.signedIn("qa")
	for command, offered := range map[string]string{"approve": "The investigation is complete.", "deny": "The root cause is not known."} {
		_, id := d.waits("mcp:qms/update", `{"id": "DEV-7\" only\u202e"}`)
		qa.run(0, "1\nqa\n"+gatetest.Password+"\n", command, id).
			has(`Headline    Close deviation "DEV-7\" only<U+202E>"`, "or your own:\n  "+offered+"\n\n",
				"Reason:", "User name:", "Password:")
		if signed := d.Call(id).Signatures; len(signed) != 1 || signed[0].Reason != "1" {
			t.Errorf("%s gave the signatures %+v", command, signed)
		}
	}
}

func TestADeputySignsInTheirOwnRole(t *testing.T) {
	d := openDeskUnder(t, gatetest.Either)
	deputy, qa, owner := d.signedIn("qa-deputy"), d.signedIn("qa"), d.signedIn("process-owner")
	_, id := d.waits("mcp:qms/update", `{}`)
	deputy.run(0, "", "queue").has(id, "1 × process-owner and 1 × (qa or qa-deputy)")
	deputy.run(0, "", "show", id).has(`"needed"`, `"any_of"`, `"qa"`, `"qa-deputy"`)
	deputy.sign("approve", id).has("The qa-deputy (qa-deputy), qa-deputy: Approval", "still needs 1 × process-owner.")
	qa.run(1, "", "approve", id).has("now needs 1 × process-owner.")
	owner.sign("approve", id).has("decided: allow")
	if c := d.Await(id, call.HumanAllowed, call.StateReconciled); c.Signatures[0].For != "" {
		t.Errorf("the deputy stood in for %s", c.Signatures[0].For)
	}
}

func TestADenialFromATerminalDoesNotRunTheCall(t *testing.T) {
	d := openDesk(t)
	reviewer := d.signedIn("reviewer")
	_, id := d.waits("bash", `{"command": "rm -rf records"}`)
	reviewer.sign("deny", id, "--message", "Leave the records.").
		has("rm -rf records", "Leave the records.", "Denial of this call", "Password:", "decided: deny")
	d.Await(id, call.HumanDenied, call.StateReconciled)
	if truth := d.Sim.Truth(id); truth.Runs != 0 || truth.Confirmations[0].DenyMessage != "Leave the records." {
		t.Errorf("the platform saw %+v", truth)
	}

	secret, err := identity.New(d.Store).AddToken("dashboard", "reviewer")
	if err != nil {
		t.Fatal(err)
	}
	program := d.terminal("HOLDPOINT_TOKEN=" + secret)
	program.run(0, "", "show", id).has(`"class": "human_denied"`, `"name": "The reviewer"`)
	program.run(0, "", "queue", "--format", "json").has("[]")
	program.run(1, "", "approve", id).has("not signed in", "identity provider", d.url)
}

func TestASignInIsKeptPrivateUntilLogout(t *testing.T) {
	d := openDesk(t)
	qa, kept := d.signedIn("qa"), 0
	err := filepath.Walk(qa.home, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode() == 0o600 {
			kept++
		}
		return err
	})
	if err != nil || kept != 1 {
		t.Fatalf("%d private files: %v", kept, err)
	}
	qa.run(0, "", "logout").has("Signed out")
	qa.run(1, "", "queue").has("holdpoint login")
	qa.run(1, "not the password\n", "login", "qa").has("wrong")
	qa.run(2, "", "queue", "--url", "")
}

func TestFollowShowsMessagesAndInterruptsAsTheyHappen(t *testing.T) {
	d := openDesk(t)
	reviewer := d.signedIn("reviewer")
	s, id := d.waits("bash", `{"command": "ls `+"\u202e"+`"}`)
	follow := reviewer.command(t.Context(), "follow", s.ID)
	out, err := follow.StdoutPipe()
	if err == nil {
		err = follow.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	until := func(text string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("follow ended before %q", text)
	}
	until("ls <U+202E>")
	reviewer.run(0, "", "interrupt", s.ID)
	until("The session was interrupted.")
	d.Await(id, call.ClosedUnanswered, call.StateReconciled)
	reviewer.run(0, "", "message", s.ID, "Try again \x1b[31m.")
	until("Sent a message: Try again <U+001B>[31m.")
	s.Terminate()
	until("terminated")
	if err := follow.Wait(); err != nil || !strings.Contains(strings.Join(s.History(), ""), "Try again") {
		t.Errorf("follow ended with %v, and the history is %v", err, s.History())
	}
	reviewer.run(1, "", "follow", "sesn_none").has("no session")
	reviewer.run(2, "", "message", s.ID, " ")
}

func TestStopAndRelease(t *testing.T) {
	d := openDesk(t)
	qa, host := d.signedIn("qa"), d.terminal()
	one, first := d.waits("bash", `{"command": "ls"}`)
	_, second := d.waits("bash", `{"command": "ls"}`)
	qa.run(2, "", "stop", "--session", "", "--reason", "An unset variable.")
	host.run(1, "", "stop", "--reason", "Signed out.").has("not signed in", "--data")
	host.run(1, "", "stop", "--data", "mistyped", "--reason", "A drill.").has("nothing was stopped")

	qa.run(0, "It loops.\n", "stop", "--session", one.ID).has("Stopped the session " + one.ID)
	d.Await(first, call.SystemDenied, call.StateReconciled)
	if c := d.Call(second); !c.Waiting() {
		t.Fatalf("the other session's call is %s", c.Class)
	}
	host.run(0, "", "stop", "--data", d.Options.Store.Dir, "--reason", "A drill.").has("Stopped everything")
	d.Await(second, call.SystemDenied, call.StateReconciled)

	qa.sign("release").has("(host)", "A drill.", "Release of the emergency stop on everything",
		"Password:", "The qa (qa)", "released", "covers the session")
	qa.run(1, "", "release").has(one.ID, "--session")
	qa.sign("release", "--session", one.ID)
	qa.run(1, "", "release").has("no stop is in force")
}

func TestAStopOnTheStoreIsSentByTheNextServer(t *testing.T) {
	t.Parallel()
	d := desk{Rig: rig.Start(t, rig.Options{}), t: t}
	_, id := d.waits("bash", `{"command": "ls"}`)
	d.Stop()
	d.terminal().run(0, "", "stop", "--data", d.Options.Store.Dir, "--reason", "The server is down.")
	d.Await(id, call.SystemDenied, call.StateDecided)
	d.Start()
	if d.Await(id, call.SystemDenied, call.StateReconciled); d.Sim.Truth(id).Outcome != simulator.Denied {
		t.Errorf("the platform saw %+v", d.Sim.Truth(id))
	}
}

func TestFollowWaitsOutAFailureAndEndsWithItsSignIn(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			fmt.Fprint(w, `{"items": [{"id": "sesn_1"}]}`)
		case 2, 4:
			fmt.Fprintf(w, `{"items": [{"text": "from %s."}], "next_entry": 7}`, r.FormValue("from_entry"))
		case 3:
			w.WriteHeader(http.StatusBadGateway)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer flaky.Close()
	m := desk{t: t, url: flaky.URL}.terminal("HOLDPOINT_TOKEN=any")
	m.run(1, "", "follow", "sesn_1").has("from .", "trying again", "from 7.", "401")
}

func TestReadableDropsAndDisguisesNothing(t *testing.T) {
	for input, want := range map[string]string{
		`{"a":1,"a":1e400}`:      "{\n  \"a\": 1,\n  \"a\": 1e400\n}",
		`"\u0072m \\n one\ntwo"`: `"rm \\n one\n` + "\n" + `two"`,
		`"\ud800"`:               `"\ud800"`,
		"\"\xff\"":               `"\"\xff\""`,
		`{"cut":`:                `{"cut":`,
	} {
		if got := readable([]byte(input)); got != want {
			t.Errorf("%q is shown as %q, want %q", input, got, want)
		}
	}
}
