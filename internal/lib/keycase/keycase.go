// Package keycase finds a key in a tool's input that differs only in case from one in its schema.
// Rules tell "Severity" from "severity", and many JSON decoders do not: the tool would act on a value
// that no rule has seen.
package keycase

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/lib/rawjson"
)

// Check returns an error that names the first such key.
func Check(jsonSchema, input []byte) error {
	var s schema
	var value any
	_ = json.Unmarshal(jsonSchema, &s.root) // a schema that cannot be read names no keys
	if err := json.Unmarshal(rawjson.Rounded(input), &value, rawjson.Lenient); err != nil {
		return fmt.Errorf("its input cannot be read: %w", err)
	}
	return s.check(s.root, value, 0)
}

// schema is a decoded JSON Schema.
type schema struct{ root any }

// maxHops ends a cycle of references that never reaches a value.
const maxHops = 16

// check compares the keys in value, at any depth, with node, which is the part of the schema for it.
func (s schema) check(node, value any, hops int) error {
	n, _ := node.(map[string]any)
	if n == nil || hops > maxHops {
		return nil
	}
	for _, other := range s.alternatives(n) {
		if err := s.check(other, value, hops+1); err != nil {
			return err
		}
	}
	items, _ := value.([]any)
	for _, item := range items {
		if err := s.check(n["items"], item, 0); err != nil {
			return err
		}
	}
	properties, _ := n["properties"].(map[string]any)
	members, _ := value.(map[string]any)
	for key, member := range members {
		inner, declared := properties[key]
		if !declared {
			inner = n["additionalProperties"]
			for name := range properties {
				if strings.EqualFold(key, name) {
					return fmt.Errorf("its input has the key %q, which must be spelt %q", key, name)
				}
			}
		}
		if err := s.check(inner, member, 0); err != nil {
			return err
		}
	}
	return nil
}

// alternatives returns the other schemas that n applies to the same value.
func (s schema) alternatives(n map[string]any) (all []any) {
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		list, _ := n[keyword].([]any)
		all = append(all, list...)
	}
	if ref, _ := n["$ref"].(string); strings.HasPrefix(ref, "#") {
		target := s.root
		for _, step := range strings.Split(ref, "/")[1:] {
			parent, _ := target.(map[string]any)
			target = parent[step]
		}
		all = append(all, target)
	}
	return all
}
