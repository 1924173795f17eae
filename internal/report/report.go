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

	Calls        Counts `json:"calls"`         // agent and MCP calls that show a permission
	NoPermission int    `json:"no_permission"` // agent and MCP calls that show none
	Custom       Counts `json:"custom"`
}

// Counts divides a total among the classes.
type Counts struct {
	Total         int                    `json:"total"`
	Classes       map[call.Class]int     `json:"classes"`
	Shares        map[call.Class]float64 `json:"shares"`         // of Total; empty if that is 0
	ServerDenials map[string]int         `json:"server_denials"` // by reason code

	order []call.Class
}

func newCounts(classes ...call.Class) Counts {
	c := Counts{Classes: map[call.Class]int{}, Shares: map[call.Class]float64{}, ServerDenials: map[string]int{}, order: classes}
	for _, class := range classes {
		c.Classes[class] = 0
	}
	return c
}

func (c *Counts) add(t store.Tally) {
	c.Total += t.Count
	c.Classes[t.Class] += t.Count
	if t.Class == call.ServerDenied {
		if t.ReasonCode == "" {
			t.ReasonCode = "not_given"
		}
		c.ServerDenials[t.ReasonCode] += t.Count
	}
	for class, n := range c.Classes {
		c.Shares[class] = float64(n) / float64(c.Total)
	}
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
	r = &Report{Calls: newCounts(call.Classes...), Custom: newCounts(append(slices.Clone(call.Classes), call.Ungated)...)}
	if r.Entries, err = read.Size(ctx); err != nil {
		return nil, err
	}
	if r.Coverage, err = read.Coverage(ctx); err != nil {
		return nil, err
	}
	r.Provisional = r.Behind > 0
	tallies, err := read.Tallies(ctx)
	for _, t := range tallies {
		switch {
		case t.Custom:
			r.Custom.add(t)
		case t.Class == call.NoPermission:
			r.NoPermission += t.Count
		default:
			r.Calls.add(t)
		}
	}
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
		Counts
	}{{"calls", "Agent and MCP calls", r.Calls}, {"custom", "Custom calls", r.Custom}} {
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
