package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// archive is one folder of files. Nothing of theirs but the content comes from the builder's disk.
type archive struct {
	folder string
	zipped bool
	time   time.Time // the commit's
	files  []file
}

type file struct {
	name   string // in the folder
	source string
	mode   fs.FileMode
}

func (a archive) name() string {
	if a.zipped {
		return a.folder + ".zip"
	}
	return a.folder + ".tar.gz"
}

func (a archive) write(out io.Writer) error {
	if a.zipped {
		w := zip.NewWriter(out)
		return errors.Join(a.copy(func(name string, mode fs.FileMode, _ int) (io.Writer, error) {
			header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: a.time}
			header.SetMode(mode)
			return w.CreateHeader(header)
		}), w.Close())
	}
	compressed := gzip.NewWriter(out)
	w := tar.NewWriter(compressed)
	return errors.Join(a.copy(func(name string, mode fs.FileMode, size int) (io.Writer, error) {
		return w, w.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: int64(size), ModTime: a.time})
	}), w.Close(), compressed.Close())
}

// copy writes each file to where begin says.
func (a archive) copy(begin func(name string, mode fs.FileMode, size int) (io.Writer, error)) error {
	for _, f := range a.files {
		content, err := os.ReadFile(f.source)
		if err != nil {
			return err
		}
		w, err := begin(a.folder+"/"+f.name, f.mode, len(content))
		if err != nil {
			return err
		}
		if _, err := w.Write(content); err != nil {
			return err
		}
	}
	return nil
}
