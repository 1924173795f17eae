package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// partFile is written beside its destination, and renamed once it is whole. Only its owner can read it.
type partFile struct {
	*bufio.Writer
	file *os.File
}

func createPartFile(destination string) (*partFile, error) {
	file, err := os.CreateTemp(filepath.Dir(destination), filepath.Base(destination)+".*.part")
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", destination, errors.Unwrap(err))
	}
	return &partFile{bufio.NewWriterSize(file, 1<<20), file}, nil
}

func (p *partFile) path() string { return p.file.Name() }

// close makes the content durable, and returns the first error in doing so.
func (p *partFile) close() error { return cmp.Or(p.Flush(), p.file.Sync(), p.file.Close()) }

// discard removes the file, unless it has been renamed.
func (p *partFile) discard() {
	p.file.Close()
	os.Remove(p.path())
}
