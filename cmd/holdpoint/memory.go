package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastGarbage may gather between two collections. A small heap would otherwise be collected for each large call.
const leastGarbage = 12 << 20

// spareMemory lets garbage grow to only a percentage of the live heap, for a little more processor
// time, unless the operator has given one.
func spareMemory(percent int) {
	if os.Getenv("GOGC") == "" {
		paceCollections(percent)
	}
}

// paceCollections sets when the next collection is due, and does so again after each.
func paceCollections(percent int) {
	const smallestHeap = 4 << 20 // as the runtime counts it
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(percent, int(100*leastGarbage/max(live[0].Value.Uint64(), smallestHeap))))
	runtime.AddCleanup(new(*int), paceCollections, percent)
}
