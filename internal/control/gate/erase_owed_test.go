package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestADamagedSessionHoldsUpNoOtherAndNoScrub(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, config store.Config) {
		a := retaining(t, config)
		calls := threeDueForErasure(a.Stage)
		shift := func(by int) {
			_, err := storetest.SQL(t, config).Exec(`UPDATE entries SET time = time + $1 WHERE seq = $2`, by, calls[1].Now().Seq)
			a.Must(err)
		}
		check := func(want string) (failures []string) {
			t.Helper()
			unscrubbed, err := a.Store.Unscrubbed(t.Context())
			a.Must(err)
			failures, err = gate.ErasureFailures(t.Context(), a.Store.Reader)
			a.Must(err)
			erased := func(i int) bool { return calls[i].Now().Erased != nil }
			got := fmt.Sprint(erased(0), erased(1), erased(2), unscrubbed, len(failures))
			if got != want {
				t.Fatalf("the three sessions are erased, a scrub is owed, and failures: %s, want %s", got, want)
			}
			return failures
		}
		shift(1)
		a.Erase("owner", "qa")
		why := check("true false true false 1")[0]
		if !strings.Contains(why, calls[1].Session) || !strings.Contains(why, "holdpoint verify") {
			t.Errorf("the cause is %q", why)
		}
		shift(-1)
		a.Must(a.Gate.ResumeErasures(t.Context()))
		check("true true true false 0")
	})
}
