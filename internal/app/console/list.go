package console

import (
	"strconv"

	"github.com/holdpoint/holdpoint/internal/store"
)

const pageSize = 50

// pageOf returns the page that the visitor asks for of a list that is held whole.
func pageOf[T any](v *visit, all []T) ([]T, pager) {
	if v.download != nil {
		v.download.paged = false
		return all, pager{}
	}
	p := v.pager(len(all))
	return all[p.First-1 : p.Last], p
}

// page returns the part of a list that the visitor asks for.
func (v *visit) page() store.Page {
	if v.download != nil {
		return v.download.nextPart()
	}
	offset, _ := strconv.ParseInt(v.Form.Get("offset"), 10, 32) // anything else is the first page
	return store.Page{Offset: max(int(offset), 0), Limit: pageSize}
}

// pager says which part of a list is shown. Its links keep the filters.
type pager struct {
	First, Last, Total int
	Previous, Next     string // empty at that end of the list
	Download           string
}

func (v *visit) pager(total int) pager {
	if v.download != nil {
		return pager{}
	}
	link := func(offset int) string {
		query := v.URL.Query()
		query.Set("offset", strconv.Itoa(max(offset, 0)))
		return "?" + query.Encode()
	}
	offset := min(v.page().Offset, total)
	p := pager{First: offset + 1, Last: min(offset+pageSize, total), Total: total, Download: v.downloadPath()}
	if offset > 0 {
		p.Previous = link(offset - pageSize)
	}
	if p.Last < total {
		p.Next = link(p.Last)
	}
	return p
}
