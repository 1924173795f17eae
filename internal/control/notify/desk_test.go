package notify_test

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/health"
)

const consoleURL = "https://holdpoint.example.org"

// desk is a gate with a notifier. When the test ends, no log line and no entry may hold a secret.
type desk struct {
	*gatetest.Stage
	t        testing.TB
	mail     *mailServer
	hook     *hookServer
	channels []notify.Channel
	notifier *notify.Notifier
	logged   bytes.Buffer
	log      *slog.Logger
}

func newDesk(t testing.TB, config store.Config) *desk {
	d := &desk{Stage: gatetest.New(t, config), t: t, mail: newMailServer(t, noTLS), hook: newHookServer(t)}
	d.log = slog.New(slog.NewTextHandler(&d.logged, nil))
	t.Cleanup(func() {
		written := d.logged.String()
		for _, e := range d.serviceEntries() {
			written += string(e.Data)
		}
		if strings.Contains(written, "SECRET") {
			t.Errorf("a secret was written down: %s", written)
		}
	})
	return d
}

// mailDesk sends e-mail, and hookDesk signed webhooks, under a policy.
func mailDesk(t *testing.T, source string) *desk {
	d := newDesk(t, storetest.SQLite(t))
	d.Start(source, false)
	return d.on(d.email())
}

func hookDesk(t *testing.T, config store.Config) *desk {
	d := newDesk(t, config)
	d.Start(gatetest.Policy, false)
	return d.on(d.webhook())
}

func (d *desk) must(c notify.Channel, err error) notify.Channel {
	d.t.Helper()
	d.Must(err)
	return c
}

func smtpOf(m *mailServer) notify.SMTP {
	return notify.SMTP{
		URL: "smtp://holdpoint@" + m.addr, Password: smtpPassword, From: "Holdpoint <holdpoint@example.org>",
		Fallback: "fallback@example.org",
	}
}

func (d *desk) email() notify.Channel   { return d.must(notify.Email(smtpOf(d.mail))) }
func (d *desk) webhook() notify.Channel { return d.must(notify.Webhook(d.hook.url, hookSecret)) }

// on switches channels on, and makes a first pass.
func (d *desk) on(channels ...notify.Channel) *desk {
	d.channels = channels
	d.restart()
	d.after(0)
	return d
}

func (d *desk) restart() { d.notifier = notify.New(d.Store, d.channels, consoleURL, d.log) }

// after lets time pass, and makes a pass.
func (d *desk) after(wait time.Duration) {
	d.t.Helper()
	d.Pass(wait)
	d.Must(d.Gate.Tick(d.t.Context()))
	d.Must(d.notifier.Pass(d.t.Context()))
}

// mails checks who gets what within the longest quiet: "subject: user user", in any order.
func (d *desk) mails(want ...string) []letter {
	d.t.Helper()
	d.after(2 * time.Minute)
	d.after(0) // for what the first pass handed to the fallback
	letters, users := d.mail.take(), map[string][]string{}
	for _, l := range letters {
		subject := strings.TrimPrefix(l.subject, "[Holdpoint] ")
		users[subject] = append(users[subject], strings.TrimSuffix(l.to, "@example.org"))
	}
	var got []string
	for _, subject := range slices.Sorted(maps.Keys(users)) {
		slices.Sort(users[subject])
		got = append(got, subject+": "+strings.Join(users[subject], " "))
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		d.t.Fatalf("got mail %q, want %q", got, want)
	}
	return letters
}

// posts checks the titles of what the webhook gets in a pass after a wait.
func (d *desk) posts(wait time.Duration, want ...string) []post {
	d.t.Helper()
	d.after(wait)
	posts := d.hook.take()
	var got []string
	for _, p := range posts {
		got = append(got, decode[payload](d.t, p).Data.Title)
	}
	if !slices.Equal(got, want) {
		d.t.Fatalf("got posts %q, want %q", got, want)
	}
	return posts
}

func (d *desk) append(r store.Record) {
	d.t.Helper()
	d.Must(d.Store.Update(func(tx *store.Tx) error {
		tx.Append(r)
		return nil
	}))
}

// account adds or replaces an account that has one role, an address and no password.
func (d *desk) account(user, role string, edits ...func(*service.Account)) {
	d.t.Helper()
	a := service.Account{User: user, Name: user, Email: user + "@example.org", Grants: []service.RoleGrant{{Role: role}}, Enrolled: true}
	for _, edit := range edits {
		edit(&a)
	}
	d.append(store.Record{Kind: service.KindAccount, Key: user, Data: a})
}

// staff adds an account for each role, under the role's name.
func (d *desk) staff(roles ...string) *desk {
	for _, role := range roles {
		d.account(role, role)
	}
	return d
}

func (d *desk) lock(user string) {
	d.append(store.Record{Kind: service.KindAccess, Key: user, Data: service.Access{Act: service.Locked}})
}

func (d *desk) parse(source string) *policy.Policy {
	p, err := policy.Parse("policy.yaml", []byte(source))
	d.Must(err)
	return p
}

func (d *desk) state() *service.State {
	state, err := d.Store.Service(d.t.Context())
	d.Must(err)
	return state
}

func (d *desk) sign(user string, act evidence.Act, decision string, subject evidence.Subject) {
	d.t.Helper()
	d.Must(gatetest.Sign(d.Gate, user, evidence.Statement{
		Act: act, Subject: subject, Decision: decision, Reason: marker, Reference: marker,
	}))
}

// exception opens one in a session, or adds to it, and returns its id.
func (d *desk) exception(session string) string {
	return d.Attempt(session, marker, `{}`, gatetest.Denied).Now().Raised[0]
}

// burst records n paused calls to a tool in one session.
func (d *desk) burst(n int, tool string) {
	events := make([]wire.Event, n)
	for i := range events {
		events[i] = d.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "` + tool + `", "input": {}, ` + gatetest.Asks)
		d.Pass(-time.Second + time.Microsecond)
	}
	d.Read(d.Session(), events...)
}

func (d *desk) serviceEntries() []evidence.Entry {
	entries, err := d.Store.Entries(context.Background(), "", 0, 10_000)
	d.Must(err)
	return entries
}

// recorded lists the log's notices.
func (d *desk) recorded() (notices []service.Notice) {
	for _, e := range d.serviceEntries() {
		if e.Kind == service.KindNotice {
			var n service.Notice
			d.Must(json.Unmarshal(e.Data, &n))
			notices = append(notices, n)
		}
	}
	return notices
}

func (d *desk) troubles() []health.Trouble {
	h, err := health.Read(d.t.Context(), d.Store.Reader, &service.State{}, d.Store.Now())
	d.Must(err)
	return h.Channels
}
