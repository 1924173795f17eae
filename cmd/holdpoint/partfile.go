package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
)

// partEnding tells our part files from those of other programs.
const partEnding = ".holdpoint.part"

// partFile is written beside its destination, and renamed once it is whole. Only its owner can read it.
type partFile struct {
	*bufio.Writer
	file   *os.File
	unlock func()
}

// createPartFile first removes those that killed commands have left in the same folder.
func createPartFile(destination string) (*partFile, error) {
	dir := filepath.Dir(destination)
	removeAbandonedParts(dir)
	for {
		file, err := os.CreateTemp(dir, filepath.Base(destination)+".*"+partEnding)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be written: %w", destination, errors.Unwrap(err))
		}
		unlock, taken, err := lockPart(file.Name())
		sweptAway := errors.Is(err, os.ErrNotExist) || (err == nil && !taken)
		if !sweptAway { // on a file system without locks, nobody can take it for abandoned either
			return &partFile{bufio.NewWriterSize(file, 1<<20), file, unlock}, nil
		}
		file.Close()
	}
}

// lockPart takes a lock that dies with its process. Windows needs none, since it removes no open file.
func lockPart(path string) (unlock func(), taken bool, _ error) {
	if runtime.GOOS == "windows" {
		return func() {}, true, nil
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDWR))
	taken, err := lock.TryLock()
	if err == nil {
		_, err = os.Stat(path) // whoever had the lock may have removed it
	}
	return func() { lock.Close() }, taken && err == nil, err
}

func removeAbandonedParts(dir string) {
	files, _ := os.ReadDir(dir) // a folder may take files and list none
	for _, file := range files {
		if !file.Type().IsRegular() || !strings.HasSuffix(file.Name(), partEnding) {
			continue
		}
		path := filepath.Join(dir, file.Name())
		unlock, abandoned, _ := lockPart(path)
		if abandoned {
			os.Remove(path)
		}
		unlock()
	}
}

func (p *partFile) path() string { return p.file.Name() }

// close makes the content durable, and returns the first error in doing so.
func (p *partFile) close() error { return cmp.Or(p.Flush(), p.file.Sync(), p.file.Close()) }

// discard removes the file, unless it has been renamed.
func (p *partFile) discard() {
	p.file.Close()
	os.Remove(p.path())
	p.unlock()
}
