package console_test

import (
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func TestStaticFilesKeepTheirTypesWhateverTheHostSays(t *testing.T) {
	want := map[string]string{".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	files, err := os.ReadDir("static")
	if err != nil {
		t.Fatal(err)
	}
	for extension := range want {
		before := mime.TypeByExtension(extension)
		t.Cleanup(func() { _ = mime.AddExtensionType(extension, before) })
		if err := mime.AddExtensionType(extension, "text/plain"); err != nil { // as Windows's registry can
			t.Fatal(err)
		}
	}
	c := newSite(t).stranger()
	for _, file := range files {
		got, _, err := mime.ParseMediaType(c.get("/static/" + file.Name()).is(http.StatusOK).header.Get("Content-Type"))
		if err != nil || got != want[filepath.Ext(file.Name())] {
			t.Errorf("%s is served as %q: %v", file.Name(), got, err)
		}
	}
}
