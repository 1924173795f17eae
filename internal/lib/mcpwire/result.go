// Package mcpwire reads the Model Context Protocol as the bytes that were sent, which its SDK does not keep.
package mcpwire

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// Result is what a tool gave.
type Result struct {
	Failed     bool
	NeedsInput bool   // the tool has not finished, and wants to be called again with answers
	Output     []byte // its structured content or, if it has none, its text
}

// ReadResult reads the result of a tools/call.
func ReadResult(raw []byte) (Result, error) {
	var r struct {
		Type       string         `json:"resultType"`
		IsError    bool           `json:"isError"`
		Structured jsontext.Value `json:"structuredContent"`
		Content    []struct {
			Text string `json:"text"`
		} `json:"content"`
	}
	if json.Unmarshal(raw, &r, rawjson.Lenient) != nil {
		return Result{}, ErrNoResult
	}
	structured := len(r.Structured) > 0 && r.Structured.Kind() != 'n'
	switch {
	case r.Type == "input_required":
		return Result{NeedsInput: true}, nil
	case r.Content == nil && !structured:
		return Result{}, ErrNoResult
	case structured && !r.IsError:
		return Result{Output: r.Structured}, nil
	}
	var texts []string
	for _, block := range r.Content {
		if block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	return Result{Failed: r.IsError, Output: []byte(strings.Join(texts, "\n"))}, nil
}

// ErrNoResult is returned for JSON that is not the result of a tools/call.
var ErrNoResult = errors.New("the system's answer is not a tool's result")
