package qualify

import (
	"testing"
	"time"
)

func TestEveryCasePasses(t *testing.T) {
	r := must(Run(t.Context(), Options{Patience: 2 * time.Minute}))
	if r.Result != Passed {
		t.Errorf("the result is %s, and the issues are %q", r.Result, r.Issues)
	}
}
