package holdpoint_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint"
)

func TestTheGatesTokenComesFromAVariableOrAFile(t *testing.T) {
	const url = "https://holdpoint.example.org"
	file := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte("\ufeffsaved\r\n"), 0o600))
	for _, c := range []struct{ url, token, file, want string }{
		{url, "given", "", url + " given"},
		{url, "", file, url + " saved"},
		{url, "given", file, "set HOLDPOINT_TOKEN or HOLDPOINT_TOKEN_FILE, not both"},
		{url, "", file + ".absent", "HOLDPOINT_TOKEN_FILE names a file that cannot be read"},
		{url, "", os.DevNull, "HOLDPOINT_TOKEN_FILE names an empty file"},
		{url, "", "", "check HOLDPOINT_URL and HOLDPOINT_TOKEN"},
		{"", "given", "", "check HOLDPOINT_URL and HOLDPOINT_TOKEN"},
	} {
		t.Setenv("HOLDPOINT_URL", c.url)
		t.Setenv("HOLDPOINT_TOKEN", c.token)
		t.Setenv("HOLDPOINT_TOKEN_FILE", c.file)
		var got string
		if gate, err := holdpoint.RemoteFromEnv(); err != nil {
			got = err.Error()
		} else {
			got = gate.URL + " " + gate.Token
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}
