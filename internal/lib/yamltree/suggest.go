package yamltree

import (
	"fmt"
	"slices"
	"strings"
)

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

// Resembles reports whether a could be b, mistyped.
func Resembles(a, b string) bool {
	return distance(strings.ToLower(a), strings.ToLower(b)) <= min(2, len(a)/2)
}

// distance is Levenshtein's: the bytes to insert, delete or replace to turn a into b. Above 2 it is not exact.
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
		above := slices.Clone(row)
		row[0] = i + 1
		for j := range len(b) {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, row[j]+1, above[j+1]+1)
		}
	}
	return row[len(b)]
}
