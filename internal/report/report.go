// Package report counts the calls in a store by class.
package report

import (
	"context"
	"maps"
	"slices"

	"github.com/holdpoint/holdpoint/internal/call"
	"github.com/holdpoint/holdpoint/internal/store"
)

// Report is the state of the evidence at one position of the log.
type Report struct {
	Entries     int64 `json:"log_entries"`
	Provisional bool  `json:"provisional"` // events are known to exist that have not been read
	store.Coverage
	call.Census
}

// Of counts what s holds now.
func Of(ctx context.Context, s *store.Store) (r *Report, err error) {
	err = s.View(ctx, func(read store.Reader) (err error) {
		r, err = In(ctx, read)
		return err
	})
	return r, err
}

// In is Of at the moment that read sees.
func In(ctx context.Context, read store.Reader) (r *Report, err error) {
	r = &Report{Census: call.NewCensus()}
	if r.Entries, err = read.Size(ctx); err != nil {
		return nil, err
	}
	if r.Coverage, err = read.Coverage(ctx); err != nil {
		return nil, err
	}
	r.Provisional = r.Behind > 0
	tallies, err := read.Tallies(ctx)
	for _, t := range tallies {
		r.Add(t.Custom, t.Class, t.ReasonCode, t.Count)
	}
	r.Share()
	return r, err
}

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
