package service

// Publication is the data of an entry of KindCheckpoint. Its body is a signed checkpoint of all
// the entries before it.
type Publication struct {
	By       string   `json:"by"`
	Channels []string `json:"channels,omitempty"` // on which it is sent as a notice
}

// Schedule stands in for a user name where a timer published a checkpoint. It is that entry's key too.
const Schedule = "(schedule)"

// Export is the data of an entry of KindExport. Its body is the pack's pack.json.
type Export struct {
	By       string `json:"by"`
	Manifest string `json:"manifest"` // the SHA-256 of the pack's signed manifest

	IncludesSecrets bool `json:"includes_secrets,omitzero"` // whoever exported it chose to let it hold credentials
}
