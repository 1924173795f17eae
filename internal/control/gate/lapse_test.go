package gate_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

func TestAnApprovalLapsesWhenItsSignerMessagesTheSession(t *testing.T) {
	t.Parallel()
	f := feedUnder(t, gatetest.Policy, false)
	f.Person("qa", "QA reviewer", "qa")
	f.Person("owner", "Process owner", "process-owner")
	message := func(user string, c gatetest.Call, text string) {
		_, err := f.Gate.Instruct(user, c.Session, text)
		f.Must(err)
	}

	half := f.Ask("update", `{}`).Sign("qa", wire.Allow, "Checked.")
	message("qa", half, "") // an interrupt says nothing to the agent
	message("reviewer", half, "Go on.")
	if n := len(half.Now().Signatures); n != 1 {
		t.Errorf("%d signatures stand after another's message", n)
	}
	message("qa", half, "Go on.")
	if c := half.Sign("owner", wire.Allow, "Checked.").Now(); c.Decision != nil || len(c.Lapsed) != 1 ||
		verdict.Describe(c.Needed()) != "1 × qa" {
		t.Errorf("the decision is %+v, and the call needs %v", c.Decision, c.Needed())
	}

	unsent := f.Ask("other", `{}`).Sign("reviewer", wire.Allow, "Checked.")
	message("reviewer", unsent, "Go on.")
	if c := unsent.Now(); !c.Waiting() || len(c.Voided) != 1 || len(c.Signatures) != 0 {
		t.Errorf("the allow that had not left is %+v", c.Decision)
	}
}
