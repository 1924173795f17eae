package sqlitepage

// The kinds of b-tree page.
const (
	indexInterior = 2
	tableInterior = 5
	indexLeaf     = 10
	tableLeaf     = 13
)

func isTree(kind byte) bool {
	return kind == indexInterior || kind == tableInterior || kind == indexLeaf || kind == tableLeaf
}

// overflow is the part of a row that has no room in its page.
type overflow struct{ first, bytes int64 }

// readTree returns a copy of a b-tree page that has only its used bytes. The page's header is at start.
// It is sound if its cells, free blocks and fragments fill exactly the area that the header gives them.
func readTree(page []byte, start int) (used []byte, overflows []overflow, sound bool) {
	kind, cells, area, fragments := page[start], u16(page, start+3), u16(page, start+5), int(page[start+7])
	if area == 0 {
		area = 1 << 16
	}
	pointers := start + 8
	if kind == indexInterior || kind == tableInterior {
		pointers += 4
	}
	if pointers+2*cells > area || area > len(page) {
		return nil, nil, false
	}
	used = make([]byte, len(page))
	copy(used, page[:pointers+2*cells])
	accounted := fragments
	for i := range cells {
		at := u16(page, pointers+2*i)
		if at < area || at >= len(page) {
			return nil, nil, false
		}
		size, spilled := cellSize(kind, page[at:], len(page))
		if size > len(page)-at {
			return nil, nil, false
		}
		accounted += copy(used[at:], page[at:at+size])
		if spilled > 0 {
			overflows = append(overflows, overflow{u32(page, at+size-4), spilled})
		}
	}
	const blockHeader = 4
	for at, earliest := u16(page, start+1), area; at != 0; at = u16(page, at) {
		if at < earliest || at+blockHeader > len(page) {
			return nil, nil, false
		}
		copy(used[at:], page[at:at+blockHeader])
		accounted += u16(page, at+2)
		earliest = at + max(blockHeader, u16(page, at+2))
	}
	return used, overflows, accounted == len(page)-area
}

// cellSize returns how many bytes of its page a cell takes, and how many more are on overflow pages.
func cellSize(kind byte, cell []byte, pageSize int) (size int, spilled int64) {
	const pageNumber, smallestCell, largestPayload = 4, 4, 1<<31 - 1
	varint := func() (v uint64) {
		for i := 0; size < len(cell); i++ {
			b := cell[size]
			size++
			if i == 8 {
				return v<<8 | uint64(b)
			}
			v = v<<7 | uint64(b&0x7f)
			if b < 0x80 {
				break
			}
		}
		return v
	}
	if kind == indexInterior || kind == tableInterior {
		size = pageNumber
	}
	if kind == tableInterior {
		varint() // the row's id
		return size, 0
	}
	payload := int(min(varint(), largestPayload))
	least, most := (pageSize-12)*32/255-23, (pageSize-12)*64/255-23
	if kind == tableLeaf {
		varint() // the row's id
		most = pageSize - 35
	}
	if payload <= most {
		return max(size+payload, smallestCell), 0
	}
	local := least + (payload-least)%(pageSize-pageNumber)
	if local > most {
		local = least
	}
	return size + local + pageNumber, int64(payload - local)
}
