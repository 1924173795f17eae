// Package golden compares what users and their programs see with the files that pin it.
package golden

import (
	"flag"
	"os"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

var repin = flag.Bool("repin", false, "write the golden files again, for a change that users are meant to see")

// Check fails the test unless the file at path holds got.
func Check(t *testing.T, path, got string) {
	t.Helper()
	if *repin {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		diff := udiff.Unified(path, "now", string(want), got)
		t.Errorf("users would see a change; if it is meant, run the test with -repin\n%.4000s", diff)
	}
}
