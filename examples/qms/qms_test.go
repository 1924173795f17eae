package qms_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/examples/qms"
)

func TestRecordChangesOnceAndOnlyFromItsVersion(t *testing.T) {
	system := qms.New(qms.Record{ID: "DEV-1", Version: 3, Fields: map[string]string{"status": "open"}})
	server := httptest.NewServer(system.Handler("secret"))
	defer server.Close()
	const (
		patch   = "PATCH /api/deviations/DEV-1"
		closing = `{"expected_version": 3, "fields": {"status": "<closed>"}, "by": "clerk"}`
		receipt = `{"version":4,"audit_id":"AUD-0001"}`
	)
	for _, step := range []struct {
		route, token, key, body string
		status                  int
		want                    string
	}{
		{patch, "wrong", "a", closing, 401, "token"},
		{patch, "secret", "", closing, 400, "idempotency key"},
		{patch, "secret", "a", strings.Replace(closing, "status", "colour", 1), 400, "no field"},
		{patch, "secret", "a", closing, 200, receipt},
		{patch, "secret", "a", closing, 200, receipt},
		{patch, "secret", "a", strings.Replace(closing, "3", "4", 1), 400, "used for another"},
		{patch, "secret", "b", closing, 409, "at version 4"},
		{"GET /api/deviations/DEV-1", "", "", "", 200, `"version":4`},
		{"GET /api/deviations/DEV-2", "", "", "", 404, "no such record"},
		{"GET /", "", "", "", 200, "<del>open</del> → &lt;closed&gt;"},
	} {
		method, path, _ := strings.Cut(step.route, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, strings.NewReader(step.body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{"Authorization": {"Bearer " + step.token}, "Idempotency-Key": {step.key}}
		response, err := server.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || response.StatusCode != step.status || !strings.Contains(string(body), step.want) {
			t.Errorf("%+v gave %d %s: %v", step, response.StatusCode, body, err)
		}
	}
	if trail := system.Trail(); len(trail) != 1 {
		t.Errorf("the trail is %+v, want one change", trail)
	}
}
