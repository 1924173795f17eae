package console_test

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/control/softkey"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
)

// formRow is one form of the console.
type formRow struct {
	pattern    string // of its route
	user, page string
	has        string // a text in its markup that tells it from the page's earlier forms
	action     string // where it goes, if a script sends it, or if the page shows it only after a fault

	open func(*client) shownForm // in place of those, for a form that only another form leads to

	typed      url.Values
	logs, says string // the kinds of entry that its act adds, and what the sender then reads
	repeats    bool   // it is a download, or changes nothing

	mistake url.Values // in place of some of typed; nil if nothing is typed
	cause   string
}

// fields returns the values of names and values in turn.
func fields(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Add(pairs[i], pairs[i+1])
	}
	return values
}

// everyForm returns rows that can be tried in their order.
func everyForm(s *site) []formRow {
	s.Person("reviewer", "QA reviewer", "reviewer", "qa")
	s.Person("owner", "Process owner", "process-owner")
	s.Person("admin", "Administrator", "admin")
	s.Person("lead", "QA lead", "qa-lead")
	s.Retain(1, "owner", "reviewer")
	oldSession(s)
	plan, _ := ranPilot(s)
	late := s.Ask("close", `{}`)
	review := s.as("reviewer").freeze("/audits", fields("zone", "UTC", "from", s.Store.Now().Format(time.DateOnly)))
	late.Sign("reviewer", evidence.Deny, "Not yet.")
	waiting, idle := s.Ask("close", `{}`), "/sessions/"+s.Session(`"status": "idle"`)
	exception := "/exceptions/" + s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied).Now().Raised[0]
	token, err := s.Identity.Invite("auditor", "Site auditor", []string{"auditor"})
	s.Must(err)
	const reason, password, another = "Checked <b>twice</b>,\r\nagainst \"the record\".", gatetest.Password, "another long password"
	signs := func(decision string) url.Values {
		return fields("decision", decision, "reason", reason, "role", "reviewer", "user", "reviewer", "password", password)
	}
	wrong, tomorrow := fields("password", "a wrong guess"), s.Store.Now().AddDate(0, 0, 1).Format(time.DateOnly)
	ofPerson := func(do, logs string) formRow {
		return formRow{pattern: "/people/{user}", user: "admin", page: "/people/lead", has: fmt.Sprintf(`value=%q`, do), logs: logs,
			typed: fields("reason", "Asked <b>twice</b>."), says: "The account is changed.",
			mistake: fields("reason", " "), cause: "Give a reason"}
	}
	grant, reset := ofPerson("grant", "account"), ofPerson("reset", "account access")
	grant.typed, grant.mistake, grant.cause = fields("role", "qa", "reason", "Trained."), fields("role", "qaa"), `did you mean "qa"?`
	title := ofPerson("title", "account")
	title.typed.Set("job_title", "Head of <QA>")
	reset.says = "http://localhost/invite/"
	passkeyLink := ofPerson("passkey-link", "access")
	passkeyLink.page, passkeyLink.says = s.providersUser(), "http://localhost/account/passkey/"

	return []formRow{
		{pattern: "/signin", page: "/signin", has: `name="password"`, typed: fields("user", "lead", "password", password),
			logs: "access", says: "Queue", mistake: wrong, cause: "password is wrong"},
		{pattern: "/signin/provider", page: "/signin", has: "/signin/provider", says: "On to your identity provider"},
		{pattern: "/signout", user: "lead", page: "/", has: "/signout", logs: "access", says: "You have signed out."},
		{pattern: "/invite/{token}", page: console.InvitePath(token), has: "again", typed: fields("password", password, "again", password),
			logs: "access account", says: "Your password is set.", mistake: fields("again", another), cause: "differ"},

		{pattern: "/calls/{session}/{id}/owner", user: "reviewer", page: path(waiting), has: "Take it", typed: fields("owner", "reviewer"),
			logs: "owner", says: "The owner is saved."},
		{pattern: "/sign/challenge", user: "reviewer", page: path(waiting), has: `action="/sign"`, action: "/sign/challenge",
			typed: signs(evidence.Deny), repeats: true, says: "statement", mistake: fields("reason", " "), cause: "Give a reason."},
		{pattern: "/sign", user: "reviewer", page: path(waiting), has: `action="/sign"`, typed: signs(evidence.Deny),
			logs: "signature decision", says: "QA reviewer", mistake: wrong, cause: "Nothing was signed."},
		{pattern: "/exceptions/{id}/owner", user: "reviewer", page: exception, has: "/owner",
			typed: fields("owner", "owner", "due", tomorrow),
			logs:  "owner", says: "are saved.", mistake: fields("due", "2027-01-01"), cause: "That due date has passed."},
		{pattern: "/sessions/{session}/interrupt", user: "owner", page: idle, has: "/interrupt",
			logs: "instruction", says: "your interrupt"},
		{pattern: "/sessions/{session}/messages", user: "owner", page: idle, has: "/messages", typed: fields("message", reason),
			logs: "instruction", says: "your message", mistake: fields("message", " "), cause: "Write a message."},
		{pattern: "/export", user: "owner", page: "/export", has: `value="session"`, typed: fields("session", waiting.Session),
			repeats: true, logs: "export export export", mistake: fields("session", "sesn_typo"), cause: "Nothing was done."},

		{pattern: "/retention/erasures", user: "owner", page: "/retention", has: "/erasures", logs: "erasure", says: "The list is frozen."},
		{pattern: "/audits", user: "reviewer", page: "/audits", has: `action="/audits"`, typed: january(),
			logs: "audit", says: "The review is frozen.", mistake: fields("sample", "1"), cause: "5 to 200"},
		{pattern: "/audits/{entry}/addenda", user: "reviewer", page: review, has: "/addenda", logs: "audit", says: "is frozen."},
		{pattern: "/pilots", user: "owner", page: "/pilots/new", has: `action="/pilots"`, typed: planForm(waiting.Now()),
			logs: "pilot-plan", says: "The plan is frozen.", mistake: fields("limit:attempted", "-1"), cause: "must be a number"},
		{pattern: "/pilots/{entry}/results", user: "owner", page: plan, has: "/results", logs: "pilot-result", says: "are frozen."},
		{pattern: "/retention/scrub", user: "owner", page: "/retention", has: "/holds", action: "/retention/scrub", says: "finished"},
		{pattern: "/retention/periods", user: "owner", page: "/retention", has: "/periods", typed: fields("days", "3650"),
			logs: "retention", says: "is proposed.", mistake: fields("days", "0"), cause: "1 to 36525 days"},
		{pattern: "/retention/holds", user: "owner", page: "/retention", has: "/holds", typed: fields("scope", "all", "reason", reason),
			logs: "hold", says: "The hold is in force.", mistake: fields("id", "DEV-1"), cause: "give none"},
		{pattern: "/policy", user: "owner", page: "/policy", has: "multipart", typed: fields("file", looser),
			logs: "proposal", says: "The policy is proposed.", mistake: fields("file", "rulez: []"), cause: "next.yaml:1"},
		{pattern: "/stops", user: "owner", page: "/stops", has: `action="/stops"`,
			typed: fields("scope", "workflow:deviations", "reason", reason),
			logs:  "stop", says: "Your stop is in force.", mistake: fields("reason", strings.Repeat("x", 4001)), cause: "up to 4000"},

		{pattern: "/account/zone", user: "owner", page: "/account", has: "own_zone", typed: fields("own_zone", "Europe/Dublin"),
			says: "Your time zone is saved.", mistake: fields("own_zone", "Cork"), cause: "is not a time zone"},
		{pattern: "/account", user: "owner", page: "/account", has: "begin-enrolment", typed: fields("user", "owner", "password", password),
			says: "Your device asks twice", mistake: wrong, cause: "password is wrong"},
		{pattern: "/account", user: "owner", page: "/account", has: `name="again"`,
			typed: fields("password", password, "new", another, "again", another),
			logs:  "access", says: "Your password is changed.", mistake: wrong, cause: "password is wrong"},
		{pattern: "/people", user: "admin", page: "/people", has: `action="/people"`,
			typed: fields("user", "second", "name", "Second <reviewer>", "role", "qa", "until", tomorrow, "reason", "Joins QA."),
			logs:  "account access", says: "http://localhost/invite/", mistake: fields("email", "nobody"), cause: "not an e-mail address"},
		grant, ofPerson("revoke", "account"), ofPerson("suspend", "account"), ofPerson("reinstate", "account"), reset,
		title, ofPerson("disable", "account"), passkeyLink,

		{pattern: "/access", user: "reviewer", page: "/access", has: `action="/access"`,
			logs: "access-review", says: "are frozen for review."},
		{pattern: "/criticality", user: "reviewer", page: "/criticality", has: `action="/criticality"`,
			typed: criticalityForm("deviations"), logs: "criticality", says: "The statement is proposed.",
			mistake: fields("rationale", " "), cause: "and the rationale"},
		{pattern: "/signin/passkey", open: firstPasskey, logs: "account access", says: "Queue"},
	}
}

// firstPasskey requires a second factor from then on, and answers the page that follows the password.
func firstPasskey(c *client) shownForm {
	c.Must(c.Identity.RequireSecondFactor(true))
	f := c.post("/signin", fields("user", "admin", "password", gatetest.Password)).form("", "/signin/passkey")
	var options struct {
		Challenge []byte `json:"challenge"`
	}
	escaped := regexp.MustCompile(`data-options="([^"]*)"`).FindStringSubmatch(f.html)[1]
	c.Must(json.Unmarshal([]byte(html.UnescapeString(escaped)), &options))
	answer, err := json.Marshal(softkey.New("http://localhost").Create(evidence.Hash(options.Challenge)))
	c.Must(err)
	return f.with(fields("name", "Work phone", "answer", string(answer)))
}
