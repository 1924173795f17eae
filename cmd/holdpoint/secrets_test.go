package main

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

// canary is what every planted credential is made of, so that even a piece of one is noticed.
const canary = "Zq7x"

var (
	plantedToken  = "ghp_" + strings.Repeat(canary, 9)
	plantedServer = "https://qms.example/" + strings.Repeat(canary, 4) + "/mcp?k=" + canary
	// plantedMany is so long that every shortened text is cut inside a token.
	plantedMany = strings.Repeat("ghp_"+strings.Repeat(canary, 60)+" ", 60)
	// plantedFields has the kinds that a page could take apart, or that JSON can disguise.
	plantedFields = fmt.Sprintf(`"many": %q, "escaped": "\u0067hp_%[2]s", "%[3]s": 1, "%[3]s2": 2, "aws_secret_access_key": "%[4]s",
		"dsn": "postgres:\/\/app:%[5]s@db\/x", "link": "https://lims.example/?lot=7\u0026api_key=%[5]s", `+
		`"pem": "%[6]sBEGIN PRIVATE KEY%[6]s\n%[4]s\n%[4]s\n"`,
		plantedMany, strings.Repeat(canary, 9), plantedToken, strings.Repeat(canary, 10), canary, "-----")
)

func leaks(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(canary)) }

// planted is a console and an API on a store that has credentials wherever an agent, a worker, a
// record system or the platform can put one.
type planted struct {
	*gatetest.Stage
	t        *testing.T
	url, dir string
	policy   string

	waiting, done, clean, claimable gatetest.Call
	calls                           []gatetest.Call
}

func plantCredentials(t *testing.T) *planted {
	t.Parallel()
	records := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"version": 7, "fields": {"status": %q}}`, plantedMany)
	}))
	t.Cleanup(records.Close)
	config := storetest.SQLite(t)
	p := &planted{Stage: gatetest.New(t, config), t: t, dir: config.Dir}
	p.policy = regexp.MustCompile(`http://[^/]+`).ReplaceAllString(gatetest.NewSystem(t).Policy(), records.URL)
	p.Start(p.policy, false)
	p.Person("reviewer", "QA reviewer", "reviewer", "qa")
	p.Person("auditor", "Site auditor", "auditor")

	agent := fmt.Sprintf(`"agent": {"id": "agent_clerk", "version": 3, "name": "Clerk %[1]s", "model": "%[1]s", "system": "Use %[1]s.",
		"mcp_servers": [{"type": "url", "name": "qms", "url": %[2]q}], "skills": [{"skill_id": "%[1]s"}],
		"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms"}, {"type": "custom", "name": "%[1]s", "description": "%[1]s"}]}`,
		plantedToken, plantedServer)
	labels := fmt.Sprintf(`"title": "Title %[1]s", "metadata": {"%[1]s": "%[1]s", "%[1]s2": "x", "started_by": "%[1]s"}`, plantedToken)
	session := p.Session(agent, labels)
	says := func(kind, text string) wire.Event {
		return p.Event(fmt.Sprintf(`"type": %q, "content": [{"type": "text", "text": %q}]`, kind, text))
	}
	p.Read(session, says("user.message", plantedMany), says("agent.message", plantedMany),
		p.Event(fmt.Sprintf(`"type": "session.error", "error": {"message": "%s is down"}`, plantedServer)))

	change := fmt.Sprintf(`{"id": "DEV-1", "expected": 7, "changes": {"status": %[1]q}, "was": {"status": "%[2]s"}, %[3]s}`,
		plantedMany, plantedToken, plantedFields)
	p.done = p.Attempt(session, "update", change, gatetest.Asks).LookUp().Sign("reviewer", wire.Allow, "Checked.").LookUp().Deliver()
	p.done.Output(fmt.Sprintf(`{"version": 8, %s}`, plantedFields))
	failed := p.Attempt(session, plantedToken, `{"id": "https://qms.example/?token=`+canary+`"}`, gatetest.Allowed)
	p.Read(session, p.Event(fmt.Sprintf(`"type": "agent.mcp_tool_result", "mcp_tool_use_id": %q, "is_error": true,
		"content": [{"type": "text", "text": "%s failed"}]`, failed.ID, plantedServer)))
	deniedForToken := strings.Replace(gatetest.Denied, "high_risk", plantedToken, 1)
	denied := p.Attempt(session, "search", "{\"broken\": \"\xff "+plantedToken+`"}`, deniedForToken)
	p.Read(session, p.Event(`"type": "session.updated", `+agent))
	label := func() gatetest.Call {
		return p.Custom(`{"label": "`+plantedToken+`"}`, gatetest.Asks).Sign("reviewer", wire.Allow, "Checked.").Deliver()
	}
	custom := label().Claim(gate.Granted).Report(false, plantedMany)
	p.claimable = label()
	p.waiting = p.Attempt(p.Session(), "close", "{"+plantedFields+"}", gatetest.Asks)
	p.clean = p.Ask("close", `{"url": "https://lims.example/?q=kept"}`)
	p.calls = []gatetest.Call{p.done, failed, denied, custom, p.waiting, p.Import("close", "{"+plantedFields+"}")}
	_, err := freeze.Review(t.Context(), p.Gate, "reviewer", service.Scope{}, audit.DefaultSample)
	p.Must(err)

	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	p.url = server.URL
	claim := func(ctx context.Context, worker string, target gate.Target, _ time.Duration) (gate.Execution, error) {
		return p.Gate.Claim(ctx, worker, target, gatetest.Read)
	}
	packs := &download.Packs{Store: p.Store}
	mux.Handle(protocol.Prefix+"/", api.New(api.Config{Gate: p.Gate, Identity: p.Identity, URL: p.url, Claim: claim, Packs: packs}))
	mux.Handle("/", console.New(console.Config{Store: p.Store, Gate: p.Gate, Identity: p.Identity, URL: p.url}))
	return p
}

// visitor is signed in to both the console and the API.
type visitor struct {
	*planted
	http   *http.Client
	bearer string
}

func (p *planted) visitor(user string) visitor {
	jar, err := cookiejar.New(nil)
	p.Must(err)
	v := visitor{planted: p, http: &http.Client{Jar: jar}}
	v.do(http.MethodPost, "/signin", url.Values{"user": {user}, "password": {gatetest.Password}})
	v.bearer, err = p.Identity.SignIn(p.t.Context(), user, gatetest.Password)
	p.Must(err)
	return v
}

func (v visitor) do(method, path string, form url.Values) (status int, body string) {
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(form.Encode()))
	v.Must(err)
	request.Header.Set("Authorization", "Bearer "+v.bearer)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.http.Do(request)
	v.Must(err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	v.Must(err)
	return response.StatusCode, string(content)
}

func (v visitor) get(path string) string {
	_, body := v.do(http.MethodGet, path, nil)
	return body
}

func (p *planted) terminal(user string) terminal {
	home := p.t.TempDir()
	m := terminal{t: p.t, user: user, home: home, env: []string{"HOME=" + home, "HOLDPOINT_URL=" + p.url}}
	m.run(0, user+"\n"+gatetest.Password+"\n", "login")
	return m
}

// host is a terminal on the machine that has the store.
func (p *planted) host() terminal {
	home := p.t.TempDir()
	return terminal{t: p.t, home: home, env: []string{"HOME=" + home, "HOLDPOINT_DATA=" + p.dir}}
}

// addresses returns every GET route of the console and the API, for every thing that the store has.
func (v visitor) addresses() (all []string) {
	var document struct {
		Paths map[string]map[string]any `json:"paths"`
	}
	v.Must(json.Unmarshal([]byte(v.get(protocol.Prefix+"/openapi.json")), &document))
	routes := slices.Collect(maps.Keys(document.Paths))
	sources, _ := filepath.Glob("../../internal/app/console/*.go") // the pattern is well formed
	for _, name := range sources {
		source, err := os.ReadFile(name)
		v.Must(err)
		for _, match := range regexp.MustCompile(`Handle\("GET (/[^"]*)"`).FindAllStringSubmatch(string(source), -1) {
			routes = append(routes, match[1])
		}
	}
	parameter := regexp.MustCompile(`\{[^}]*\}`)
	for _, held := range v.calls {
		c := held.Now()
		for _, route := range routes {
			route = strings.NewReplacer("{$}", "", "{session}", c.Session, "{session_id}", c.Session).Replace(route)
			for _, id := range append([]string{c.ID, c.Config.Hash, c.RecordKey()}, c.Raised...) {
				all = append(all, parameter.ReplaceAllString(route, id))
			}
		}
	}
	for _, format := range []string{"json", "csv", "html"} {
		all = append(all, "/dashboard?format="+format)
	}
	return all
}

var (
	pageLink   = regexp.MustCompile(`href="(/[^"#]*)`)
	base64Body = regexp.MustCompile(`"base64": "([^"]*)"`)
)

func TestNoPageOrAnswerHasACredential(t *testing.T) {
	v := plantCredentials(t).visitor("auditor")
	seen, marked := map[string]bool{}, 0
	for queue := v.addresses(); len(queue) > 0; queue = queue[1:] {
		address := queue[0]
		path, query, _ := strings.Cut(address, "?")
		if seen[address] || query != "" && seen[path+"?"] && !strings.Contains(query, "format=") { // one selection of a list will do
			continue
		}
		seen[address], seen[path+"?"] = true, seen[path+"?"] || query != ""
		status, body := v.do(http.MethodGet, address, nil)
		for _, match := range base64Body.FindAllStringSubmatch(body, -1) {
			decoded, _ := base64.StdEncoding.DecodeString(match[1])
			body += string(decoded)
		}
		if leaks(body) || status >= http.StatusInternalServerError {
			t.Errorf("%s answers %d with %s", address, status, regexp.MustCompile(`(?i).{0,150}`+canary).FindString(body))
		}
		if strings.Contains(body, secret.Masked) {
			marked++
		}
		for _, match := range pageLink.FindAllStringSubmatch(body, -1) {
			queue = append(queue, html.UnescapeString(match[1]))
		}
	}
	if marked < 50 {
		t.Errorf("only %d of %d answers have anything masked", marked, len(seen))
	}
	for _, list := range []string{"/calls", "/sessions", "/records"} {
		if body := v.get(protocol.Prefix + list + "?search=" + canary); !strings.Contains(body, `"total": 0`) {
			t.Errorf("a search of %s confirms a guess at a credential: %.300s", list, body)
		}
	}
}

func TestOnlyWhoeverCanDecideACallSeesItsWholeInput(t *testing.T) {
	p := plantCredentials(t)
	reviewer, auditor := p.visitor("reviewer"), p.visitor("auditor")
	page := "/calls/" + p.waiting.Session + "/" + p.waiting.ID
	whole := func(v visitor) bool {
		var d dossier.Dossier
		answer, shown := v.get(protocol.Prefix+page), v.get(page)
		p.Must(json.Unmarshal([]byte(answer), &d, rawjson.Lenient))
		matches := wire.Digest(d.Input.Bytes()) == d.InputDigest
		saysMasked := strings.Contains(shown, "Credentials in the input are masked")
		if matches == d.Input.Masked || matches != leaks(shown) || matches == saysMasked {
			t.Errorf("the digest matches: %t; the answer says masked: %t; the page has the credential: %t",
				matches, d.Input.Masked, leaks(shown))
		}
		if leaks(d.Event.Text) || leaks(v.get(page+"/json")) || leaks(v.get("/")) {
			t.Error("the raw event, the download or the queue has the credential")
		}
		return matches
	}
	if whole(auditor) || !whole(reviewer) {
		t.Error("before the decision, the input is not whole for the reviewer alone")
	}
	m := p.terminal("reviewer")
	if shown := m.run(0, "", "show", p.waiting.ID).text; leaks(shown) || !strings.Contains(shown, `"masked": true`) {
		t.Errorf("show gives a signer %.2000s", shown)
	}
	m.sign("approve", p.waiting.ID).has("The whole input", `"escaped": "`+plantedToken, "The call is decided: allow")
	if whole(reviewer) {
		t.Error("the input is still whole after the decision")
	}
	note := m.sign("note", p.done.ID, "--as", "no_issues")
	if note.has("The output, with its credentials masked", "The input, with its credentials masked"); leaks(note.text) {
		t.Errorf("note gives %.2000s", note.text)
	}
}

func TestNoCommandPrintsACredential(t *testing.T) {
	p := plantCredentials(t)
	host, remote := p.host(), p.terminal("auditor")
	var events []byte
	p.Must(p.Store.View(t.Context(), func(r store.Reader) error {
		e, err := r.Entry(t.Context(), p.done.Now().Seq)
		events = bytes.ReplaceAll(e.Body, []byte("\n"), nil)
		return err
	}))
	p.Must(os.WriteFile(filepath.Join(host.home, "events.jsonl"), events, 0o600))
	p.Must(os.WriteFile(filepath.Join(host.home, "policy.yaml"), []byte(strings.ReplaceAll(p.policy, "then: review", "then: deny")), 0o600))
	check := func(m terminal, args ...string) {
		if shown := m.run(0, "", args...).text; leaks(shown) {
			t.Errorf("%v prints %s", args, regexp.MustCompile(`(?i).{0,150}`+canary).FindString(shown))
		}
	}
	for _, c := range p.calls {
		check(host, "show", c.ID)
	}
	check(remote, "show", p.done.ID)
	for _, format := range []string{"text", "json", "csv", "html"} {
		check(host, "report", "--format", format)
	}
	p.done.Terminate() // so that follow ends
	for _, format := range []string{"text", "json"} {
		for _, command := range []string{"queue", "calls", "exceptions", "status", "report"} {
			check(remote, command, "--format", format)
		}
		check(remote, "follow", p.done.Session, "--last", "100", "--format", format)
		check(host, "policy", "replay", "policy.yaml", "--format", format)
		check(host, "policy", "eval", "events.jsonl", "--policy", "policy.yaml", "--format", format)
	}
	check(host, "export", "--out", "all.zip", "--include-secrets")
	check(host, "verify", "all.zip", "--record", "DEV-1")
	check(host, "verify")
}

func TestWorkerIsGrantedTheRealInput(t *testing.T) {
	p := plantCredentials(t)
	token, err := p.Identity.AddToken(gatetest.Worker, service.Executor)
	p.Must(err)
	worker := client.Client{URL: p.url, Secret: token}
	var x api.Execution
	p.Must(worker.Do(t.Context(), http.MethodPost, "/executions", protocol.Claim{Session: p.claimable.Session, Call: p.claimable.ID}, &x))
	if wire.Digest([]byte(x.InputText)) != p.claimable.Now().InputDigest || !strings.Contains(string(x.Input), plantedToken) {
		t.Errorf("the grant is %+v", x)
	}
}

func TestPackHoldsCredentialsOnlyByChoice(t *testing.T) {
	p := plantCredentials(t)
	host := p.host()
	size := func() int64 {
		n, err := p.Store.Size(t.Context())
		p.Must(err)
		return n
	}
	before := size()
	host.run(1, "", "export", "--out", "all.zip").has("the session "+p.done.Session, "the call "+p.done.ID, "--include-secrets")
	host.run(1, "", "export", "--out", "all.zip", "--record", "DEV-1").has("the call "+p.done.ID, "--include-secrets")
	if left, _ := os.ReadDir(host.home); len(left) > 0 || size() != before {
		t.Errorf("refused exports left %v, and %d entries", left, size()-before)
	}
	p.terminal("auditor").run(1, "", "export", "--out", "all.zip").has("the call "+p.done.ID, "--include-secrets")
	host.run(0, "", "export", "--out", "clean.zip", "--session", p.clean.Session)
	host.run(1, "", "export", "--out", "clean.zip", "--include-secrets").has("clean.zip exists, and is not replaced")
	host.run(0, "", "verify", "clean.zip").has("The pack of the session")
	host.run(0, "", "export", "--out", "all.zip", "--include-secrets").has("exported with secrets included")
	host.run(0, "", "verify", "all.zip").has("exported with secrets included")

	v := p.visitor("auditor")
	form := url.Values{"by": {"record"}, "record": {"DEV-1"}}
	if status, page := v.do(http.MethodPost, "/export", form); status != http.StatusConflict || !strings.Contains(page, p.done.ID) {
		t.Errorf("without the choice, the console answers %d: %.300q", status, page)
	}
	form.Set("include_secrets", "yes")
	_, downloaded := v.do(http.MethodPost, "/export", form)
	if n := strings.Count(v.get("/export"), ", with secrets included."); n != 2 {
		t.Errorf("the log shows %d exports with secrets, want 2", n)
	}
	written, err := os.ReadFile(filepath.Join(host.home, "all.zip"))
	p.Must(err)
	for _, zipped := range [][]byte{written, []byte(downloaded)} {
		z, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
		p.Must(err)
		for _, f := range z.File {
			content, err := fs.ReadFile(z, f.Name)
			p.Must(err)
			asReceived := strings.HasPrefix(f.Name, "entries/") || strings.HasPrefix(f.Name, "configurations/") || f.Name == "pack.json"
			if leaks(string(content)) && !asReceived {
				t.Errorf("%s has %s", f.Name, regexp.MustCompile(`(?i).{0,150}`+canary).Find(content))
			}
			if slices.Contains([]string{"report.html", "README.txt"}, f.Name) && !bytes.Contains(content, []byte("with secrets included")) {
				t.Errorf("%s does not say that the pack has secrets", f.Name)
			}
		}
	}
}
