package main

import (
	"os"
	"runtime/debug"
)

// spareMemory lets garbage grow to only a percentage of the live heap, for a little more processor
// time, unless the operator has given one.
func spareMemory(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
