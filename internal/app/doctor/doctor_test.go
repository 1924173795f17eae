package doctor

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/google/go-cmp/cmp"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/source/platform"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/simulator"
)

const rules = `version: 1
workflows: [{name: deviations, agents: [agent_1]}, {name: labels, agents: [agent_2]}]
rules:
  - {name: update, tier: controlled, tools: ["mcp:qms/update"], workflows: [deviations],
     then: review, why: Changes a record., review: {approvers: [{role: qa, count: 2}]}}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// clinic is settings that work, on a simulator.
type clinic struct {
	Config
	t   *testing.T
	sim *simulator.Simulator
}

func newClinic(t *testing.T, place store.Config) *clinic {
	c := &clinic{t: t, sim: simulator.Start(simulator.Options{})}
	t.Cleanup(c.sim.Close)
	place.Dir = filepath.Join(place.Dir, "data")
	c.Config = Config{
		Settings: func() error { return nil }, Platform: platform.New(c.sim.ClientOptions()...), Store: place,
		Policy: write(t, filepath.Join(t.TempDir(), "policy.yaml"), rules), Limit: 2 * time.Minute,
	}
	return c
}

// serve opens the store and takes the policy, as a start does.
func (c *clinic) serve() *store.Store {
	s := storetest.Open(c.t, c.Store)
	p, err := policy.Load(c.Policy)
	must(c.t, err)
	must(c.t, gate.New(s).Start(service.Start{Command: "serve"}, p, c.Policy))
	return s
}

func (c *clinic) person(s *store.Store, user string, roles ...string) {
	people := identity.New(s)
	token, err := people.Invite(user, user, roles)
	must(c.t, err)
	must(c.t, people.Accept(c.t.Context(), token, "a password for tests"))
}

// finds runs the checks, and wants a line to begin with each pattern. No line may hold a secret,
// and each that is not ok must give a next step.
func (c *clinic) finds(patterns ...string) {
	c.t.Helper()
	var report string
	for _, f := range Run(c.t.Context(), c.Config) {
		report += fmt.Sprintf("%s %s: %s. %s\n", f.Result, f.Check, f.Detail, f.Next)
		if (f.Result == OK) != (f.Next == "") {
			c.t.Errorf("%+v", f)
		}
	}
	withoutVariables := strings.NewReplacer("OAUTH_SECRET", "", "CLIENT_SECRET", "").Replace(report)
	hasSecret := regexp.MustCompile(`SECRET|PRIVATE`).MatchString(withoutVariables)
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^"+pattern).MatchString(report) || hasSecret {
			c.t.Errorf("want %q and no secret in:\n%s", pattern, report)
		}
	}
}

// snapshot describes all that is under dir.
func snapshot(t *testing.T, dir string) (files []string) {
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path)
			files = append(files, fmt.Sprintf("%s %s %s %x", path, info.Mode(), info.ModTime(), sha256.Sum256(content)))
		}
		return err
	}))
	return files
}

func TestDoctorChangesNothing(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, place store.Config) {
		c := newClinic(t, place)
		untouched := func(patterns ...string) {
			t.Helper()
			before := snapshot(t, place.Dir)
			c.finds(patterns...)
			if diff := cmp.Diff(before, snapshot(t, place.Dir)); diff != "" {
				t.Errorf("the files changed:\n%s", diff)
			}
		}
		for range 2 { // the second would find a log that the first had made
			untouched("warning database: .* no log yet", "ok key: the first start", "ok files: the first start",
				"ok policy: it comes into force")
		}

		s := c.serve()
		size, err := s.Size(t.Context())
		must(t, err)
		healthy := []string{
			"ok credentials", "ok clock: .*platform", fmt.Sprintf(`ok database: .* entry %d\.`, size-1),
			"ok key: .*matches", "ok files: .*only its owner", "ok policy: it is the policy in force",
		}
		if place.Database != "" {
			healthy = append(healthy, "ok clock: .*database", "ok database: fsync")
		}
		crashed := filepath.Join(place.Dir, "crashed") // with a journal that nobody has open
		must(t, os.CopyFS(crashed, os.DirFS(c.Store.Dir)))
		c.finds(healthy...)
		must(t, s.Close())
		untouched(healthy...)
		c.Store.Dir = crashed
		untouched(healthy[2:4]...)

		if stats := c.sim.Stats(); stats.Reads != 5 || stats.Writes != 0 {
			t.Errorf("five runs made %+v", stats)
		}
	})
}

func TestFaultsOfTheStore(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, place store.Config) {
		c, other := newClinic(t, place), newClinic(t, storetest.SQLite(t))
		c.serve()
		other.serve()
		path := filepath.Join(c.Store.Dir, "signing.key")
		lines := func(c *clinic) []string {
			text, err := os.ReadFile(filepath.Join(c.Store.Dir, "signing.key"))
			must(t, err)
			return strings.SplitAfter(string(text), "\n")
		}
		own, foreign := lines(c), lines(other)

		must(t, os.Chmod(path, 0o644))
		c.finds("warning files: .*signing.key has mode 644")
		write(t, path, foreign[0]+foreign[1])
		c.finds("failed key: .*is not this store's key")
		write(t, path, foreign[0]+own[1])
		c.finds("failed key: .*signing.key")
		must(t, os.Remove(path))
		c.finds("failed key: .*signing.key")

		write(t, path, own[0]+own[1])
		change := func(query string, args ...any) {
			_, err := storetest.SQL(t, c.Store).Exec(query, args...)
			must(t, err)
		}
		change(`UPDATE entries SET time = $1`, time.Now().Add(time.Hour).UnixMicro())
		change(`UPDATE entries SET body = $1 WHERE kind = 'policy'`, []byte("version: 9"))
		change(`INSERT INTO entries SELECT 99, time, kind, hashes, session, key, salt, data, body FROM entries WHERE seq = 0`)
		c.finds("warning clock: the log's last entry", "failed policy: this build cannot read", "failed key: .*and it has 100")
		change(`UPDATE head SET format = 99`)
		c.finds("failed database: it has format 99", "warning key: not checked", "warning roles: not checked")
	})
}

func TestARotatedKeyAndAMovedStore(t *testing.T) {
	t.Parallel()
	c := newClinic(t, storetest.SQLite(t))
	s, path := c.serve(), filepath.Join(c.Store.Dir, "signing.key")
	retired, err := os.ReadFile(path)
	must(t, err)
	_, err = s.Rotate("", "It is due.")
	must(t, err)
	c.finds("ok key: .*matches")
	must(t, s.CloseForMove())
	write(t, path, string(retired))
	c.finds("failed key: .*not the log's present key", "failed database: .*closed by backup --move")
}

func TestFaultsOfPostgreSQL(t *testing.T) {
	t.Parallel()
	c := newClinic(t, storetest.Postgres(t))
	url := c.Store.Database
	c.Store.Database = url + "&default_transaction_read_only=on"
	c.finds("failed database: this user cannot write")
	c.Store.Database = url + "&dbname=SECRET"
	c.finds("failed database: .*no such database")
	c.Store.Database = "postgres://user:SECRET@127.0.0.1:port/x"
	c.finds("failed database: the database URL cannot be read")
}

func TestWhatCannotBeStagedIsJudged(t *testing.T) {
	for want, found := range map[string][]Finding{
		"ok":             judgeServer(store.Server{Writable: true}),
		"failed warning": judgeServer(store.Server{Writable: true, Unsynced: true, InClear: true}),
		"failed":         judgeVolume(volume{free: 1 << 20}, true),
		"warning":        judgeVolume(volume{free: 1 << 29}, true),
		"ok warning":     judgeVolume(volume{free: 1 << 40, unsafe: "NFS"}, true),
	} {
		var got []string
		for _, f := range found {
			got = append(got, string(f.Result))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("want %s: %+v", want, found)
		}
	}
	for ahead, want := range map[time.Duration]Result{4 * time.Second: OK, -6 * time.Second: Warning, 31 * time.Second: Failed} {
		if f := compareClock("theirs", ahead); f.Result != want {
			t.Errorf("%s ahead: %+v", ahead, f)
		}
	}
}

func TestThePolicyAndItsPeople(t *testing.T) {
	t.Parallel()
	c := newClinic(t, storetest.SQLite(t))
	c.finds(`warning roles: .* qa: 0 of 2 in deviations\.`, "warning roles: .* reviewer: 0 of 1 in deviations, 0 of 1 in labels")
	s := c.serve()
	c.person(s, "first", "qa", "reviewer")
	_, err := identity.New(s).Invite("invited", "Invited", []string{"qa"})
	must(t, err)
	c.finds("warning roles: .* qa: 1 of 2")
	c.person(s, "second", "qa")
	c.finds("ok roles: enough people can sign as qa, reviewer")

	file := c.Policy
	c.Policy = ""
	c.finds("ok policy: .*stays without a file")
	c.Policy = write(t, file, rules+"  - {name: broken}\n")
	c.finds("failed policy: .*policy.yaml:6", "warning roles: not checked")
	controlled := rules + "change_control: {approver: qa}\n"
	write(t, file, controlled)
	c.finds(`warning policy: it is not the policy in force.*SIGHUP\.`)

	c.serve()
	write(t, file, strings.Replace(controlled, "count: 2", "count: 3", 1))
	c.finds("warning policy: .*to propose it", "ok roles")
	c.serve()
	c.finds("warning policy: .*It is proposed")
	write(t, file, rules)
	c.finds("warning policy: This policy drops change_control")
	c.Policy = ""
	c.finds("ok policy: .*stays without a file")
}

func TestAnyRoleOfAChoiceWillDoButNobodyCountsTwice(t *testing.T) {
	t.Parallel()
	c := newClinic(t, storetest.SQLite(t))
	write(t, c.Policy, "version: 1\nunmatched: {approvers: [{any_of: [qa, deputy]}, {role: owner}]}\n")
	c.finds(`warning roles: too few people can sign as qa or deputy: 0 of 1\.`)
	s := c.serve()
	c.person(s, "first", "deputy", "owner")
	c.finds(`warning roles: too few people can sign as 1 × \(qa or deputy\) and 1 × owner: 1 of 2\.`)
	c.person(s, "second", "deputy")
	c.finds("ok roles: enough people can sign as owner, qa or deputy")
}

func TestThePlatformsAnswers(t *testing.T) {
	t.Parallel()
	for _, answer := range []struct {
		status int
		ahead  time.Duration
		want   []string
	}{
		{http.StatusUnauthorized, time.Hour, []string{"failed credentials: .*refused the API", "failed clock: .* behind the platform's"}},
		{http.StatusTooManyRequests, -time.Hour, []string{"warning credentials", "failed clock: .* ahead of the platform's"}},
		{http.StatusInternalServerError, 0, []string{"failed credentials: .*500", "warning clock: not checked"}},
		{http.StatusOK, 0, []string{"failed credentials: .*made no sense"}},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if w.Header()["Date"] = nil; answer.ahead != 0 {
				w.Header().Set("Date", time.Now().Add(answer.ahead).UTC().Format(http.TimeFormat))
			}
			w.WriteHeader(answer.status)
			fmt.Fprintf(w, `{"error": {"message": %q}}`, r.Header.Get("X-Api-Key"))
		}))
		c := newClinic(t, storetest.SQLite(t))
		c.Platform = platform.New(option.WithBaseURL(server.URL), option.WithAPIKey("SECRET"))
		c.finds(answer.want...)
		server.Close()
	}
}

func TestTheCertificatesEnd(t *testing.T) {
	t.Parallel()
	c := newClinic(t, storetest.SQLite(t))
	public, private, _ := ed25519.GenerateKey(nil)
	save := func(kind string, der []byte, err error) string {
		must(t, err)
		return write(t, filepath.Join(t.TempDir(), "pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	c.TLSKey = save("PRIVATE KEY", der, err)
	for days, want := range map[int]string{-1: "failed", 13: "warning", 15: "ok"} {
		template := &x509.Certificate{NotAfter: time.Now().AddDate(0, 0, days)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		c.TLSCert = save("CERTIFICATE", der, err)
		c.finds(want + " settings: the TLS certificate")
	}
	c.TLSKey = "SECRET"
	c.finds("failed settings: .*cannot be read")
}

func TestNoCheckOutlastsItsLimit(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	address := silent.Addr().String()

	c := newClinic(t, storetest.SQLite(t))
	c.Limit = 200 * time.Millisecond
	c.Platform = platform.New(option.WithBaseURL("http://"+address), option.WithAPIKey("SECRET"))
	c.Store.Database = "postgres://user:SECRET@" + address + "/SECRET"
	email, err := notify.Email(notify.SMTP{
		URL: "smtp://user@" + address, Password: "SECRET", From: "holdpoint@example.org", Fallback: "it@example.org",
	})
	must(t, err)
	c.Mail = email.Probe
	c.Settings = func() error {
		<-t.Context().Done()
		return context.Canceled
	}
	const late = ": .*(not answer in time|did not end)"
	c.finds("failed credentials"+late, "failed database"+late, "failed mail"+late, "failed settings"+late, "(warning|failed) clock")
}

func TestDoctorHoldsTheProxyAndItsTokensAgainstThePolicy(t *testing.T) {
	t.Parallel()
	c := newClinic(t, storetest.SQLite(t))
	c.finds("ok proxy: these settings have no --proxy-listen")
	write(t, c.Policy, strings.Replace(rules, "[agent_1]", "[agent_1], require: [proxy]", 1))
	c.finds("warning proxy: the policy requires the proxy, and")

	people := identity.New(c.serve())
	grants := []service.RoleGrant{{Role: service.Application, Workflow: "deviatons"}}
	_, err := people.Add(service.Account{User: "portal", Name: "portal", Token: true, Grants: grants})
	must(t, err)
	c.ProxyListen, c.Policy = "127.0.0.1:8422", ""
	c.finds("ok proxy: serve would offer it on 127.0.0.1:8422", `warning proxy: the token portal can start no session: .*"deviatons"`)
	c.Settings = func() error { return errors.New("--proxy-listen: no port") }
	c.finds("failed settings: --proxy-listen", "warning proxy: its address is not checked")
}

func TestDoctorSaysWhatShareOfSessionsCameThroughTheProxy(t *testing.T) {
	t.Parallel()
	c := newClinic(t, storetest.SQLite(t))
	s := c.serve()
	g := gate.New(s)
	_, err := identity.New(s).AddToken("portal", service.Application)
	must(t, err)
	session := func(id string, age time.Duration) wire.Snapshot {
		return wire.ParseSnapshot(fmt.Appendf(nil, `{"id": %q, "created_at": %q}`, id, time.Now().Add(-age).Format(time.RFC3339)))
	}
	state, err := s.Service(t.Context())
	must(t, err)
	request := service.Request{Caller: call.Caller{Application: "portal"}}
	admitted, err := g.Admit(gate.Request{Request: request, Policy: state.Policy, StartsSession: true})
	must(t, err)
	must(t, g.Answered(t.Context(), admitted, gate.Response{Status: http.StatusOK, Session: new(session("sesn_1", 0))}))
	must(t, g.Sessions(session("sesn_2", 0), session("sesn_3", time.Hour), session("sesn_4", 31*24*time.Hour)))

	c.finds(`ok proxy: 1 of 3 sessions \(33%\) came through it in the last 30 days`)
	c.ProxyListen = "127.0.0.1:8422"
	c.finds("warning proxy: 1 of 3 sessions .* revoke their API keys")
}
