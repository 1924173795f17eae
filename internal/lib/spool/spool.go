// Package spool keeps bytes that are needed again later, and that may be too many for memory.
package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// inMemory is the most that a Spool keeps out of its file.
const inMemory = 2 << 20

// ErrNoRoom is wrapped by the error of a failed write.
var ErrNoRoom = errors.New("a temporary file cannot be written (TMPDIR names their folder)")

// Spool is a sequence of bytes that only grows. The zero Spool is empty. It makes a temporary file once
// it needs one, and is for one goroutine.
type Spool struct {
	file    *os.File
	inFile  int64
	pending []byte // what follows the file's content
}

// Size is how much has been written.
func (s *Spool) Size() int64 { return s.inFile + int64(len(s.pending)) }

// Write adds p at the end.
func (s *Spool) Write(p []byte) (int, error) {
	if len(s.pending)+len(p) <= inMemory {
		s.pending = append(s.pending, p...)
		return len(p), nil
	}
	if err := s.flush(p); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return len(p), nil
}

// flush moves what is pending to the file, followed by more.
func (s *Spool) flush(more []byte) (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "holdpoint-")
		if err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing behind, where the system allows it
	}
	if _, err := s.file.WriteAt(s.pending, s.inFile); err != nil {
		return err
	}
	if _, err := s.file.WriteAt(more, s.Size()); err != nil {
		return err
	}
	s.inFile, s.pending = s.Size()+int64(len(more)), s.pending[:0]
	return nil
}

// ReadAt reads what was written at an offset.
func (s *Spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < s.inFile {
		n, err = s.file.ReadAt(p[:min(int64(len(p)), s.inFile-offset)], offset)
		if err != nil || n == len(p) {
			return n, err
		}
	}
	rest, err := bytes.NewReader(s.pending).ReadAt(p[n:], offset+int64(n)-s.inFile)
	return n + rest, err
}

// Reader reads all that has been written so far.
func (s *Spool) Reader() *io.SectionReader { return io.NewSectionReader(s, 0, s.Size()) }

// Place is where Put has left something. The zero Place has nothing.
type Place struct{ offset, size int64 }

// Put is Write, for bytes that Get is to return.
func (s *Spool) Put(p []byte) (Place, error) {
	place := Place{s.Size(), int64(len(p))}
	_, err := s.Write(p)
	return place, err
}

// Get returns a copy of what is at a place.
func (s *Spool) Get(place Place) ([]byte, error) {
	if place.size == 0 {
		return nil, nil
	}
	p := make([]byte, place.size)
	_, err := s.ReadAt(p, place.offset)
	return p, err
}

// Close frees the spool, which is then empty.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
	*s = Spool{}
}
