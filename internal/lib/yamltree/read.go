package yamltree

import (
	"cmp"
	"slices"
	"strings"
)

// Reader takes values of an expected shape out of a tree. It keeps the first fault and goes on
// with zero values, so a caller reads everything and asks Err once. An absent Node is no fault.
type Reader struct{ err error }

// Err returns the first fault, as an *Error.
func (r *Reader) Err() error { return r.err }

// Failf records a fault at n.
func (r *Reader) Failf(n Node, format string, args ...any) {
	if r.err == nil {
		r.err = errorf(n.Line, format, args...)
	}
}

// Present reports whether the file holds n. Looking up a missing key gives a Node that is not present.
func (n Node) Present() bool { return n.Kind != "" }

// is reports whether n is present and holds something of the wanted kind. Only absence is no fault.
func (r *Reader) is(n Node, want Kind) bool {
	blank := len(n.Items) == 0 && strings.TrimSpace(n.Text) == ""
	switch {
	case !n.Present():
		return false
	case n.Kind == Empty, n.Kind == want && blank:
		r.Failf(n, "%s is empty; fill it in or remove it", cmp.Or(n.Key, "the file"))
		return false
	case n.Kind != want:
		r.Failf(n, "%s must hold %s, not %s", cmp.Or(n.Key, "the file"), want, n.Kind)
		return false
	}
	return true
}

// Text returns n's text, which must not be blank, without the space around it.
func (r *Reader) Text(n Node) string {
	if !r.is(n, Text) {
		return ""
	}
	return strings.TrimSpace(n.Text)
}

// List returns the items of n, which must have some.
func (r *Reader) List(n Node) []Node {
	if !r.is(n, List) {
		return nil
	}
	items := slices.Clone(n.Items)
	for i := range items {
		items[i].Key = "an item of " + n.Key
	}
	return items
}

// ListOrEmpty is List for the places where "[]" is allowed.
func (r *Reader) ListOrEmpty(n Node) []Node {
	if n.Kind == List && len(n.Items) == 0 {
		return nil
	}
	return r.List(n)
}

// TextMap returns the text under each key of n, or nil if n is absent.
func (r *Reader) TextMap(n Node) map[string]string {
	if !n.Present() {
		return nil
	}
	texts := map[string]string{}
	for _, pair := range r.Pairs(n) {
		texts[pair.Key] = r.Text(pair)
	}
	return texts
}

// Pairs returns the values of a map with keys of the author's choosing, which must have some.
func (r *Reader) Pairs(n Node) []Node {
	if !r.is(n, Map) {
		return nil
	}
	return n.Items
}

// Fields returns the values of a map that has every required key and no others but the optional ones.
func (r *Reader) Fields(n Node, required []string, optional ...string) map[string]Node {
	known := slices.Concat(required, optional)
	fields := map[string]Node{}
	for _, item := range r.Pairs(n) {
		if r.err == nil && !slices.Contains(known, item.Key) {
			r.Failf(item, "unknown key %q%s", item.Key, Suggest(item.Key, known))
		}
		fields[item.Key] = item
	}
	for _, key := range required {
		if n.Present() && !fields[key].Present() {
			r.Failf(n, "the key %q is missing", key)
		}
	}
	return fields
}

// OneOf returns n's text, which must be one of choices.
func OneOf[T ~string](r *Reader, n Node, what string, choices []T) T {
	text := r.Text(n)
	if r.err == nil && text != "" && !slices.Contains(choices, T(text)) {
		r.Failf(n, "unknown %s %q%s", what, text, Suggest(text, choices))
	}
	return T(text)
}
