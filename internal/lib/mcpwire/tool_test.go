package mcpwire_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/lib/mcpwire"
)

const tool = `{"name": "a", "description": "Reads.", "inputSchema": {"type": "object", "maxProperties": 1}}`

func digests(t *testing.T, list ...string) map[string]string {
	t.Helper()
	tools, err := mcpwire.ReadTools([]byte("[" + strings.Join(list, ",") + "]"))
	if err != nil {
		t.Fatal(err)
	}
	return mcpwire.Digests(tools)
}

func with(member string) string { return "{" + member + ", " + tool[1:] }

// variants says of each whether a model would take it for the same tool.
var variants = map[string]bool{
	`{"inputSchema":{"maxProperties":1.0,"type":"object"},"description":"\u0052eads.","name":"a"}`: true,

	with(`"outputSchema": null`):                  true,
	with(`"annotations": {"readOnlyHint": true}`): true,
	with(`"_meta": {"build": 2}`):                 true,
	with(`"title": "A"`):                          false,
	with(`"outputSchema": {}`):                    false,
	strings.Replace(tool, "Reads", "Writes", 1):   false,
	strings.Replace(tool, "1", "2", 1):            false,
}

func TestADigestChangesWithWhatAModelIsTold(t *testing.T) {
	for variant, want := range variants {
		if same := maps.Equal(digests(t, variant), digests(t, tool)); same != want {
			t.Errorf("%s has the same digest: %v", variant, same)
		}
	}
}

func TestAListsOrderChangesNoDigest(t *testing.T) {
	one, other := digests(t, tool, `{"name": "b"}`), digests(t, `{"name": "b"}`, tool)
	if len(one) != 2 || !maps.Equal(one, other) {
		t.Errorf("got %v and %v", one, other)
	}
}

func TestASecondToolOfANameHidesNeither(t *testing.T) {
	second := with(`"title": "A"`)
	expect(t, second, digests(t, tool, second)["a"], nil, digests(t, tool)["a"]+" "+digests(t, second)["a"])
}

// A list is kept as Encode writes it. Read again, it must not look like drift.
func FuzzAStoredListKeepsItsDigests(f *testing.F) {
	for variant := range variants {
		f.Add("[" + variant + "," + tool + "]")
	}
	f.Fuzz(func(t *testing.T, list string) {
		tools, err := mcpwire.ReadTools([]byte(list))
		if err != nil {
			return
		}
		stored, err := mcpwire.ReadTools(mcpwire.Encode(tools))
		if got, want := mcpwire.Digests(stored), mcpwire.Digests(tools); err != nil || !maps.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}
