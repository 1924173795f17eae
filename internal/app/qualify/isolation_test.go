//go:build long

package qualify

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// passesInIsolation runs every case with each setting that could lead to the user's data or to a
// platform pointed at a trap on loopback, or at a path that must not come to exist.
func passesInIsolation(t *testing.T, program string) {
	var connections atomic.Int64
	trap := httptest.NewUnstartedServer(http.NotFoundHandler())
	trap.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	trap.Start()
	defer trap.Close()

	dir := filepath.Join(t.TempDir(), "a folder #1?")
	check(os.Mkdir(dir, 0o700))
	env := []string{"NO_PROXY=", "no_proxy=", "HOLDPOINT_DATABASE=postgres://" + trap.Listener.Addr().String() + "/evidence"}
	for value, names := range map[string]string{
		trap.URL: "ANTHROPIC_BASE_URL HOLDPOINT_URL HOLDPOINT_PUBLIC_URL HOLDPOINT_OIDC_ISSUER " +
			"OTEL_EXPORTER_OTLP_ENDPOINT HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy",
		filepath.Join(dir, "mine"): "HOLDPOINT_DATA HOLDPOINT_POLICY HOLDPOINT_TLS_CERT HOME XDG_CONFIG_HOME ANTHROPIC_CONFIG_DIR",
		"the-user's-own": "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_PROFILE ANTHROPIC_WEBHOOK_SIGNING_KEY " +
			"HOLDPOINT_TOKEN HOLDPOINT_LISTEN HOLDPOINT_ZONE",
	} {
		for name := range strings.FieldsSeq(names) {
			env = append(env, name+"="+value)
		}
	}
	r, code := runIn(t, dir, program, env)
	if code != 0 || r.Result != Passed {
		t.Errorf("the exit code is %d, the result %s, and the issues are %q", code, r.Result, r.Issues)
	}
	if left := must(os.ReadDir(dir)); len(left) > 0 || connections.Load() > 0 {
		t.Errorf("it made %d connections to the trap, and left %v", connections.Load(), left)
	}
	if want := fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(program)))); r.Build.SHA256 != want ||
		!strings.HasPrefix(r.Build.SDK, "v2.") {
		t.Errorf("the build is %+v, and its digest %s", r.Build, want)
	}
}
