package wire

import (
	"slices"

	"github.com/go-json-experiment/json"
)

// Configuration is the JSON whose digest is ConfigHash.
func (a *Agent) Configuration(vaults []string) []byte {
	ids, _ := json.Marshal(slices.Sorted(slices.Values(vaults)), Lenient) // strings always encode
	return slices.Concat([]byte(`{"agent":`), Canonical(a.Raw), []byte(`,"vault_ids":`), ids, []byte(`}`))
}
