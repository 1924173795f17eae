package mcpwire

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// The protocol's headers.
const (
	VersionHeader = "Mcp-Protocol-Version"
	SessionHeader = "Mcp-Session-Id"

	methodHeader = "Mcp-Method"
	nameHeader   = "Mcp-Name"
	paramPrefix  = "Mcp-Param-"
)

// IsStateless reports whether a request is of the protocol of 2026-07-28 or later, which has no sessions.
func IsStateless(h http.Header) bool { return h.Get(VersionHeader) >= "2026-07-28" }

// CheckHeaders returns an error if a header names another method or tool than m does. A router
// between us and the server may go by either.
func CheckHeaders(h http.Header, m Message) error {
	var params struct {
		Name *string `json:"name"`
		URI  *string `json:"uri"`
	}
	_ = json.Unmarshal(m.Params, &params) // what it cannot read, it does not name
	named := params.Name
	if m.Method == "resources/read" {
		named = params.URI
	}
	for _, value := range h.Values(methodHeader) {
		if value != m.Method {
			return disagrees(methodHeader)
		}
	}
	for _, value := range h.Values(nameHeader) {
		if named != nil && decodeValue(value) != *named {
			return disagrees(nameHeader)
		}
	}
	return nil
}

// CheckParamHeaders returns an error if an Mcp-Param header differs from the argument that the tool's
// schema ties it to. One that the schema, which may be nil, ties to none has to match some argument.
func CheckParamHeaders(h http.Header, inputSchema, arguments []byte) error {
	for name, values := range h {
		param, isParam := strings.CutPrefix(name, paramPrefix)
		if !isParam {
			continue
		}
		var schema, decoded any
		_ = json.Unmarshal(inputSchema, &schema) // a schema that cannot be read ties no header
		_ = json.Unmarshal(arguments, &decoded)  // nor do absent arguments match one
		argument, tied := tiedTo(param, schema, decoded)
		if !tied {
			argument = decoded
		}
		if len(values) > 1 || !holds(argument, decodeValue(values[0])) {
			return disagrees(name)
		}
	}
	return nil
}

func disagrees(header string) error {
	return fmt.Errorf("the header %.100s does not agree with the body", header)
}

// tiedTo returns the part of value whose schema names the header.
func tiedTo(header string, schema, value any) (argument any, tied bool) {
	node, _ := schema.(map[string]any)
	if name, _ := node["x-mcp-header"].(string); name != "" && strings.EqualFold(name, header) {
		return value, true
	}
	properties, _ := node["properties"].(map[string]any)
	members, _ := value.(map[string]any)
	for key, inner := range properties {
		if argument, tied := tiedTo(header, inner, members[key]); tied {
			return argument, true
		}
	}
	return nil, false
}

// holds reports whether value, or a member of it at any depth, is what a header spells.
func holds(value any, spelt string) bool {
	switch value := value.(type) {
	case string:
		return value == spelt
	case bool:
		return strconv.FormatBool(value) == spelt
	case float64:
		number, err := strconv.ParseFloat(spelt, 64)
		return err == nil && number == value
	case map[string]any:
		for _, member := range value {
			if holds(member, spelt) {
				return true
			}
		}
	}
	return false
}

// decodeValue undoes the wrapping of a value that a header cannot hold as it is.
func decodeValue(value string) string {
	inner, opens := strings.CutPrefix(value, "=?base64?")
	inner, closes := strings.CutSuffix(inner, "?=")
	decoded, err := base64.StdEncoding.DecodeString(inner)
	if !opens || !closes || err != nil {
		return value
	}
	return string(decoded)
}
