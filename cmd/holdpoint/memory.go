package main

import (
	"os"
	"runtime/debug"
)

// spareMemory collects garbage sooner, for a little more processor time, unless the operator has said how soon.
func spareMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60)
	}
}
