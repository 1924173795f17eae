package mcpwire

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// Tool is an item of a server's list of tools.
type Tool struct {
	Name         string         `json:"name"`
	Title        string         `json:"title,omitzero"`
	Description  string         `json:"description,omitzero"`
	InputSchema  jsontext.Value `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	Annotations  struct {
		ReadOnly bool `json:"readOnlyHint,omitzero"` // the server's own word
	} `json:"annotations,omitzero"`
}

// ReadTools reads a list of tools, and sorts it by name.
func ReadTools(raw []byte) (tools []Tool, err error) {
	err = json.Unmarshal(raw, &tools)
	slices.SortStableFunc(tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	return tools, err
}

// Digest stands for what a model is told of the tool: its title, its description and its schemas.
func (t Tool) Digest() string {
	t.Annotations.ReadOnly = false
	if t.OutputSchema.Kind() == 'n' {
		t.OutputSchema = nil
	}
	encoded, _ := json.Marshal(t, rawjson.Lenient) // it was decoded from JSON
	sum := sha256.Sum256(rawjson.Rounded(encoded))
	return fmt.Sprintf("sha256:%x", sum[:16])
}

// Digests returns each tool's digest by its name. A name that is listed twice has both.
func Digests(tools []Tool) map[string]string {
	digests := map[string]string{}
	for _, t := range tools {
		digests[t.Name] = strings.TrimSpace(digests[t.Name] + " " + t.Digest())
	}
	return digests
}
