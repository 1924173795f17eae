package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/app/client"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
)

// formatFlag belongs to the commands that print for people or for programs.
type formatFlag struct {
	Format string `enum:"text,json" default:"text" help:"Either text or json."`
}

func (f formatFlag) asJSON() bool { return f.Format == "json" }

// pagingFlags belong to the commands that print a long list.
type pagingFlags struct {
	Limit  int    `default:"50" placeholder:"N" help:"How many to list, or 0 for all. The default is 50."`
	Cursor string `placeholder:"CURSOR" help:"Go on where an earlier list ended. Keep the filters as they were."`
	formatFlag
}

func (f pagingFlags) Validate() error {
	if f.Limit < 0 {
		return errors.New("--limit must be 0 or more")
	}
	return nil
}

// listing is one of the API's lists, and how it is shown.
type listing[T any] struct {
	path     string
	query    url.Values
	headings []string
	row      func(T) row
	none     string // what is said of an empty one
}

// print shows the list a page at a time, as tables or as one JSON array.
func (l listing[T]) print(ctx context.Context, server *client.Client, f pagingFlags) error {
	page, shown := api.List[T]{Next: f.Cursor}, 0
	for more := true; more; more = page.Next != "" && shown != f.Limit {
		limit := api.MaxLimit
		if f.Limit > 0 {
			limit = min(limit, f.Limit-shown)
		}
		l.query.Set("limit", strconv.Itoa(limit))
		l.query.Set("cursor", page.Next)
		var err error
		page, err = client.Get[api.List[T]](ctx, server, l.path, l.query)
		if err != nil {
			return err
		}
		if err := l.printPage(page.Items, f, shown == 0); err != nil {
			return err
		}
		shown += len(page.Items)
	}
	switch {
	case f.asJSON() && shown == 0:
		fmt.Println("[]")
	case f.asJSON():
		fmt.Println("\n]")
	case shown == 0:
		show("%s", l.none)
	}
	if page.Next != "" {
		say("These are %d of %d. For the next, add --cursor %s", shown, page.Total, page.Next)
	}
	return nil
}

func (l listing[T]) printPage(items []T, f pagingFlags, first bool) error {
	if len(items) == 0 {
		return nil
	}
	if !f.asJSON() {
		return showTable(l.headings, items, l.row)
	}
	array, err := visible.JSON(items)
	if err != nil {
		return err
	}
	if !first {
		array[0] = ',' // it goes on with the array of the page before
	}
	return showJSON(bytes.TrimSuffix(array, []byte("\n]\n")), nil)
}

func showTable[T any](headings []string, items []T, rowOf func(T) row) error {
	rows := make([]row, len(items))
	for i, item := range items {
		rows[i] = rowOf(item)
	}
	_, err := fmt.Print(formatTable(headings, rows))
	return err
}
