package policy_test

import (
	"bytes"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/holdpoint/holdpoint/internal/lib/yamltree"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
)

// beyondSchema matches the faults that take a parser, or a look at two places, to see.
var beyondSchema = regexp.MustCompile(`when: |id: Syntax|reads only id|already used|listed twice|unknown workflow|` +
	`unknown system|cannot be used|works on|must name one tool|log; write`)

// agree fails if the schema refuses what loads, or accepts a fault that it could see.
func agree(t *testing.T, schema *jsonschema.Schema, src []byte) {
	t.Helper()
	root, err := yamltree.Parse(src)
	if err != nil {
		return // an editor has no document to check either
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(root.AppendJSON(nil)))
	if err != nil {
		t.Fatal(err)
	}
	_, fault := policy.Parse("p.yaml", src)
	switch refusal := schema.Validate(document); {
	case fault == nil && refusal != nil:
		t.Errorf("the schema refuses a policy that loads: %v", refusal)
	case fault != nil && refusal == nil && !beyondSchema.MatchString(fault.Error()):
		t.Errorf("the schema misses a fault: %v", fault)
	}
}

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(policy.Schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("policy.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("policy.json")
}

func TestSchemaAgreesWithTheLoaderOnFaults(t *testing.T) {
	schema := compileSchema(t)
	for _, tc := range faults() {
		agree(t, schema, []byte(tc[0]))
	}
}

func TestSchemaAgreesWithTheLoaderOnEveryKey(t *testing.T) {
	schema := compileSchema(t)
	src, err := os.ReadFile("testdata/every-key.yaml")
	if err != nil {
		t.Fatal(err)
	}
	parse(t, string(src))
	agree(t, schema, src)
	agree(t, schema, lab(t).Source())

	root, _ := yamltree.Parse(src)
	var document any
	if err := json.Unmarshal(root.AppendJSON(nil), &document); err != nil {
		t.Fatal(err)
	}
	check := func() []byte {
		changed, _ := json.Marshal(document)
		agree(t, schema, changed)
		return changed
	}
	eachObject(document, func(object map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			value := object[key]
			for _, wrong := range []any{nil, []any{}, map[string]any{}, []any{value}} {
				object[key] = wrong
				check()
			}
			delete(object, key)
			check()
			object[key] = value
		}
		// The loader's answer to a strange key lists the keys it knows, and the sample must have them all.
		object["zzzzzz"] = "z"
		if _, err := policy.Parse("p.yaml", check()); err != nil {
			_, known, _ := strings.Cut(strings.TrimSuffix(err.Error(), ")"), "expected one of: ")
			for key := range strings.SplitSeq(known, ", ") {
				if !bytes.Contains(src, []byte(key+":")) {
					t.Errorf("every-key.yaml, and perhaps the schema, lacks the key %q", key)
				}
			}
		}
		delete(object, "zzzzzz")
	})
}

func eachObject(v any, visit func(map[string]any)) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			eachObject(item, visit)
		}
	case map[string]any:
		visit(v)
		eachObject(slices.Collect(maps.Values(v)), visit)
	}
}
