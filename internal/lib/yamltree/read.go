package yamltree

import (
	"cmp"
	"fmt"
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

func (r *Reader) is(n Node, want Kind) bool {
	switch {
	case !n.Present():
	case n.Kind == Empty, n.Kind == want && len(n.Items) == 0 && strings.TrimSpace(n.Text) == "":
		r.Failf(n, "%s is empty; fill it in or remove it", cmp.Or(n.Key, "the file"))
	case n.Kind != want:
		r.Failf(n, "%s must hold %s, not %s", cmp.Or(n.Key, "the file"), want, n.Kind)
	default:
		return true
	}
	return false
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

// Suggest returns a remark to follow an unknown word: the choice that it is a typo of, or else all of them.
func Suggest[T ~string](word string, choices []T) string {
	best, least := "", min(2, len(word)/2)+1
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
		if d := distance(strings.ToLower(word), strings.ToLower(names[i])); d < least {
			best, least = names[i], d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf(" (did you mean %q?)", best)
	case len(names) == 0:
		return " (none is defined)"
	default:
		return " (expected one of: " + strings.Join(names, ", ") + ")"
	}
}

// Resembles reports whether a could be a slip of the keyboard for b.
func Resembles(a, b string) bool {
	return distance(strings.ToLower(a), strings.ToLower(b)) <= min(2, len(a)/2)
}

// distance counts the bytes to insert, delete or replace to turn a into b. Above 2 it is not exact.
func distance(a, b string) int {
	const far = 3
	if max(len(a)-len(b), len(b)-len(a)) >= far || len(a) > 100 {
		return far
	}
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
