package wire

import (
	"cmp"
	"strings"
)

// Text returns the text of a message or a result, and names the blocks that are not text.
func (e Event) Text() string {
	var parts []string
	for _, block := range as[struct {
		Content []struct {
			Type string `json:"type"`
			Text string `json:"text"`
		} `json:"content"`
	}](e.Raw).Content {
		parts = append(parts, cmp.Or(block.Text, "("+block.Type+")"))
	}
	return strings.Join(parts, "\n")
}
