package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/internal/dev/cloudtest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/simulator"
)

// behindDoor is a plant that reaches its simulator through a door, and has no credentials yet.
func behindDoor(t *testing.T) (*plant, *cloudtest.Door) {
	p := newPlant(t, plantPolicy)
	door := cloudtest.Open(t, p.Sim)
	p.env = append(door.Env(), "HOME="+p.home, "HOLDPOINT_DATA="+p.Options.Store.Dir)
	return p, door
}

// with returns the terminal with more variables.
func (m terminal) with(variables ...string) terminal {
	m.env = slices.Concat(m.env, variables)
	return m
}

func (s screen) hasNoSecret() screen {
	s.t.Helper()
	if strings.Contains(s.text, cloudtest.Secret) {
		s.t.Errorf("a secret is in:\n%s", s.text)
	}
	return s
}

const chooseWorkspace = "ANTHROPIC_WORKSPACE_ID=" + cloudtest.Workspace

// waysIn has the variables for each kind of credential.
var waysIn = map[string]func(*cloudtest.Door) []string{
	"auth token": func(d *cloudtest.Door) []string {
		return []string{"ANTHROPIC_AUTH_TOKEN_FILE=" + d.File("\ufeff"+cloudtest.APIKey+"\r\n"), chooseWorkspace}
	},
	"AWS API key": func(d *cloudtest.Door) []string {
		return []string{"HOLDPOINT_PLATFORM=aws", "ANTHROPIC_AWS_API_KEY_FILE=" + d.File(cloudtest.APIKey), chooseWorkspace}
	},
	"federation": func(d *cloudtest.Door) []string { return append(d.Federation(), chooseWorkspace) },
	"AWS role":   (*cloudtest.Door).AWSRole,
	"Google":     (*cloudtest.Door).Google,
}

func TestOnEachPlatformCallsAreAnsweredAndTheProxyForwards(t *testing.T) {
	t.Parallel()
	for name, variables := range waysIn {
		t.Run(name, func(t *testing.T) {
			p, door := behindDoor(t)
			p.terminal = p.with(variables(door)...)
			token, _ := p.secret("token", "add", "portal", "--role", "application")
			p.serve("--policy", "policy.yaml", "--proxy-listen", "127.0.0.1:0")
			session := p.Session()
			p.Await(session.Attempt(searching)[0], call.RuleAllowed, call.StateReconciled)
			log, err := os.ReadFile(p.log)
			p.must(err)
			proxy := string(regexp.MustCompile(`proxy=(\S+)`).FindSubmatch(log)[1])
			app := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(proxy), option.WithAPIKey(token))
			useProxy(p, session, app)

			if tokens := door.Issued.Load(); tokens > 1 {
				t.Errorf("%d tokens were fetched, and one would do", tokens)
			}
			if pinned := p.state().Workspace; pinned != cloudtest.Workspace {
				t.Errorf("the store is of the workspace %q", pinned)
			}
			p.kill()
			p.run(0, "", "inspect", session.ID).hasNoSecret().has("qms")
			p.run(0, "", "qualify", "--live", "--yes", "--case", "budget").hasNoSecret().has("against "+door.URL, "1 held")
			other := p.with("ANTHROPIC_GOOGLE_CLOUD_BASE_URL=" + door.URL + "/google/workspaces/wrkspc_other/invoke")
			for _, command := range []string{"sync", "doctor"} {
				other.run(1, "", command, "--workspace", "wrkspc_other").has(`this store is of the workspace "wrkspc_simulator"`)
			}
		})
	}
}

// useProxy makes each kind of request as an application: an upload, a write, a stream, and one for another workspace.
func useProxy(p *plant, session *simulator.Session, app anthropic.Client) {
	t, ctx := p.t, p.t.Context()
	content := bytes.Repeat([]byte("lot 7,released\n"), 100_000)
	file, err := app.Files.Upload(ctx, anthropic.FileUploadParams{File: anthropic.File(bytes.NewReader(content), "lots.csv", "text/csv")})
	p.must(err)
	if file.SizeBytes != int64(len(content)) {
		t.Errorf("%d of %d bytes arrived", file.SizeBytes, len(content))
	}
	var stream *http.Response
	p.must(app.Get(ctx, "v1/sessions/"+session.ID+"/events/stream?beta=true", nil, &stream))
	defer stream.Body.Close()
	p.must(app.Post(ctx, "v1/sessions/"+session.ID+"/events", []byte(`{"events": [{"type": "user.interrupt"}]}`), nil))
	if _, err := io.ReadFull(stream.Body, make([]byte, 10)); err != nil {
		t.Errorf("the stream gave %v", err)
	}
	p.must(app.Delete(ctx, "v1/files/"+file.ID, nil, nil))
	err = app.Get(ctx, "v1/sessions", nil, nil, option.WithHeader("anthropic-workspace-id", "wrkspc_other"))
	if err == nil || !strings.Contains(err.Error(), "This proxy serves one workspace") {
		t.Errorf("another workspace gave %v", err)
	}
}

func TestAFailedCredentialStopsTheStartAndDoctorNamesTheSameCause(t *testing.T) {
	p, door := behindDoor(t)
	spanning := simulator.Start(simulator.Options{KeySpansWorkspaces: true})
	t.Cleanup(spanning.Close)
	set := func(base []string, more ...string) []string { return slices.Concat(base, more) }
	federation, onAWS := set(door.Federation(), chooseWorkspace), []string{"HOLDPOINT_PLATFORM=aws", chooseWorkspace}
	wrong, old := door.File(cloudtest.Secret), cloudtest.Secret+"-old"
	user := door.File(`{"type": "authorized_user", "refresh_token": "` + old + `", "token_uri": "` + door.URL + `/google/token"}`)
	for cause, variables := range map[string][]string{
		"no API key was found":                        nil,
		"federation lacks ANTHROPIC_ORGANIZATION_ID":  {"ANTHROPIC_FEDERATION_RULE_ID=fdrl_1", "ANTHROPIC_IDENTITY_TOKEN=" + old},
		"refused the API key with 401":                {"ANTHROPIC_API_KEY=" + cloudtest.Secret},
		"refused the API key as expired":              {"ANTHROPIC_API_KEY=" + old},
		"needs a workspace for the API key":           spanning.Env(),
		`no workspace "wrkspc_other" for the API key`: set(spanning.Env(), "ANTHROPIC_WORKSPACE_ID=wrkspc_other"),
		"the chosen workspace is not an id":           set(spanning.Env(), "ANTHROPIC_WORKSPACE_ID=Quality assurance"),
		`there is no platform "gcp"`:                  {"HOLDPOINT_PLATFORM=gcp"},

		"set ANTHROPIC_API_KEY or ANTHROPIC_API_KEY_FILE, not both": {"ANTHROPIC_API_KEY=" + old, "ANTHROPIC_API_KEY_FILE=" + wrong},
		"ANTHROPIC_API_KEY_FILE names a file that cannot be read":   {"ANTHROPIC_API_KEY_FILE=" + cloudtest.APIKey},
		"ANTHROPIC_API_KEY or its file must hold only the secret":   {"ANTHROPIC_API_KEY_FILE=" + door.File("# the key\n"+old)},
		"ANTHROPIC_WEBHOOK_SIGNING_KEY_FILE names an empty file":    {"ANTHROPIC_WEBHOOK_SIGNING_KEY_FILE=" + door.File(" \r\n")},

		`the profile "absent" is missing`:                        {"ANTHROPIC_PROFILE=absent"},
		"the token exchange was refused with 400, invalid_grant": set(federation, "ANTHROPIC_IDENTITY_TOKEN_FILE="+wrong),
		"ANTHROPIC_IDENTITY_TOKEN_FILE names a file that cannot": set(federation, "ANTHROPIC_IDENTITY_TOKEN_FILE=absent"),

		"the platform on AWS needs a workspace":                  {"HOLDPOINT_PLATFORM=aws"},
		"no AWS credentials were found":                          onAWS,
		"no AWS region was found":                                set(door.AWSKeys(), "AWS_REGION="),
		`the AWS profile "absent" is missing`:                    set(onAWS, "AWS_PROFILE=absent"),
		"refused the AWS credentials for the workspace":          set(door.AWSKeys(), "AWS_SECRET_ACCESS_KEY_FILE="+wrong),
		"refused the AWS credentials as expired":                 set(door.AWSKeys(), "AWS_SESSION_TOKEN="+old),
		"credentials was refused with 400, InvalidIdentityToken": set(door.AWSRole(), "AWS_WEB_IDENTITY_TOKEN_FILE="+wrong),

		"no Google credentials were found":                 {"HOLDPOINT_PLATFORM=google-cloud"},
		"GOOGLE_APPLICATION_CREDENTIALS names no file":     set(door.Google(), "GOOGLE_APPLICATION_CREDENTIALS={"+old+"}"),
		"Google token was refused with 400, invalid_grant": set(door.Google(), "GOOGLE_APPLICATION_CREDENTIALS="+user),
		`and the chosen one is "wrkspc_other"`:             set(door.Google(), "ANTHROPIC_WORKSPACE_ID=wrkspc_other"),
	} {
		m := p.with(variables...)
		for _, command := range [][]string{{"doctor"}, {"serve", "--listen", "127.0.0.1:0"}} {
			m.run(1, "", command...).hasNoSecret().has(cause)
		}
	}
	p.with(spanning.Env()...).run(1, "", "sync").has("needs a workspace", "--workspace")
	p.with(spanning.Env()...).run(0, "", "sync", "--workspace", cloudtest.Workspace)
	p.with(door.Federation()...).run(0, "", "sync", "--workspace", cloudtest.Workspace)
	p.with(door.AWSKeys()...).run(0, "", "sync")
}

func TestAnOutageOfWhoeverIssuesTokensStopsNoStart(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"federation", "AWS role", "Google"} {
		t.Run(name, func(t *testing.T) {
			p, door := behindDoor(t)
			p.terminal = p.with(waysIn[name](door)...)
			for status, cause := range map[int64]string{503: "is out of service, and answered 503", cloudtest.Disconnect: "got no answer"} {
				door.IssuerStatus.Store(status)
				p.run(1, "", "doctor").hasNoSecret().has(cause, "A server would start")
				p.serve("--policy", "policy.yaml")
			}
			door.IssuerStatus.Store(0)
			p.Await(p.Session().Attempt(searching)[0], call.RuleAllowed, call.StateReconciled)
		})
	}
}

func TestAServerThatNamesNoWorkspaceIsKnownByItsSessions(t *testing.T) {
	p, _ := behindDoor(t)
	p.terminal = p.with("ANTHROPIC_API_KEY=" + cloudtest.APIKey)
	p.Session().Attempt(updating)
	p.run(0, "", "sync")
	p.run(0, "", "sync")
	other := p.with(cloudtest.Open(t, rig.New(t, rig.Options{}).Sim).Env()...)
	for _, command := range []string{"sync", "doctor"} {
		other.run(1, "", command).has("has none of this store's latest sessions")
	}
}

func TestTheDatabaseAndATokenCanComeFromFiles(t *testing.T) {
	p, door := behindDoor(t)
	config := storetest.Postgres(t)
	m := p.with("HOLDPOINT_DATA="+config.Dir, "HOLDPOINT_DATABASE_FILE="+door.File("\ufeff"+config.Database+"\r\n"))
	m.secret("token", "add", "siem", "--role", "auditor")
	m.with("HOLDPOINT_DATABASE_FILE=absent").run(0, "", "token", "list", "--database", config.Database).has("siem")
	for _, command := range []string{"verify", "doctor"} {
		m.with("HOLDPOINT_DATABASE="+config.Database).run(1, "", command).has("set HOLDPOINT_DATABASE or HOLDPOINT_DATABASE_FILE, not both")
	}

	token, _ := p.secret("token", "add", "siem", "--role", "auditor")
	p.terminal = p.with("ANTHROPIC_API_KEY=" + cloudtest.APIKey)
	reader := p.with("HOLDPOINT_URL=" + p.serve())
	reader.with("HOLDPOINT_TOKEN_FILE="+door.File(token+"\n")).run(0, "", "queue")
	reader.with("HOLDPOINT_TOKEN_FILE="+door.File("")).run(1, "", "queue").has("HOLDPOINT_TOKEN_FILE names an empty file")
}
