package report

import (
	"fmt"
	"html/template"
	"math"
	"strings"
)

// The chart's height and the top of its plot, in pixels. Across, it is laid out in per cent, so
// that it fits any page and its text keeps its size.
const chartBase, chartTop = 176, 22

type column struct {
	X, Width string
	Title    string
	Link     string
	Blocks   []block
}

// key explains one pattern, and counts its calls.
type key struct{ Fill, Title, Count, Link string }

type block struct {
	Fill      string
	Y, Height float64
}

// Chart draws the timeline in the text's colour, with a pattern for each answerer. It needs no
// style sheet. link gives the address of a column's calls, and may be nil.
func (r *Report) Chart(link func(*Selection) string) (template.HTML, error) {
	if len(r.Timeline) == 0 {
		return "", nil
	}
	most := 1
	for _, part := range r.Timeline {
		most = max(most, part.Attempted)
	}
	var columns []column
	pitch := 100 / float64(len(r.Timeline))
	width := min(pitch*0.76, 9)
	for i, part := range r.Timeline {
		c := column{
			X:     fmt.Sprintf("%.2f%%", pitch*(float64(i)+0.5)-width/2),
			Width: fmt.Sprintf("%.2f%%", width),
			Title: part.Name + ": " + number(part.Attempted) + " attempted",
		}
		y := float64(chartBase)
		for j, n := range settled(part.Census) {
			if height := math.Round(10*(chartBase-chartTop)*float64(n)/float64(most)) / 10; n > 0 {
				y = math.Round(10*(y-height)) / 10
				c.Blocks = append(c.Blocks, block{answerers[j].name, y, max(height, 0.5)})
				c.Title += ", " + number(n) + " " + strings.ToLower(answerers[j].title)
			}
		}
		if link != nil {
			c.Link = link(r.during(part.Period))
		}
		if part.Attempted > 0 {
			columns = append(columns, c)
		}
	}
	var legend []key
	for i, n := range settled(r.Census) {
		k := key{Fill: answerers[i].name, Title: answerers[i].title, Count: number(n)}
		if link != nil {
			k.Link = link(r.calls(Term{answered, k.Fill}))
		}
		if n > 0 {
			legend = append(legend, k)
		}
	}
	var b strings.Builder
	err := page.ExecuteTemplate(&b, "chart", map[string]any{
		"Columns": columns, "Most": number(most), "Legend": legend, "Base": chartBase, "Top": chartTop,
		"First": r.Timeline[0].Name, "Last": r.Timeline[len(r.Timeline)-1].Name,
	})
	return template.HTML(b.String()), err //nolint:gosec // a template wrote it
}

// Bar draws the row's share in the text's colour.
func (row Row) Bar() template.HTML {
	if row.Share == 0 || row.Sum {
		return ""
	}
	const bar = `<svg width="100%%" height="9" aria-hidden="true"><rect width="%.1f%%" height="100%%" rx="2" fill="currentColor"/></svg>`
	return template.HTML(fmt.Sprintf(bar, max(100*row.Share, 0.8))) //nolint:gosec // it holds only a number
}
