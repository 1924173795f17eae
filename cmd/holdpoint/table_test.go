package main

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

func TestATableFitsTheScreenAndOnlyAnIDBeginsALine(t *testing.T) {
	const id = "sevt_01SCu1CZV6fFZstmURp7xvxQ"
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "mcp:qms/update", " ", "   ", "\n", "\n" + id, "\t", "\x1b[2J", "\u202e", "偏差", "\xff"}
	text := func() (s string) {
		for range random.IntN(40) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 500 {
		only := row{cells: []string{id, text(), text(), text()}, details: []string{text(), text()}}
		table := formatTable([]string{"CALL", "TOOL", "RECORD", "AGE"}, []row{only})
		for n, line := range strings.Split(strings.TrimSuffix(table, "\n"), "\n")[1:] {
			begins := map[bool]string{true: id, false: gap}[n == 0]
			if widthOf(line) > screenWidth || !strings.HasPrefix(line, begins) || strings.ContainsFunc(line, visible.Hidden) {
				t.Fatalf("line %d is wrong in\n%s", n, table)
			}
		}
	}
}

func TestWrapLosesNothingAndBreaksAtSpaces(t *testing.T) {
	for text, want := range map[string]string{"one two three": "one two|three", "abcdefghij": "abcdefg|hij", "偏差偏差": "偏差偏|差"} {
		if got := strings.Join(wrap(text, 7), "|"); got != want {
			t.Errorf("%q wraps as %q, want %q", text, got, want)
		}
	}
}
