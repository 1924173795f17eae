//go:build long

package simulator_test

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/simulator"
)

func TestUploadsEndAt500MB(t *testing.T) {
	r := newRig(t, simulator.Options{})
	r.ctx = t.Context() // a slow disk may need more than the rig's minute
	for size, want := range map[int64]int{500 << 20: 200, 500<<20 + 1: 413} {
		content := io.LimitReader(rand.NewChaCha8([32]byte{}), size)
		equal(t, "status", status(r.postForm(io.MultiReader(strings.NewReader(formStart), content, strings.NewReader(formEnd)))), want)
	}
}
