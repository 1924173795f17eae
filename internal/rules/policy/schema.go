package policy

import _ "embed"

// Schema is a JSON Schema of the policy file, for editors. It accepts whatever loads, but cannot
// see every fault: conditions, for one, are only text to it.
//
//go:embed policy.schema.json
var Schema string
