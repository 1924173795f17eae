package api_test

import (
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/download"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/lib/protocol"
	"github.com/holdpoint/holdpoint/internal/store"
)

const (
	console    = "https://holdpoint.example.org"
	controlled = gatetest.Policy + "change_control: {approver: qa}\n"
)

type server struct {
	*gatetest.Stage
	t   *testing.T
	url string
}

// serve has no watcher, so an instruction is recorded and goes no further.
func serve(t *testing.T, config store.Config) server {
	f := gatetest.New(t, config).Start(controlled, false)
	instruct := func(_ context.Context, user, session, message string) error {
		_, err := f.Gate.Instruct(user, session, message)
		return err
	}
	claim := func(_ context.Context, worker string, target gate.Target, _ time.Duration) (gate.Execution, error) {
		return f.Gate.Claim(t.Context(), worker, target, gatetest.Read)
	}
	s := httptest.NewServer(api.New(api.Config{
		Gate: f.Gate, Identity: f.Identity, Instruct: instruct, Claim: claim, Packs: &download.Packs{Store: f.Store}, URL: console,
	}))
	t.Cleanup(s.Close)
	return server{f, t, s.URL + protocol.Prefix}
}

// token adds a program, and returns its Authorization header.
func (s server) token(role string) string {
	secret, err := s.Identity.AddToken(role+"-token", role)
	s.Must(err)
	return "Bearer " + secret
}

// person adds someone who is named for their role, and returns their sign-in's Authorization header.
func (s server) person(role string) string {
	s.Person(role, "The "+role, role)
	return "Bearer " + decode[api.SignIn](s, basic(role, gatetest.Password), "POST /sign-in", nil).Secret
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// try makes a request such as "GET /calls". A body that is not a string is sent as JSON.
func (s server) try(authorization, route string, body any, header ...string) (int, string) {
	s.t.Helper()
	text, plain := body.(string)
	if body != nil && !plain {
		encoded, err := json.Marshal(body)
		s.Must(err)
		text = string(encoded)
	}
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(text))
	s.Must(err)
	request.Header.Set("Authorization", authorization)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s.Must(err)
	return response.StatusCode, string(answer)
}

// want makes a request whose answer must have the status, and hold each of the texts.
func (s server) want(status int, authorization, route string, body any, texts ...string) string {
	s.t.Helper()
	got, answer := s.try(authorization, route, body)
	if got != status {
		s.t.Errorf("%s gave %d, want %d: %.500s", route, got, status, answer)
	}
	for _, text := range texts {
		if !strings.Contains(answer, text) {
			s.t.Errorf("%s lacks %q: %.2000s", route, text, answer)
		}
	}
	return answer
}

func decode[T any](s server, authorization, route string, body any) (v T) {
	s.t.Helper()
	s.Must(json.Unmarshal([]byte(s.want(http.StatusOK, authorization, route, body)), &v))
	return v
}

func pathOf(c gatetest.Call) string { return "/calls/" + c.Session + "/" + c.ID }
