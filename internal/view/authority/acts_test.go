package authority

import (
	"errors"
	"slices"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/declared"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func TestEveryActHasAWholeRowAndOneFold(t *testing.T) {
	names := declared.Strings(t, "../../../evidence", "Act")
	for _, name := range names {
		act := evidence.Act(name)
		if row := Acts[act]; row.authority == nil || row.Sign == "" || !slices.Contains(evidence.Acts, act) {
			t.Errorf("the act %s is missing from Acts or evidence.Acts, or its row has a gap", act)
		}
		statement, err := evidence.Statement{Act: act}.Encode()
		if err != nil {
			t.Fatal(err)
		}
		signature := evidence.Entry{
			Kind: evidence.KindSignature, Payload: evidence.Payload{Salt: []byte("salt"), Data: []byte("{}"), Body: statement},
		}
		inSession := !errors.Is(call.Replay("s", nil).Apply(signature), fold.UnknownAct(act))
		inService := !errors.Is(new(service.State).Apply(signature), fold.UnknownAct(act))
		if inSession == inService {
			t.Errorf("the act %s is folded by a session's ledger: %t, and by the service's state: %t", act, inSession, inService)
		}
	}
	declared.InManual(t, "../../../docs/reference/api.md", names)
}
