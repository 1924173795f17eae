package agentconfig

import "github.com/holdpoint/holdpoint/internal/lib/secret"

// Mask hides the credentials in text that comes from a configuration, where any URL may be a server's.
func Mask(text string) string { return secret.MaskServers(text) }

// maskedError is an error that says nothing secret.
type maskedError struct{ error }

func (e maskedError) Error() string { return Mask(e.error.Error()) }
func (e maskedError) Unwrap() error { return e.error }
