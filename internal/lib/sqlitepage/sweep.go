package sqlitepage

import (
	"io"
	"iter"
)

// Sweep goes through a file in steps, between which others write under secure_delete. When SQLite balances
// a tree it renumbers pages, unused bytes and all. So a sweep comes back to each page that is written behind it.
type Sweep struct {
	// Gap is set if the write-ahead log began again between two steps, so that a write may have gone unseen.
	// No write does while a read is open that began before the sweep.
	Gap bool

	reached int64
	behind  map[int64]bool
	wal     walPlace
}

// Step passes the pages that need clearing to write, for as long as goOn allows. Nobody else may write meanwhile.
// Those of a call to write count as cleared only if it reports so. Otherwise the step ends, and the next begins with them.
func (s *Sweep) Step(f File, wal io.ReaderAt, goOn func() bool, write func([]Page) bool) (more bool, _ error) {
	if err := s.noteWrites(f, wal); err != nil {
		return false, err
	}
	for number := range s.left(f) {
		if !goOn() {
			return true, nil
		}
		cleared, err := f.cleared(number)
		if err != nil || !write(cleared) {
			return true, err
		}
		s.reached = max(s.reached, number)
		delete(s.behind, number)
	}
	return false, nil
}

func (s *Sweep) noteWrites(f File, wal io.ReaderAt) error {
	if s.behind == nil {
		s.behind = map[int64]bool{}
	}
	salt := s.wal.salt
	err := s.wal.advance(wal, f.size, func(numbers []int64) {
		for _, number := range numbers {
			if number > 0 && number <= s.reached {
				s.behind[number] = true
			}
		}
	})
	s.Gap = s.Gap || (s.reached > 0 && s.wal.salt != salt)
	return err
}

// left gives the pages ahead, and then those behind.
func (s *Sweep) left(f File) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for number := s.reached + 1; number <= f.pages; number++ {
			if !yield(number) {
				return
			}
		}
		for number := range s.behind {
			if number <= f.pages && !yield(number) { // someone's VACUUM may have shortened the file
				return
			}
		}
	}
}
