package identity

import "github.com/go-json-experiment/json"

// Lasts reports whether a note is one of this package's that a backup keeps: an account's
// credentials, or a bearer token. A sign-in or a one-time link is not, since it may have been ended
// or used by the time that the backup is restored.
func Lasts(kind string, value []byte) bool {
	var p pass
	isBearerToken := kind == string(passNotes) && json.Unmarshal(value, &p) == nil && p.Purpose == bearer
	return isBearerToken || kind == string(credentialNotes)
}
