package system_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/system"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

func fetch(ctx context.Context, url, variable string) ([]byte, error) {
	return system.LookUp(ctx, policy.System{Credential: policy.Credential{Env: variable}}, policy.Query{URL: url}, "")
}

func TestALookupTakesOnlyABoundedAnswerFromTheAddressItself(t *testing.T) {
	const variable = "HOLDPOINT_LOOKUP_TEST"
	t.Setenv(variable, "a-token-for-tests")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/echo":
			_, _ = io.WriteString(w, r.Header.Get("Authorization"))
		case "/moved":
			http.Redirect(w, r, "/echo", http.StatusFound)
		case "/large":
			_, _ = w.Write(make([]byte, system.MaxAnswer+1))
		case "/silent":
			cancel()
			<-r.Context().Done()
		default:
			w.WriteHeader(http.StatusNotModified)
		}
	}))
	defer server.Close()

	if answer, err := fetch(ctx, server.URL+"/echo", variable); err != nil || string(answer) != "Bearer ***" {
		t.Errorf("got %q, %v", answer, err)
	}
	for _, tc := range [][3]string{
		{"/moved", variable, "302"}, {"/large", "", "larger than"}, {"/cached", "", "304"},
		{"/echo", variable + "_UNSET", "is not set"}, {"/silent", "", "canceled"},
	} {
		if answer, err := fetch(ctx, server.URL+tc[0], tc[1]); answer != nil || err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%s: got %d bytes and %v", tc[0], len(answer), err)
		}
	}
}
