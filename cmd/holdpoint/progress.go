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
	next := time.Now().Add(time.Second)
	unfinished := false // the last line showed work still to do
	return func(entries, of int64) {
		finishes := unfinished && entries >= of
		if !finishes && time.Now().Before(next) {
			return
		}
		next = time.Now().Add(every)
		unfinished = entries < of
		end := "\n"
		if unfinished {
			end = ending
		}
		fmt.Fprintf(os.Stderr, "%s: %d of %d entries (%d%%)%s", doing, entries, of, 100*entries/max(of, 1), end)
	}
}
