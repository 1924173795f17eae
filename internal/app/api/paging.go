package api

import (
	"encoding/base64"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/store"
)

// MaxLimit is the most items on a page.
const MaxLimit = 1000

// Paging selects part of a list. It is exported because huma skips embedded types that are not.
type Paging struct {
	Cursor string `query:"cursor" maxLength:"1000" doc:"The next_cursor of the page before. Keep the filters as they were."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`

	place store.Cursor
}

// Resolve reads the cursor. huma calls it.
func (p *Paging) Resolve(huma.Context) []error {
	if p.Cursor == "" {
		return nil
	}
	encoded, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || json.Unmarshal(encoded, &p.place, json.RejectUnknownMembers(true)) != nil {
		const message = "expected the next_cursor of an earlier page; leave it out to start again"
		return []error{&huma.ErrorDetail{Location: "query.cursor", Message: message}}
	}
	return nil
}

func (p *Paging) page() store.Page { return store.Page{Limit: p.Limit, Cursor: &p.place} }

// List is a page of a list.
type List[T any] struct {
	Items []T    `json:"items"`
	Total int    `json:"total" doc:"How many there are now, on all pages."`
	Next  string `json:"next_cursor,omitzero" doc:"Absent on the last page."`
}

// listed returns the page that has just been read with p.
func listed[T any](p *Paging, items []T, total int) List[T] {
	l := List[T]{Items: items, Total: total}
	if p.place.More {
		encoded, _ := json.Marshal(p.place) // two integers and an id
		l.Next = base64.RawURLEncoding.EncodeToString(encoded)
	}
	return l
}

// pageOf returns a page of a list that is held whole. The list has the latest entry first, and
// is in the order of its ids where its items have no entries.
func pageOf[T any](p *Paging, all []T, placeOf func(T) store.Cursor) List[T] {
	total := len(all)
	if p.Cursor != "" {
		all = slices.DeleteFunc(all, func(item T) bool { return !follows(placeOf(item), p.place) })
	}
	if len(all) > p.Limit {
		all = all[:p.Limit]
		p.place = placeOf(all[p.Limit-1])
		p.place.More = true
	}
	return listed(p, all, total)
}

// follows reports whether place comes after last in the order of pageOf.
func follows(place, last store.Cursor) bool {
	if place.Seq != 0 {
		return place.Seq < last.Seq
	}
	return place.ID > last.ID
}

func mapped[A, B any](all []A, convert func(A) B) []B {
	out := make([]B, len(all))
	for i, item := range all {
		out[i] = convert(item)
	}
	return out
}
