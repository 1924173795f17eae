package report

import (
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/call"
)

// table is a part of the report as every format but JSON shows it.
type table struct {
	Key, Title string
	Total      int
	Rows       []row
}

type row struct {
	Name  string
	Count int
	Share float64
}

func (r *Report) tables() []table {
	var tables []table
	for _, part := range []struct {
		key, title string
		order      []call.Class
		call.Counts
	}{{"calls", "Agent and MCP calls", call.Classes, r.Calls}, {"custom", "Custom calls", call.CustomClasses, r.Custom}} {
		classes := table{Key: part.key, Title: part.title, Total: part.Total}
		for _, class := range part.order {
			classes.Rows = append(classes.Rows, row{string(class), part.Classes[class], part.Shares[class]})
		}
		denials := table{Key: part.key + "_server_denials", Title: part.title + " that the server denied, by reason code", Total: part.Classes[call.ServerDenied]}
		for _, code := range slices.Sorted(maps.Keys(part.ServerDenials)) {
			n := part.ServerDenials[code]
			denials.Rows = append(denials.Rows, row{code, n, float64(n) / float64(denials.Total)})
		}
		if tables = append(tables, classes); denials.Total > 0 {
			tables = append(tables, denials)
		}
	}
	return tables
}
