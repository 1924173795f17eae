package gatetest

import "github.com/holdpoint/holdpoint/internal/control/gate"

// Worker is the name under which Claim and Report act.
const Worker = "label-worker"

// Custom records a call to the custom tool print_label, in a session of its own.
func (f *Stage) Custom(input, permission string) Call {
	f.t.Helper()
	session := f.Session(`"agent": {"id": "agent_labeller", "version": 1, "name": "Labeller", ` +
		`"tools": [{"type": "custom", "name": "print_label"}]}`)
	e := f.Event(`"type": "agent.custom_tool_use", "name": "print_label", "input": ` + input + `, ` + permission)
	f.Read(session, e)
	return Call{session, e.ID, f}
}

// Claim has Worker claim the call, which must get the given answer.
func (c Call) Claim(want gate.Answer) Call {
	c.f.t.Helper()
	return c.claim(Worker, gate.Target{Session: c.Session, Call: c.ID}, want)
}

func (c Call) claim(worker string, target gate.Target, want gate.Answer) Call {
	c.f.t.Helper()
	x, err := c.f.Gate.Claim(c.f.t.Context(), worker, target, Read)
	if err != nil || x.Answer != want {
		c.f.t.Fatalf("the claim got %+v, want the answer %d: %v", x, want, err)
	}
	return c
}

// Report records what Worker says came of its grant.
func (c Call) Report(failed bool, result string) Call {
	c.f.t.Helper()
	c.f.Must(c.f.Gate.Report(Worker, c.Session, c.ID, failed, []byte(result)))
	return c
}

// Read stands for the read that a claim needs, where the test has fed the history itself.
func Read() (bool, error) { return true, nil }
