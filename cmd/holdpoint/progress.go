package main

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

// progress says how far long work has come: on a terminal in one line, elsewhere every few seconds.
// Work that takes under a second says nothing.
func progress(doing string) func(entries, of int64) {
	every, ending := 5*time.Second, "\n"
	if term.IsTerminal(int(os.Stderr.Fd())) {
		every, ending = 200*time.Millisecond, "\r"
	}
	next, begun := time.Now().Add(time.Second), false
	return func(entries, of int64) {
		last := begun && entries >= of
		if !last && time.Now().Before(next) {
			return
		}
		end := ending
		if next, begun = time.Now().Add(every), entries < of; !begun {
			end = "\n"
		}
		fmt.Fprintf(os.Stderr, "%s: %d of %d entries (%d%%)%s", doing, entries, of, 100*entries/max(of, 1), end)
	}
}
