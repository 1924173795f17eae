package console

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

// diffLine is a line of a difference between two texts.
type diffLine struct {
	Kind string // removed, added, kept, or skipped for kept lines that are left out
	Text string
	Note string // may be empty
}

// diff returns every line of both texts, and those that they share only once.
func diff(before, after string) (all []diffLine) {
	// Otherwise a change in the last line break would look like a line replaced by itself.
	endsDiffer := before != "" && after != "" && strings.HasSuffix(before, "\n") != strings.HasSuffix(after, "\n")
	add := func(kind, text string) {
		for whole := range strings.Lines(text) {
			text, ended := strings.CutSuffix(whole, "\n")
			l := diffLine{Kind: kind, Text: text}
			if endsDiffer && !ended {
				l.Note = "no line break at the end"
			}
			all = append(all, l)
		}
	}
	done := 0
	for _, edit := range udiff.Lines(before, after) {
		add("kept", before[done:edit.Start])
		add("removed", before[edit.Start:edit.End])
		add("added", edit.New)
		done = edit.End
	}
	add("kept", before[done:])
	return all
}

// nearChanges leaves out the kept lines that are far from any change.
func nearChanges(all []diffLine) (near []diffLine) {
	const reach = 5
	skipped := 0
	for i, l := range all {
		around := all[max(i-reach, 0):min(i+reach+1, len(all))]
		if slices.ContainsFunc(around, func(l diffLine) bool { return l.Kind != "kept" }) {
			near, skipped = append(near, l), 0
			continue
		}
		skipped++
		if skipped == 1 {
			near = append(near, diffLine{Kind: "skipped"})
		}
		near[len(near)-1].Note = prose.Count(skipped, "unchanged line")
	}
	return near
}
