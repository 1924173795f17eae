package pack

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
)

// The fixed parts of a zip file's records, and their marks.
const (
	fileHeader, fileMark   = 30, "PK\x03\x04"
	indexHeader, indexMark = 46, "PK\x01\x02"
	end, endMark           = 22, "PK\x05\x06"
	end64, end64Mark       = 56 + 20, "PK\x06\x06"

	maxExtra = 128

	encryptedFlag, sizesFollowFlag = 1, 8
)

// listZip returns the files in a zip. Any tool may have made it, but every byte must belong to a
// file that its index lists: other readers could find more in the rest, or something else.
func listZip(r io.ReaderAt, size int64) ([]file, error) {
	metered := &meter{r, packfile.MaxManifest}
	z, err := zip.NewReader(metered, size)
	if err != nil {
		return nil, fmt.Errorf("it is not a zip file, or is damaged or cut short (%w)", err)
	}
	metered.left = -1
	z.RegisterDecompressor(zip.Deflate, inflate)

	var files []file
	starts := map[*zip.File]int64{}
	for _, f := range z.File {
		starts[f], err = f.DataOffset()
		if err != nil {
			return nil, bad(f.Name, "is damaged: %v", err)
		}
		if problem := problemWith(f); problem != "" {
			return nil, &BadFile{f.Name, problem}
		}
		files = append(files, file{File: packfile.File{Name: f.Name, Size: int64(f.UncompressedSize64)}, open: f.Open})
	}
	inOrder := slices.SortedFunc(slices.Values(z.File), func(a, b *zip.File) int { return cmp.Compare(starts[a], starts[b]) })
	return files, accountFor(r, size, inOrder, starts)
}

const (
	unpackIt    = "; unpack the zip, and verify the folder"
	unsafeField = "has a zip field that other programs may take for its name or its content" + unpackIt
)

// problemWith says what is wrong with a file, by the zip's index. It is empty if nothing is.
func problemWith(f *zip.File) string {
	oversized := f.UncompressedSize64 > 1<<50 || f.CompressedSize64 > f.UncompressedSize64+f.UncompressedSize64/4+1024
	switch {
	case f.Flags&encryptedFlag != 0:
		return "is encrypted" + unpackIt
	case f.Method != zip.Store && f.Method != zip.Deflate:
		return "is compressed by another method than Deflate" + unpackIt
	case strings.Contains(f.Name, `\`):
		return "has a backslash in its name" + unpackIt
	case oversized, f.Comment != "":
		return "is padded"
	case !harmless(f.Extra):
		return unsafeField
	case !f.Mode().IsRegular() && !f.Mode().IsDir():
		return "is not a plain file"
	case strings.HasSuffix(f.Name, "/") != f.Mode().IsDir(), f.Mode().IsDir() && f.CompressedSize64 > 2:
		return "is both a folder and a file"
	}
	return ""
}

// harmless reports whether a file's extra fields give only long sizes, times and owners.
func harmless(extra []byte) bool {
	known := []uint16{0x0001, 0x000a, 0x5455, 0x5855, 0x7855, 0x7875, 0xcafe}
	for rest := extra; len(rest) > 0; {
		if len(rest) < 4 || !slices.Contains(known, binary.LittleEndian.Uint16(rest)) {
			return false
		}
		rest = rest[min(4+int(binary.LittleEndian.Uint16(rest[2:])), len(rest)):]
	}
	return len(extra) <= maxExtra
}

// accountFor walks a zip from its first byte to its last.
func accountFor(r io.ReaderAt, size int64, files []*zip.File, starts map[*zip.File]int64) error {
	read := func(at int64, n int) []byte {
		b := make([]byte, n)
		_, _ = r.ReadAt(b, at) // what is missing stays zero, and is no mark
		return b
	}
	marked := func(at int64, mark string) bool { return bytes.Equal(read(at, len(mark)), []byte(mark)) }
	var at, indexSize int64
	for i, f := range files {
		header := read(at, fileHeader+len(f.Name))
		number := func(offset int) int { return int(binary.LittleEndian.Uint16(header[offset:])) }
		method, nameLength, extraLength := number(8), number(26), number(28)
		if !marked(at, fileMark) || extraLength > maxExtra || at+int64(len(header)+extraLength) != starts[f] {
			return bad(f.Name, "comes after bytes that belong to no file: the pack was padded")
		}
		if nameLength != len(f.Name) || string(header[fileHeader:]) != f.Name || method != int(f.Method) {
			return bad(f.Name, "has a header that disagrees with the zip's index")
		}
		if !harmless(read(at+int64(len(header)), extraLength)) {
			return bad(f.Name, unsafeField)
		}
		at = starts[f] + int64(f.CompressedSize64)
		indexSize += int64(indexHeader + len(f.Name) + len(f.Extra))
		next := fileMark
		if i == len(files)-1 {
			next = indexMark
		}
		if f.Flags&sizesFollowFlag != 0 { // in one of four forms
			forms := []int64{16, 24, 12, 20}
			at += forms[max(0, slices.IndexFunc(forms, func(n int64) bool { return marked(at+n, next) }))]
		}
	}
	at += indexSize
	if marked(at, end64Mark) {
		at += end64
	}
	if !marked(at, endMark) || at+end != size {
		return errors.New("the zip has bytes after its last file that belong to none: the pack was padded")
	}
	return nil
}

// meter fails once it has read so much, unless that is negative.
type meter struct {
	io.ReaderAt
	left int
}

func (m *meter) ReadAt(p []byte, at int64) (int, error) {
	if m.left >= 0 {
		if len(p) > m.left {
			return 0, errors.New("its index is larger than that of any pack")
		}
		m.left -= len(p)
	}
	return m.ReaderAt.ReadAt(p, at)
}

// inflater refuses bytes that follow the end of the compressed stream.
type inflater struct {
	io.ReadCloser
	source *bufio.Reader
}

func inflate(r io.Reader) io.ReadCloser {
	source := bufio.NewReaderSize(r, 32<<10)
	return inflater{flate.NewReader(source), source}
}

func (f inflater) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	if err == io.EOF {
		if _, err := f.source.Peek(1); err == nil {
			return n, errors.New("it is padded")
		}
	}
	return n, err
}
