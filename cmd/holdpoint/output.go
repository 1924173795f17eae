package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// say writes a line of progress to standard error. It may hold an agent's text.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, visible.Text(fmt.Sprintf(format, args...)))
}

// show writes a line of the result to standard output. It may hold an agent's text.
func show(format string, args ...any) {
	fmt.Println(visible.Text(fmt.Sprintf(format, args...)))
}

// showSecret writes a line with a secret that Holdpoint has just made, which show would mask.
func showSecret(line string) { fmt.Println(line) }

// showJSON prints what package visible has encoded.
func showJSON(text []byte, err error) error {
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(text)
	return err
}

// quoted puts a bar before each line, so that an agent's text cannot pass for ours.
func quoted(text string) string { return "  | " + strings.ReplaceAll(text, "\n", "\n  | ") }

// shorten keeps the start of a long text, and says how much it left out.
func shorten(text string) string {
	const limit = 800
	characters := []rune(text)
	if len(characters) <= limit {
		return text
	}
	return fmt.Sprintf("%s… (%s more)", string(characters[:limit]), prose.Count(len(characters)-limit, "character"))
}

// showFact writes a named line of the result, wrapped to the screen, unless its value is empty.
func showFact(name, value string) {
	const nameWidth = 12
	for _, line := range wrap(visible.Line(value), screenWidth-nameWidth) {
		fmt.Printf("%-*s%s\n", nameWidth, name, line)
		name = ""
	}
}
