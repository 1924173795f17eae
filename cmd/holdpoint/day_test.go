package main

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

// workday is a store with a few calls, behind the API. All are in the workflow deviations.
type workday struct {
	*gatetest.Stage
	t                       *testing.T
	url, data               string
	waiting, signed, denied gatetest.Call
}

func newWorkday(t *testing.T) workday {
	t.Parallel()
	config := storetest.SQLite(t)
	const workflows = "workflows: [{name: deviations, agents: [agent_clerk]}, {name: labels, agents: [agent_labeller]}]\n"
	w := workday{Stage: gatetest.New(t, config).Start(gatetest.Policy+workflows, false), t: t, data: config.Dir}
	w.Person("qa", "QA reviewer", "qa")
	w.signed = w.Ask("update", `{"deviation_id": "DEV-1", "text": "A chiller failed."}`).Sign("qa", wire.Deny, "Not so.")
	w.denied = w.Attempt(w.Session(), "purge", `{}`, gatetest.Denied).Result(true)
	w.waiting = w.Ask("update", `{"deviation_id": "DEV-2"}`)
	server := httptest.NewServer(api.New(api.Config{Gate: w.Gate, Identity: w.Identity, Packs: &download.Packs{Store: w.Store}}))
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

// reader is a terminal with the token of an auditor of one workflow, or of all.
func (w workday) reader(name, workflow string) terminal {
	grants := []service.RoleGrant{{Role: service.Auditor, Workflow: workflow}}
	token, err := w.Identity.Add(service.Account{User: name, Name: name, Token: true, Grants: grants})
	w.Must(err)
	return desk{t: w.t, url: w.url}.terminal("HOLDPOINT_TOKEN=" + token)
}

// apart runs a command, and returns its standard output apart from the rest.
func (m terminal) apart(code int, args ...string) (string, screen) {
	m.t.Helper()
	var out, rest bytes.Buffer
	cmd := m.command(m.t.Context(), args...)
	cmd.Stdout, cmd.Stderr = &out, &rest
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != code {
		m.t.Fatalf("%v gave %v, want %d: %s", args, err, code, &rest)
	}
	return out.String(), screen{m.t, rest.String()}
}

func printed[T any](m terminal, code int, args ...string) (v T, rest screen) {
	m.t.Helper()
	out, rest := m.apart(code, append(args, "--format", "json")...)
	if err := json.Unmarshal([]byte(out), &v); err != nil {
		m.t.Fatalf("%v printed %q: %v", args, out, err)
	}
	return v, rest
}

func TestCallsAreSearchedFilteredAndPaged(t *testing.T) {
	w := newWorkday(t)
	m := w.reader("auditor", "")
	for flags, want := range map[string][]string{
		"--limit 0":                        {w.waiting.ID, w.denied.ID, w.signed.ID},
		"chill fail":                       {w.signed.ID},
		w.denied.ID:                        {w.denied.ID},
		"--tool update --class pending":    {w.waiting.ID},
		"--record dev-1 --signer qa":       {w.signed.ID},
		"--session " + w.denied.Session:    {w.denied.ID},
		"--to 2001-01 --zone UTC":          nil,
		"--signed-from 2001-01 --zone UTC": {w.signed.ID},
	} {
		calls, _ := printed[[]dossier.Summary](m, 0, strings.Fields("calls "+flags)...)
		if !slices.EqualFunc(calls, want, func(s dossier.Summary, id string) bool { return s.ID == id }) {
			t.Errorf("%s lists %+v, want %v", flags, calls, want)
		}
	}
	_, rest := m.apart(0, "calls", "--limit", "2")
	rest.has("2 of 3")
	_, cursor, _ := strings.Cut(strings.TrimSpace(rest.text), "--cursor ")
	m.run(0, "", "calls", "--cursor", cursor).has("CLASS\n"+w.signed.ID, "DEV-1", "Denied by reviewer", w.signed.Session)
	m.run(1, "", "calls", "--signer", "qq").has("no account")
	m.run(2, "", "calls", "--class", "allowed").has("human_allowed")
	m.run(2, "", "calls", "--limit=-1")
}

func TestAListOfSeveralPagesIsOneArray(t *testing.T) {
	t.Parallel()
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next := map[string]string{"": "second", "second": "empty"}[r.FormValue("cursor")]
		items := map[bool]string{true: `{"id": "sevt_before_` + next + `"}`}[next != ""]
		fmt.Fprintf(w, `{"items": [%s], "next_cursor": %q}`, items, next)
	}))
	defer pages.Close()
	calls, _ := printed[[]dossier.Summary](desk{t: t, url: pages.URL}.terminal("HOLDPOINT_TOKEN=any"), 0, "calls", "--limit", "0")
	if len(calls) != 2 || calls[1].ID != "sevt_before_empty" {
		t.Errorf("the list is %+v", calls)
	}
}

func TestStatusAndExceptionsSayWhatNeedsAPerson(t *testing.T) {
	w := newWorkday(t)
	m, id := w.reader("auditor", ""), w.denied.Now().Raised[0]
	w.Pulse(health.Pulse{})
	w.Stop(service.Stop{Session: w.signed.Session, By: "qa", Reason: "A drill.\nStops       none"})
	m.run(0, "", "status").has("in control, and an emergency stop is in force", "live", "reachable",
		"the session "+w.signed.Session, "1 call waiting", "1 open")
	m.run(0, "", "queue").has(w.waiting.ID, "DEV-2")
	m.run(0, "", "exceptions").has(id, call.CauseServerDenial.Label(), "Open", w.denied.Session)
	m.run(0, "", "exceptions", id[:8]+"…").has(id, w.denied.ID, "What to do")

	w.denied.Dispose("qa", "Seen.")
	m.run(0, "", "exceptions").has("No open exceptions.")
	m.run(0, "", "exceptions", "--all").has(id, "Closed by signature")
	w.Pass(gatetest.Day)
	m.run(0, "", "status").has("not in control: the watcher is not running", "not known")
	if s, _ := printed[api.Status](m, 0, "status", "--data", w.data); s.Waiting != 1 || s.OpenExceptions != 0 || len(s.Stops) != 1 {
		t.Errorf("the store's status is %+v", s)
	}
}

func TestACommandSaysWhetherItReadsAServerOrAStore(t *testing.T) {
	w := newWorkday(t)
	m := w.reader("auditor", "")
	server, local := "Reading the server "+w.url, "Reading the store in "+w.data
	m.run(0, "", "report", "--data", w.data).has(local)
	m.run(1, "", "report", "--data", "mistyped").has("no store")
	m.run(2, "", "status", "--data", w.data, "--url", w.url).has("not both")
	m.env = append(m.env, "HOLDPOINT_DATA="+t.TempDir()) // as in the container
	m.run(0, "", "report").has(server)
	m.env = append(m.env, "HOLDPOINT_DATA="+w.data)
	m.run(0, "", "report").has(local, "give --url")
	m.run(0, "", "report", "--url", w.url).has(server)
	m.run(0, "", "show", w.signed.ID).has(server)

	home := t.TempDir()
	person := terminal{t: t, home: home, env: []string{"HOME=" + home}}
	person.run(0, gatetest.Password+"\n", "login", "qa", "--url", w.url)
	person.run(0, "", "report").has(w.url + ", where you signed in")
	person.run(2, "", "stop", "--reason", "It must name its server.")
	for _, variable := range []string{"HOLDPOINT_TOKEN=of-another-server", "HOLDPOINT_DATA=mistyped"} {
		terminal{t: t, home: home, env: []string{"HOME=" + home, variable}}.run(1, "", "report").has("no store")
	}
}

func TestAServerGivesTheReportAndThePackThatItsStoreDoes(t *testing.T) {
	w := newWorkday(t)
	m := w.reader("auditor", "")
	for _, format := range []string{"text", "json", "csv", "html"} {
		args := []string{"report", "--format", format, "--from", "2001-01", "--zone", "Europe/Dublin", "--workflow", "deviations"}
		remote, _ := m.apart(0, args...)
		if local, _ := m.apart(0, append(args, "--data", w.data)...); remote != local {
			t.Errorf("as %s the server gives\n%s\nand the store\n%s", format, remote, local)
		}
	}
	m.run(0, "", "report", "--workflow", "labels").has("warning: no session")

	m.run(0, "", "export", "--out", "record.zip", "--record", "DEV-1").has("Wrote record.zip", "by auditor")
	m.run(1, "", "export", "--out", "record.zip").has("exists, and is not replaced")
	m.run(1, "", "export", "--out", "none.zip", "--record", "DEV-9").has("no call is linked")
	m.run(1, "", "export", "--out", "none.zip", "--include-secrets").has("needs a person's sign-in")
	if exports := need(w.Store.ServiceEntries(t.Context(), service.KindExport, 10)); len(exports) != 1 || exports[0].Key != "auditor" {
		t.Errorf("the log has the exports %+v", exports)
	}
	v, _ := printed[verification](m, 0, "verify", "record.zip", "--record", "DEV-1")
	if !v.Verified || v.Checked != "pack" || v.Pack.Contents.By != "auditor" || v.Pack.OnRecord[0].ID != w.signed.ID {
		t.Errorf("verify says %+v", v)
	}
}

func TestALimitedReaderLearnsNothingOfAnotherWorkflow(t *testing.T) {
	w := newWorkday(t)
	m := w.reader("labels-auditor", "labels")
	m.run(1, "", "show", "sevt_").has("no call")
	m.run(1, "", "calls", "--session", "sesn_").has("no session")
	m.run(1, "", "exceptions", "exc_").has("no exception")
	m.run(1, "", "report", "--workflow", "deviations").has("do not reach")
	m.run(1, "", "export", "--out", "none.zip").has("your roles are limited")
	m.run(1, "", "export", "--out", "none.zip", "--session", w.signed.Session).has("no session")
	w.reader("own-auditor", "deviations").run(0, "", "export", "--out", "own.zip", "--session", w.signed.Session)
}

func TestABadDownloadLeavesNoFile(t *testing.T) {
	t.Parallel()
	for want, header := range map[string]http.Header{
		"broke off":       {"Content-Type": {download.PackType}, "Content-Length": {"1000"}},
		"does not verify": {"Content-Type": {download.PackType}},
		"not Holdpoint's": {"Content-Type": {"text/html"}},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			maps.Copy(w.Header(), header)
			fmt.Fprint(w, "PK")
		}))
		m := desk{t: t, url: server.URL}.terminal("HOLDPOINT_TOKEN=any")
		m.run(1, "", "export", "--out", "pack.zip").has(want)
		m.run(1, "", "report").has("not Holdpoint's")
		if left := need(os.ReadDir(m.home)); len(left) > 0 {
			t.Errorf("a download that %s left %v", want, left)
		}
		server.Close()
	}
}

func TestVerifyPrintsJSONWhetherItPassesOrFails(t *testing.T) {
	w := newWorkday(t)
	home := t.TempDir()
	m := terminal{t: t, home: home, env: []string{"HOLDPOINT_DATA=" + w.data}}
	size := need(w.Store.Size(t.Context()))
	if v, _ := printed[verification](m, 0, "verify"); !v.Verified || v.Checked != "store" || v.Log.Entries != size || v.KeyPinned {
		t.Errorf("verify says %+v", v)
	}
	w.Must(os.WriteFile(filepath.Join(home, "bad.zip"), []byte("PK"), 0o600))
	if v, _ := printed[verification](m, 1, "verify", "bad.zip"); v.Verified || v.Checked != "pack" || v.Error == "" {
		t.Errorf("of a bad pack, verify says %+v", v)
	}
	if v, _ := printed[verification](m, 1, "verify", "--checkpoint", "gone.txt"); v.Verified || !strings.Contains(v.Error, "gone.txt") {
		t.Errorf("of a missing checkpoint, verify says %+v", v)
	}
	if out, _ := m.apart(2, "verify", "--record", "DEV-1", "--format", "json"); out != "" {
		t.Errorf("a wrong command line prints %s", out)
	}
}

func TestAPrefixStandsForOneIDOrIsRefused(t *testing.T) {
	d := openDesk(t)
	qa := d.signedIn("qa")
	one, first := d.waits("mcp:qms/update", `{}`)
	other, second := d.waits("mcp:qms/update", `{}`)
	start := func(id string) string { return id[:len(id)-4] }
	qa.run(1, "", "approve", "sevt_").has("more than one call", min(first, second), max(first, second))
	qa.run(1, "", "show", "…").has("no call")
	qa.sign("approve", start(first)+"...").has("Call        "+first, "Password:")
	qa.run(0, "", "show", "sevt_", "--session", start(other.ID)).has(second)
	qa.run(0, "", "calls", start(second)).has(second)
	qa.run(0, "", "export", "--out", "one.zip", "--session", start(one.ID)).has("session " + one.ID)

	qa.run(1, "", "stop", "--session", "sesn_", "--reason", "A drill.").has("more than one session", "not known to be in force")
	qa.run(0, "", "interrupt", start(one.ID)).has(one.ID)
	qa.run(0, "", "stop", "--session", start(one.ID), "--reason", "A drill.").has("Stopped the session " + one.ID)
	qa.run(0, "", "stop", "--session", start(other.ID), "--reason", "A drill.", "--data", d.Options.Store.Dir).has(other.ID)
	qa.run(1, "", "release", "--session", "sesn_").has("more than one stopped session", one.ID, other.ID)
	qa.sign("release", "--session", start(other.ID)).has("the session "+other.ID, "Password:")
}
