package console_test

import (
	"cmp"
	"context"
	"maps"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// registered returns the pattern of every route, from the source, since a ServeMux lists none.
func registered(t *testing.T) (patterns []string) {
	files, _ := filepath.Glob("*.go") // the pattern is well formed
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`\.Handle(?:Func)?\(([^,]+),`).FindAllStringSubmatch(string(source), -1) {
			patterns = append(patterns, strings.NewReplacer(`"`, "", "+CallbackPath", console.CallbackPath).Replace(match[1]))
		}
	}
	return patterns
}

// route is a request, and the status that each user gets. "in" is a redirect to the sign-in page.
type route struct {
	pattern, want, path string
	form                url.Values
}

const open, read, work, administer = "200 200 200 200 200", "in 200 200 200 200", "in 403 303 303 303", "in 403 303 403 403"

func TestEveryRouteAsEveryRoleAndAsNobody(t *testing.T) {
	s := newDesk(t)
	server := httptest.NewServer(console.New(console.Config{Store: s.Store, Gate: s.Gate, Identity: s.Identity,
		Instruct: func(_ context.Context, user, session, message string) error {
			_, err := s.Gate.Instruct(user, session, message)
			return err
		}}))
	defer server.Close()
	s.url = server.URL
	s.Person("auditor", "Site auditor", "auditor")
	s.Person("admin", "Administrator", "admin")
	s.Person("lead", "QA lead", "qa-lead")
	waiting, signed := s.Ask("close", `{}`), s.Ask("close", `{}`)
	exception := s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Now().Raised[0]
	stopped := s.Session()
	s.Stop(service.Stop{Session: stopped, By: "owner", Reason: "A drill."})
	s.Must(s.Gate.Propose("owner", rig.ParsePolicy(t, looser), "next.yaml"))
	state, err := s.Store.Service(t.Context())
	s.Must(err)
	entry := func(seq int64) string { return strconv.FormatInt(seq, 10) }
	approval := s.as("reviewer").get(path(signed)).signing(wire.Allow)

	// Only the last has a role that the calls need.
	users := []string{"", "auditor", "admin", "owner", "reviewer"}
	rows := []route{
		{"/", "404 404 404 404 404", "/nowhere", nil},
		{"GET /static/{file}", open, "/static/live.js", nil},
		{"GET /{$}", read, "/", nil},
		{"GET /export", read, "", nil},
		{"POST /export", read, "", url.Values{"by": {"session"}, "session": {waiting.Session}}},
		{"GET /frame", read, "", nil},
		{"GET /next", "in 303 303 303 303", "", nil},
		{"GET /calls", read, "", nil},
		{"GET /calls/{session}/{id}", read, path(waiting), nil},
		{"GET /calls/{session}/{id}/json", read, path(waiting) + "/json", nil},
		{"POST /calls/{session}/{id}/owner", work, path(waiting) + "/owner", url.Values{"owner": {"reviewer"}}},
		{"POST /sign/challenge", "403 409 409 409 200", "", approval},
		{"POST /sign", "403 409 409 409 303", "", approval},
		{"GET /calls/{session}/{id}/notes", read, path(waiting) + "/notes", nil},
		{"GET /records", read, "", nil},
		{"GET /records/{key}", read, "/records/" + s.Ask("update", deviation).Now().RecordKey(), nil},
		{"GET /sessions", read, "", nil},
		{"GET /sessions/{session}", read, "/sessions/" + waiting.Session, nil},
		{"POST /sessions/{session}/interrupt", work, "/sessions/" + waiting.Session + "/interrupt", nil},
		{"POST /sessions/{session}/messages", work, "/sessions/" + s.Session() + "/messages", url.Values{"message": {"Go on."}}},
		{"GET /exceptions/together", read, "", nil},
		{"GET /exceptions", read, "", nil},
		{"GET /exceptions/{id}", read, "/exceptions/" + exception, nil},
		{"POST /exceptions/{id}/owner", work, "/exceptions/" + exception + "/owner", url.Values{"owner": {"owner"}}},
		{"GET /stops", read, "", nil},
		{"POST /stops", work, "", url.Values{"scope": {"session:" + stopped}}},
		{"GET /stops/{entry}", read, "/stops/" + entry(state.Stops[0].Entry), nil},
		{"GET /policy", read, "", nil},
		{"POST /policy", "in 403 400 400 400", "", nil},
		{"GET /policy/proposal", read, "", nil},
		{"GET /policy/{entry}", read, "/policy/" + entry(state.PolicyEntry), nil},
		{"GET /policy/{entry}/yaml", read, "/policy/" + entry(state.PolicyEntry) + "/yaml", nil},
		{"GET /agents", read, "", nil},
		{"GET /agents/{hash}", read, "/agents/" + waiting.Now().Config.Hash, nil},
		{"GET /applications", read, "", nil},
		{"GET /account", read, "", nil},
		{"POST /account", "in 403 403 403 403", "", url.Values{"do": {"password"}, "new": {"one"}, "again": {"another"}}},
		{"GET /account/passkey/{token}", "in 404 404 404 404", "/account/passkey/spent", nil},
		{"GET /people", read, "", nil},
		{"POST /people", "in 403 200 403 403", "", url.Values{"user": {"second"}, "name": {"Second"}, "role": {"qa"}, "reason": {"New."}}},
		{"GET /people/{user}", read, "/people/lead", nil},
		{"GET /people/{user}/signatures", read, "/people/lead/signatures", nil},
		{"POST /people/{user}", administer, "/people/lead", url.Values{"do": {"grant"}, "reason": {"Moved."}, "role": {"qa"}}},
		{"GET /invite/{token}", "404 404 404 404 404", "/invite/spent", nil},
		{"POST /invite/{token}", "404 404 404 404 404", "/invite/spent", nil},
		{"GET /signin", open, "", nil},
		{"POST /signin", "403 403 403 403 403", "", url.Values{"user": {"nobody"}}},
		{"POST /signin/passkey", "403 403 403 403 403", "", nil},
		{"POST /signin/provider", "403 403 403 403 403", "", nil},
		{"GET " + console.CallbackPath, "403 403 403 403 403", "", nil},
		{"POST /signout", "in in in in in", "", nil},
	}

	rows = slices.Concat(dashboardRoutes(s), documentRoutes(s), retentionRoutes(s), controlRoutes(s), rows)

	clients := []*client{s.stranger()}
	for _, user := range users[1:] {
		clients = append(clients, s.as(user))
	}
	var tried []string
	for _, row := range rows {
		method, address, found := strings.Cut(row.pattern, " ")
		if !found {
			method = "GET"
		}
		var got []string
		for i, c := range clients {
			form := maps.Clone(row.form)
			if form.Has("password") {
				form.Set("user", users[i])
			}
			shown := c.do(method, cmp.Or(row.path, address), form)
			if got = append(got, strconv.Itoa(shown.status)); strings.HasPrefix(shown.header.Get("Location"), "/signin") {
				got[i] = "in"
			}
		}
		if tried = append(tried, row.pattern); strings.Join(got, " ") != row.want {
			t.Errorf("%s answers %q with %v, want %s", row.pattern, users, got, row.want)
		}
	}
	if all := registered(t); !slices.Equal(slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(tried))) {
		t.Errorf("each route needs one row. The routes are %q", all)
	}
	if signatures := signed.Now().Signatures; len(signatures) != 1 || signatures[0].User != "reviewer" {
		t.Errorf("the signatures are %v", signatures)
	}
}
