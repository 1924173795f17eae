package mcpwire_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
)

// header reads lines of the form "Name: value".
func header(lines string) http.Header {
	h := http.Header{}
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		h.Add(name, value)
	}
	return h
}

func wrapped(value string) string {
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(value)) + "?="
}

func TestTheVersionHeaderTellsTheGeneration(t *testing.T) {
	for version, want := range map[string]bool{"": false, "2025-11-25": false, "2026-07-28": true, "2027-01-01": true} {
		if got := mcpwire.IsStateless(http.Header{mcpwire.VersionHeader: {version}}); got != want {
			t.Errorf("%q: got %v", version, got)
		}
	}
}

func TestTheMethodAndTheNameMustBeTheBodys(t *testing.T) {
	call := mcpwire.Message{Method: mcpwire.CallTool, Params: []byte(`{"name": "größe"}`)}
	read := mcpwire.Message{Method: "resources/read", Params: []byte(`{"uri": "qms://1", "name": "a"}`)}
	for _, c := range []struct {
		message     mcpwire.Message
		lines, want string
	}{
		{call, "Accept: */*", ""},
		{call, "Mcp-Method: tools/call\nMcp-Name: " + wrapped("größe"), ""},
		{call, "Mcp-Method: ping", "error: Mcp-Method"},
		{call, "Mcp-Method: Tools/Call", "error: Mcp-Method"},
		{call, "Mcp-Method: tools/call\nMcp-Method: ping", "error: Mcp-Method"},
		{call, "Mcp-Name: ", "error: Mcp-Name"},
		{call, "Mcp-Name: größe\nMcp-Name: other", "error: Mcp-Name"},
		{call, "Mcp-Name: " + wrapped("other"), "error: Mcp-Name"},
		{call, "Mcp-Name: " + strings.TrimSuffix(wrapped("größe"), "?="), "error: Mcp-Name"},
		{read, "Mcp-Name: qms://1", ""},
		{read, "Mcp-Name: a", "error: Mcp-Name"},
		{mcpwire.Message{Method: "ping"}, "Mcp-Method: tools/call", "error: Mcp-Method"},
	} {
		expect(t, c.lines, "", mcpwire.CheckHeaders(header(c.lines), c.message), c.want)
	}
}

const schema = `{"properties": {
	"site": {"x-mcp-header": "Site"}, "count": {"x-mcp-header": "count"}, "urgent": {"x-mcp-header": "Urgent"},
	"absent": {"x-mcp-header": "Absent"}, "batch": {"properties": {"id": {"x-mcp-header": "Batch"}}}}}`

func TestAParamHeaderMustBeItsArgument(t *testing.T) {
	const arguments = `{"site": "cork", "count": 42, "urgent": true, "batch": {"id": " B-1"}, "note": "basel"}`
	for _, c := range []struct{ schema, lines, want string }{
		{schema, "Accept: */*", ""},
		{schema, "Mcp-Param-Site: cork\nMcp-Param-Count: 42\nMcp-Param-Urgent: true", ""},
		{schema, "Mcp-Param-Count: 42.0", ""},
		{schema, "Mcp-Param-Batch: " + wrapped(" B-1"), ""},
		{schema, "Mcp-Param-Site: basel", "error: Mcp-Param-Site"},
		{schema, "Mcp-Param-Site: cork\nMcp-Param-Site: basel", "error: Mcp-Param-Site"},
		{schema, "Mcp-Param-Site: cork\nMcp-Param-Count: 43", "error: Mcp-Param-Count"},
		{schema, "Mcp-Param-Urgent: True", "error: Mcp-Param-Urgent"},
		{schema, "Mcp-Param-Batch: cork", "error: Mcp-Param-Batch"},
		{schema, "Mcp-Param-Absent: cork", "error: Mcp-Param-Absent"},
		{schema, "Mcp-Param-Untied: basel", ""},
		{schema, "Mcp-Param-Untied: leeds", "error: Mcp-Param-Untied"},
		{"", "Mcp-Param-Batch: " + wrapped(" B-1"), ""},
		{"", "Mcp-Param-Site: leeds", "error: Mcp-Param-Site"},
	} {
		expect(t, c.lines, "", mcpwire.CheckParamHeaders(header(c.lines), []byte(c.schema), []byte(arguments)), c.want)
	}
	expect(t, "no arguments", "", mcpwire.CheckParamHeaders(header("Mcp-Param-Site: "), []byte(schema), nil), "error: Mcp-Param-Site")
}

func FuzzAHeaderAgreesOnlyWithItsOwnValue(f *testing.F) {
	for _, pair := range [][2]string{{"cork", "cork"}, {"cork", "Cork"}, {"", " "}, {"größe\n", "größe\n"}, {wrapped("a"), "a"}} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, inBody, inHeader string) {
		if !utf8.ValidString(inBody) {
			return
		}
		h := http.Header{"Mcp-Name": {wrapped(inHeader)}, "Mcp-Param-Site": {wrapped(inHeader)}}
		members := mcpwire.Encode(map[string]string{"name": inBody, "site": inBody})
		byName := mcpwire.CheckHeaders(h, mcpwire.Message{Method: mcpwire.CallTool, Params: members})
		byParam := mcpwire.CheckParamHeaders(h, []byte(schema), members)
		if same := inBody == inHeader; (byName == nil) != same || (byParam == nil) != same {
			t.Errorf("got %v, and %v", byName, byParam)
		}
	})
}

// A system writes the schema, so no schema may let through a value that the call does not have.
func FuzzNoSchemaAdmitsAForeignValue(f *testing.F) {
	for _, s := range []string{schema, `{"x-mcp-header": "Site"}`, `{"properties": [1]}`, `{"properties": {"site": null}}`, `[`} {
		f.Add(s, uint16(7))
	}
	f.Fuzz(func(t *testing.T, schema string, n uint16) {
		arguments := fmt.Appendf(nil, `{"site": "%d", "batch": {"id": %[1]d}}`, n)
		if mcpwire.CheckParamHeaders(header(fmt.Sprint("Mcp-Param-Site: ", n+1)), []byte(schema), arguments) == nil {
			t.Errorf("%d agrees with %s", n+1, arguments)
		}
	})
}
