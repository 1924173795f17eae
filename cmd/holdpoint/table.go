package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

const (
	screenWidth = 100 // the columns that a list keeps to
	leastWidth  = 8   // of a table's column that has to give way
	gap         = "  "
)

// row is an item of a list: an id and other cells on one line, and details below. Any may be an agent's text.
type row struct {
	cells   []string
	details []string // the empty ones are left out
}

// formatTable lays out rows under their headings. A long cell is wrapped, and an id never is. Only an id
// begins a line, so that an agent's text cannot pass for a row.
func formatTable(headings []string, rows []row) string {
	rows = slices.Insert(slices.Clone(rows), 0, row{cells: headings})
	widths := make([]int, len(headings))
	for n, r := range rows {
		rows[n].cells = make([]string, len(r.cells))
		for i, cell := range r.cells {
			rows[n].cells[i] = visible.Line(cmp.Or(cell, "-"))
			widths[i] = max(widths[i], widthOf(rows[n].cells[i]))
		}
	}
	fit(widths)
	var table strings.Builder
	for _, r := range rows {
		writeCells(&table, r.cells, widths)
		details := slices.DeleteFunc(slices.Clone(r.details), func(d string) bool { return d == "" })
		for _, line := range wrap(visible.Line(strings.Join(details, " · ")), screenWidth-len(gap)) {
			table.WriteString(gap + line + "\n")
		}
	}
	return table.String()
}

// fit narrows the widest columns but the first, until all fit the screen.
func fit(widths []int) {
	total := len(gap) * (len(widths) - 1)
	for _, w := range widths {
		total += w
	}
	others := widths[1:]
	for ; total > screenWidth && slices.Max(others) > leastWidth; total-- {
		others[slices.Index(others, slices.Max(others))]--
	}
}

func writeCells(table *strings.Builder, cells []string, widths []int) {
	var lines []string
	start := 0
	for i, cell := range cells {
		for n, part := range wrap(cell, widths[i]) {
			if n == len(lines) {
				lines = append(lines, "")
			}
			lines[n] += strings.Repeat(" ", start-widthOf(lines[n])) + part
		}
		start += widths[i] + len(gap)
	}
	for _, line := range lines {
		fmt.Fprintln(table, line)
	}
}

// wrap breaks text into lines of at most so many columns, at a space where there is one.
func wrap(text string, columns int) (lines []string) {
	for text != "" {
		end, used := len(text), 0
		for offset, r := range text {
			used += widthOf(string(r))
			if used > columns && offset > 0 {
				end = offset
				break
			}
		}
		space := strings.LastIndex(text[:min(end+1, len(text))], " ")
		if end < len(text) && space > 0 {
			end = space
		}
		lines = append(lines, text[:end])
		text = strings.TrimLeft(text[end:], " ")
	}
	return lines
}

// widthOf is the most columns that text takes on a terminal.
func widthOf(text string) (columns int) {
	for _, r := range text {
		columns++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns++
		}
	}
	return columns
}

// brief keeps the start of an agent's text, so that it cannot fill the screen.
func brief(text string) string { return prose.Brief(text, 200) }

// labelled puts a label before a value. It is empty if the value is.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}
