package notify_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// marker is in all that an agent, a person or a policy's author writes.
const marker = "planted"

const markedPolicy = `version: 1
change_control: {approver: planted-role}
workflows: [{name: planted-flow, agents: [agent_planted]}]
rules:
  - name: planted-rule
    tier: controlled
    tools: ["mcp:qms/planted"]
    then: review
    why: A planted reason.
    review: {approvers: [{role: planted-role, count: 2}], escalate: {after: 1h, to: planted-lead}, expire: 48h}
    record: {system: planted, id: input.planted}
`

// everything makes each topic's notice go out, in the singular and as a digest where a page differs.
func (d *desk) everything() {
	settle := func() { d.after(time.Hour) }
	for user, role := range map[string]string{"one": "planted-role", "two": "planted-role", "lead": "planted-lead", "admin": "admin"} {
		d.account(marker+"-"+user, role, func(a *service.Account) { a.Email = user + "@example.org" })
	}
	session := func() string {
		return d.Session(`"title": "planted", "metadata": {"planted": "planted"}, "environment_id": "env_planted",
			"agent": {"id": "agent_planted", "name": "planted", "model": "planted", "system": "planted",
		"tools": [{"type": "mcp_toolset", "mcp_server_name": "qms"}]}`)
	}
	for n := range 2 {
		for range n + 1 {
			s := session()
			d.Read(s, d.Event(`"type": "user.message", "content": [{"type": "text", "text": "planted"}]`))
			c := d.Attempt(s, marker, `{"planted": "planted"}`, gatetest.Asks).Sign("planted-one", evidence.Allow, marker)
			d.Must(d.Gate.OwnCall(s, c.ID, call.Owner{User: "planted-two", By: "planted-one"}))
			d.Must(d.Gate.OwnException(d.exception(s), call.Owner{
				User: "planted-two", By: "planted-one", Due: d.Store.Now().Add(time.Minute),
			}))
		}
		settle()
		d.after(24 * time.Hour)
		d.after(24 * time.Hour)
	}
	d.lock("planted-one")
	d.account("planted-new", "planted-role", func(a *service.Account) { a.Email, a.InvitedBy = "new@example.org", "planted-admin" })
	d.Stop(service.Stop{Workflow: "planted-flow", By: "planted-one", Reason: marker})
	d.Must(d.Gate.Propose("planted-admin", d.parse(markedPolicy+"# planted\n"), "planted.yaml"))
	d.Must(d.Gate.Outage(marker))
	settle()
	d.sign("planted-one", evidence.ActRelease, evidence.Release, evidence.Subject{Entry: d.state().Stops[0].Entry})
	d.sign("planted-admin", evidence.ActPolicy, evidence.Adopt, evidence.Subject{Entry: d.state().Proposal.Entry})
	d.Must(d.Gate.Outage(""))
	settle()
}

func TestNoticesHoldNothingThatAnyoneWrote(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t))
	d.Start(markedPolicy, false)
	d.on(d.email(), d.webhook(), d.must(notify.Slack(d.hook.url)), d.must(notify.Teams(d.hook.url))).everything()

	var sent []string
	for _, l := range d.mail.take() {
		sent = append(sent, l.raw+l.body)
	}
	for _, p := range d.hook.take() {
		sent = append(sent, string(p.body))
	}
	for _, text := range sent {
		if strings.Contains(strings.ToLower(text), marker) {
			t.Errorf("a notice has the marker: %s", text)
		}
	}
	pairs := map[[2]string]bool{}
	for _, n := range d.recorded() {
		pairs[[2]string{n.Channel, n.Topic}] = true
	}
	const channels, topics = 4, 16
	if len(pairs) != channels*topics {
		t.Errorf("not every topic went out on every channel: %v", pairs)
	}
}

// visitor signs a new account in to the console, and returns a function that opens a path.
func (d *desk) visitor(role string) func(path string) (int, string) {
	server := httptest.NewServer(console.New(console.Config{Store: d.Store, Gate: d.Gate, Identity: d.Identity, Logger: d.log}))
	d.t.Cleanup(server.Close)
	d.Person("visiting-"+role, "Visitor", role)
	jar, err := cookiejar.New(nil)
	d.Must(err)
	client := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.PostForm(server.URL+"/signin", url.Values{"user": {"visiting-" + role}, "password": {gatetest.Password}})
	d.Must(err)
	response.Body.Close()
	return func(path string) (int, string) {
		response, err := client.Get(server.URL + path)
		d.Must(err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		d.Must(err)
		return response.StatusCode, string(page)
	}
}

func TestEveryLinkOpensAPage(t *testing.T) {
	d := newDesk(t, storetest.SQLite(t))
	d.Start(markedPolicy, false)
	d.on(d.email()).everything()
	link, paths := regexp.MustCompile(regexp.QuoteMeta(consoleURL)+`(\S*)`), map[string]bool{}
	for _, l := range d.mail.take() {
		paths[link.FindStringSubmatch(l.body)[1]] = true
	}
	if len(paths) < 9 {
		t.Errorf("some kind of link was not sent: %v", paths)
	}
	open := d.visitor("planted-role")
	for path := range paths {
		if status, _ := open(path); status != http.StatusOK {
			t.Errorf("%s answers %d", path, status)
		}
	}
}

func TestTheConsoleWarnsOfAFailingChannel(t *testing.T) {
	const warning = "Notices by webhook are not getting through."
	d := hookDesk(t, storetest.SQLite(t))
	open := d.visitor("qa")
	d.hook.refuses(http.StatusNotFound)
	d.Ask("other", `{}`)
	d.after(0)
	if _, page := open("/"); !strings.Contains(page, warning) || !strings.Contains(page, "404 Not Found") ||
		strings.Contains(page, "SECRET") {
		t.Errorf("the queue does not warn as it should: %s", page)
	}
	d.hook.answers(nil)
	d.after(time.Minute)
	if _, page := open("/"); strings.Contains(page, warning) {
		t.Error("the warning outlives the fault")
	}
}
