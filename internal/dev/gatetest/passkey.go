package gatetest

import (
	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/softkey"
)

// Origin is the console for which a Device is made.
const Origin = "https://holdpoint.example.com"

// Device is a passkey in software.
type Device = softkey.Device

// NewDevice returns a device that behaves.
func NewDevice() Device { return softkey.New(Origin) }

// Passkey gives a person a new passkey.
func (f *Stage) Passkey(user string) Device {
	f.t.Helper()
	challenge, err := f.Identity.BeginEnrolment(user, "this browser")
	f.Must(err)
	d := NewDevice()
	f.Must(f.Identity.Enrol(user, "this browser", Origin, "Work phone", d.Create(challenge)))
	return d
}

// SignWith has a user sign a draft with their passkey.
func (f *Stage) SignWith(d Device, user string, draft evidence.Statement) error {
	statement, err := f.Gate.Prepare(user, draft)
	if err != nil {
		return err
	}
	assertion := d.Assert(evidence.StatementDigest(statement))
	if err := f.Identity.AuthenticatePasskey(user, statement, assertion); err != nil {
		return err
	}
	return f.Gate.Sign(statement, evidence.Proof{Method: evidence.Passkey, Assertion: assertion})
}
