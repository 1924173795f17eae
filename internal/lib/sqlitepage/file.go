// Package sqlitepage finds the bytes of an SQLite file that hold no data, where old data may linger.
// It follows https://www.sqlite.org/fileformat2.html, and refuses a page for which it cannot account.
package sqlitepage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrLayout is for a file in which a page's first byte does not tell its kind: one that has
// pointer maps, reserved bytes, or 2²⁵ pages or more.
var ErrLayout = errors.New("the file has an unusual layout")

// ErrMalformed is for a page that the format does not allow.
var ErrMalformed = errors.New("malformed")

// Page is a page with zeros in its unused bytes.
type Page struct {
	Number int64
	Data   []byte
	// Hearsay is set if only a link in another page says that those bytes are unused. In a damaged file they may hold data.
	Hearsay bool
}

// File is a database at one moment. It is of no use once anything but its unused bytes has changed.
type File struct {
	pages int64
	read  func(number int64) ([]byte, error)
	size  int           // of a page
	free  map[int64]int // the pages of the freelist, and how many of their first bytes are in use
}

const fileHeader = 100

func u16(b []byte, at int) int   { return int(binary.BigEndian.Uint16(b[at:])) }
func u32(b []byte, at int) int64 { return int64(binary.BigEndian.Uint32(b[at:])) }

func malformed(page int64) error { return fmt.Errorf("page %d is %w", page, ErrMalformed) }

// Open reads the header and the freelist. Each call of read must return a copy of the page.
func Open(read func(number int64) ([]byte, error)) (File, error) {
	first, err := read(1)
	if err != nil {
		return File{}, err
	}
	const smallestPage = 512
	if len(first) < smallestPage {
		return File{}, malformed(1)
	}
	f := File{pages: u32(first, 28), read: read, size: len(first), free: map[int64]int{}}
	if reserved, largestRoot := first[20], u32(first, 52); reserved != 0 || largestRoot != 0 || f.pages >= 1<<25 {
		return File{}, ErrLayout
	}
	for number := u32(first, 32); number != 0; {
		if !f.canLinkTo(number) {
			return File{}, malformed(number)
		}
		trunk, err := read(number)
		if err != nil {
			return File{}, err
		}
		used := 8 + 4*u32(trunk, 4)
		if used > int64(f.size) {
			return File{}, malformed(number)
		}
		f.free[number] = int(used)
		for at := 8; at < int(used); at += 4 {
			leaf := u32(trunk, at)
			if !f.canLinkTo(leaf) {
				return File{}, malformed(number)
			}
			f.free[leaf] = 0
		}
		number = u32(trunk, 0)
	}
	if int64(len(f.free)) != u32(first, 36) {
		return File{}, malformed(1)
	}
	return f, nil
}

func (f File) isFree(number int64) bool {
	_, free := f.free[number]
	return free
}

// canLinkTo reports whether a page may be the next of the freelist, or of a chain of overflow pages.
func (f File) canLinkTo(number int64) bool {
	return number > 1 && number <= f.pages && !f.isFree(number)
}

// clearedFrom returns the page with zeros from an offset on, unless it has them already.
func clearedFrom(p Page, offset int) []Page {
	if bytes.Count(p.Data[offset:], []byte{0}) == len(p.Data)-offset {
		return nil
	}
	clear(p.Data[offset:])
	return []Page{p}
}

// cleared returns a page with zeros in its unused bytes, unless it has them already. An overflow page
// does not say how much of it is in use, so it comes with the page that has its row.
func (f File) cleared(number int64) (cleared []Page, _ error) {
	data, err := f.read(number)
	if err != nil {
		return nil, err
	}
	if used, free := f.free[number]; free {
		isLeaf := used == 0 // the header's count vouches for the trunks
		return clearedFrom(Page{number, data, isLeaf}, used), nil
	}
	start := 0
	if number == 1 {
		start = fileHeader
	}
	if !isTree(data[start]) { // an overflow page, or the lock-byte page, which reads as zeros
		return nil, nil
	}
	used, overflows, sound := readTree(data, start)
	if !sound {
		return nil, malformed(number)
	}
	if !bytes.Equal(used, data) {
		cleared = append(cleared, Page{Number: number, Data: used})
	}
	for _, o := range overflows {
		last, err := f.clearEnd(o)
		if err != nil {
			return nil, err
		}
		cleared = append(cleared, last...)
	}
	return cleared, nil
}

// clearEnd follows a chain of overflow pages to its last, the only one that may have room left.
func (f File) clearEnd(o overflow) ([]Page, error) {
	const link = 4
	room := int64(f.size - link)
	if o.bytes/room > f.pages {
		return nil, malformed(o.first)
	}
	for number, left := o.first, o.bytes; ; left -= room {
		if !f.canLinkTo(number) {
			return nil, malformed(number)
		}
		data, err := f.read(number)
		if err != nil {
			return nil, err
		}
		next := u32(data, 0)
		if isLast := left <= room; isLast != (next == 0) {
			return nil, malformed(number)
		}
		if next == 0 {
			return clearedFrom(Page{number, data, true}, link+int(left)), nil
		}
		number = next
	}
}
