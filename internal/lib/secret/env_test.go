package secret_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

func TestASecretIsReadFromAFileAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	t.Setenv("SOME_KEY_FILE", path)
	for content, want := range map[string]string{
		"k y":                            "k y",
		"k y\n\n":                        "k y",
		"\ufeffk y\r\n":                  "k y",
		"\xff\xfek\x00y\x00\r\x00\n\x00": "ky",
		"":                               "SOME_KEY_FILE names an empty file",
		"\ufeff \r\n":                    "SOME_KEY_FILE names an empty file",
		strings.Repeat("k", 64<<10+1):    "SOME_KEY_FILE names a file of over 64 KiB, which is no secret",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := secret.FromEnv("SOME_KEY")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.20q gave %.80q, want %q", content, got, want)
		}
	}
}
