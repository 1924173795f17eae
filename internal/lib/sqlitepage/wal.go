package sqlitepage

import (
	"errors"
	"io"
)

// walPlace is how far a write-ahead log has been read.
type walPlace struct {
	salt   [8]byte // changes whenever the log begins again
	frames int64
}

// advance visits the numbers of the pages that have been committed since. Frames after the last
// commit are of a transaction that was rolled back, and the next one overwrites them.
func (p *walPlace) advance(wal io.ReaderAt, pageSize int, visit func(numbers []int64)) error {
	var header [32]byte
	if _, err := wal.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if salt := [8]byte(header[16:]); salt != p.salt {
		*p = walPlace{salt: salt}
	}
	var frame [24]byte
	var pending []int64
	for i := p.frames; ; i++ {
		_, err := wal.ReadAt(frame[:], int64(len(header))+i*int64(len(frame)+pageSize))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || [8]byte(frame[8:]) != p.salt {
			return err
		}
		pending = append(pending, u32(frame[:], 0))
		if commits := u32(frame[:], 4) != 0; commits {
			visit(pending)
			p.frames, pending = i+1, nil
		}
	}
}
