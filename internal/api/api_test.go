package api_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/api"
	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/dossier"
	"github.com/holdpoint/holdpoint/internal/gatetest"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/storetest"
	"github.com/holdpoint/holdpoint/internal/visible"
	"github.com/holdpoint/holdpoint/internal/wire"
)

type server struct {
	*gatetest.Feed
	t   *testing.T
	url string
}

func serve(t *testing.T, config store.Config) server {
	f := gatetest.New(t, config).Start(gatetest.Policy, false)
	s := httptest.NewServer(api.New(api.Config{Gate: f.Gate, Identity: f.Identity}))
	t.Cleanup(s.Close)
	return server{f, t, s.URL}
}

func (s server) bearer(role string) string {
	secret, err := s.Identity.AddToken(role, role)
	s.Must(err)
	return "Bearer " + secret
}

func (s server) get(authorization, path string, want int) []byte {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+path, nil)
	s.Must(err)
	request.Header.Set("Authorization", authorization)
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.Must(err)
	if response.StatusCode != want {
		s.t.Errorf("%s gave %d, want %d: %s", path, response.StatusCode, want, body)
	}
	return body
}

func decode[T any](s server, authorization, path string) (v T) {
	s.t.Helper()
	s.Must(json.Unmarshal(s.get(authorization, path, http.StatusOK), &v))
	return v
}

func TestEveryOperationChecksTheTokenFirst(t *testing.T) {
	s := serve(t, storetest.SQLite(t))
	auditor, executor, disabled := s.bearer(service.Auditor), s.bearer(service.Executor), s.bearer(service.Admin)
	s.Must(s.Identity.Disable(service.Admin))

	paths := decode[struct {
		Paths map[string]map[string]any `json:"paths"`
	}](s, "", "/api/v1/openapi.json").Paths
	if len(paths) == 0 {
		t.Fatal("the description has no operations")
	}
	for path, methods := range paths {
		if !strings.HasPrefix(path, "/api/v1/") || len(methods) != 1 || methods["get"] == nil {
			t.Errorf("this test does not cover %s", path)
		}
		invalid := regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "none") + "?limit=many"
		for _, authorization := range []string{"", "Bearer", "Bearer wrong", disabled, strings.Replace(auditor, "Bearer", "Basic", 1)} {
			s.get(authorization, invalid, http.StatusUnauthorized)
		}
		s.get(executor, invalid, http.StatusForbidden)
		s.get(auditor, invalid, http.StatusUnprocessableEntity)
	}
	s.get(auditor, "/api/v1/docs", http.StatusNotFound)
}

type list[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
}

func TestReads(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		s := serve(t, config)
		auditor := s.bearer(service.Auditor)
		waiting := s.Ask("update", `{"n": 12345678901234567890123}`)
		s.Ask("search", `{}`).Deliver()
		denied := s.Attempt(s.Session(), "purge", `{}`, gatetest.Denied)

		for path, want := range map[string]struct {
			total int
			id    string
		}{
			"calls?limit=1":                       {3, denied.ID},
			"calls?offset=2":                      {3, waiting.ID},
			"calls?class=server_denied":           {1, denied.ID},
			"calls?state=pending":                 {1, waiting.ID},
			"calls?tool=mcp:qms/update":           {1, waiting.ID},
			"calls?session_id=" + waiting.Session: {1, waiting.ID},
			"queue":                               {1, waiting.ID},
			"exceptions?cause=server_denial":      {1, denied.Now().Raised[0]},
		} {
			if got := decode[list[map[string]any]](s, auditor, "/api/v1/"+path); got.Total != want.total || len(got.Items) != 1 || got.Items[0]["id"] != want.id {
				t.Errorf("%s gave %v, want %v", path, got, want)
			}
		}
		for _, class := range append([]call.Class{call.Ungated, call.NoPermission}, call.Classes...) {
			s.get(auditor, "/api/v1/calls?class="+string(class), http.StatusOK)
		}
		s.get(auditor, "/api/v1/calls?class=approved", http.StatusUnprocessableEntity)
		s.get(auditor, "/api/v1/calls?status=pending", http.StatusUnprocessableEntity)
		s.get(auditor, "/api/v1/calls/"+waiting.Session+"/"+denied.ID, http.StatusNotFound)

		d, err := dossier.Of(t.Context(), s.Store.Reader, waiting.Session, waiting.ID)
		s.Must(err)
		want, err := visible.JSON(d)
		s.Must(err)
		if got := s.get(auditor, "/api/v1/calls/"+waiting.Session+"/"+waiting.ID, http.StatusOK); string(got) != string(want) {
			t.Errorf("the API gives\n%s\nand the dossier is\n%s", got, want)
		}
		if got := s.get(auditor, "/api/v1/exceptions/"+denied.Now().Raised[0], http.StatusOK); !strings.Contains(string(got), "high_risk") {
			t.Errorf("the exception lacks its payload: %s", got)
		}
	})
}

func TestDescriptionFitsTheDossier(t *testing.T) {
	s := serve(t, storetest.SQLite(t))
	s.Person("qa", "QA reviewer", "qa")
	c := s.Ask("update", "{\"deviation_id\": \"\xff\"}").Sign("qa", wire.Deny, "Unreadable.").Deliver().Confirm(wire.Allow).Result(false)
	schemas := decode[struct {
		Components struct {
			Schemas map[string]map[string]any `json:"schemas"`
		} `json:"components"`
	}](s, "", "/api/v1/openapi.json").Components.Schemas

	var check func(at string, schema map[string]any, value any)
	check = func(at string, schema map[string]any, value any) {
		if ref, ok := schema["$ref"].(string); ok {
			schema = schemas[strings.TrimPrefix(ref, "#/components/schemas/")]
		}
		properties, _ := schema["properties"].(map[string]any)
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				check(at+"[]", schema["items"].(map[string]any), item)
			}
		case map[string]any:
			required, _ := schema["required"].([]any)
			for _, name := range required {
				if value[name.(string)] == nil {
					t.Errorf("%s lacks the required %s", at, name)
				}
			}
			for name, inner := range value {
				if described, ok := properties[name].(map[string]any); ok {
					check(at+"."+name, described, inner)
				} else if properties != nil || schema["type"] != "object" {
					t.Errorf("%s.%s is not described", at, name)
				}
			}
		}
	}
	check("dossier", schemas["Dossier"], decode[any](s, s.bearer(service.Auditor), "/api/v1/calls/"+c.Session+"/"+c.ID))
}
