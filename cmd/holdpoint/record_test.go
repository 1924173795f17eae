package main

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

func TestATerminalSignsForTheVersionThatItShowedAndNotesTheOutput(t *testing.T) {
	system := gatetest.NewSystem(t)
	d := openDeskUnder(t, system.Policy())
	reviewer := d.signedIn("reviewer")
	_, id := d.waits("mcp:qms/update", `{"id": "DEV-1042", "changes": {"severity": "major\u001b[2K"}}`)
	rig.Eventually(t, "the record is looked up", func() bool { return d.Call(id).Seen != nil })

	system.Version.Store(8)
	reviewer.run(1, "A reason.\nreviewer\n"+gatetest.Password+"\n", "approve", id).
		has("qms DEV-1042", `"7" (fetched)`, `"minor" (fetched) → "major`, "not the one that you were shown")
	reviewer.sign("approve", id).has(`"8" (fetched)`, "decided: allow")
	d.Await(id, call.HumanAllowed, call.StateReconciled)

	rig.Eventually(t, "the call has an output", func() bool { return d.Call(id).NoteEntry() != 0 })
	reviewer.sign("note", id, "--as", "issues", "--reference", "DEV-1043").has("The whole output:", "| ok", "which found issues")
	reviewer.run(0, "", "show", id).has("human_allowed", `"notes"`, "DEV-1043")
}
