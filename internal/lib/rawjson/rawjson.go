// Package rawjson compares JSON that came from outside, and that may break JSON's rules.
package rawjson

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient admits duplicate keys and broken Unicode, so that JSON which has them can be kept.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Canonical returns raw with sorted keys and no spaces. Unlike RFC 8785, it rounds no integer.
func Canonical(raw []byte) []byte {
	v := jsontext.Value(bytes.Clone(raw))
	if v.Canonicalize(Lenient, jsontext.CanonicalizeRawInts(false)) != nil {
		return raw
	}
	return v
}

// Rounded returns an input as it is after an SDK has decoded it and encoded it again: with large
// integers rounded, the last of any repeated key, and an empty object for none.
func Rounded(input []byte) []byte {
	var fields map[string]jsontext.Value
	if len(input) > 0 && json.Unmarshal(input, &fields, Lenient) != nil {
		return input
	}
	encoded, _ := json.Marshal(fields, Lenient) // they were just decoded
	v := jsontext.Value(encoded)
	_ = v.Canonicalize(Lenient)
	return v
}
