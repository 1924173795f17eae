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

// archive is one folder of files. Only their content comes from the builder's disk, and no time or mode.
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
		return a.writeZip(out)
	}
	return a.writeTar(out)
}

func (a archive) writeZip(out io.Writer) error {
	w := zip.NewWriter(out)
	err := a.copyFiles(func(name string, mode fs.FileMode, _ int) (io.Writer, error) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: a.time}
		header.SetMode(mode)
		return w.CreateHeader(header)
	})
	return errors.Join(err, w.Close())
}

func (a archive) writeTar(out io.Writer) error {
	compressed := gzip.NewWriter(out)
	w := tar.NewWriter(compressed)
	err := a.copyFiles(func(name string, mode fs.FileMode, size int) (io.Writer, error) {
		return w, w.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: int64(size), ModTime: a.time})
	})
	return errors.Join(err, w.Close(), compressed.Close())
}

// copyFiles writes each file to the writer that create returns for it.
func (a archive) copyFiles(create func(name string, mode fs.FileMode, size int) (io.Writer, error)) error {
	for _, f := range a.files {
		content, err := os.ReadFile(f.source)
		if err != nil {
			return err
		}
		w, err := create(a.folder+"/"+f.name, f.mode, len(content))
		if err != nil {
			return err
		}
		if _, err := w.Write(content); err != nil {
			return err
		}
	}
	return nil
}
