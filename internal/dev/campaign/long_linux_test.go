//go:build long

package campaign

import (
	"flag"
	"fmt"
	"os/exec"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

var (
	firstSeed = flag.Uint64("seed", 2, "the seed of the first run")
	runs      = flag.Uint64("runs", 1, "how many runs to make on each database, each with the next seed")
	passes    = flag.Int("passes", 1, "how often a run injects each fault")
	only      = flag.String("faults", "", "a regular expression for the faults to inject; the default is all")
)

func TestCampaign(t *testing.T) {
	if _, err := exec.LookPath("prlimit"); err != nil {
		storetest.Missing(t, "prlimit, from util-linux")
	}
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { start(t, database, seed).run(*only, *passes) })
			}
		})
	}
}
