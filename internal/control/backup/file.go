package backup

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
)

// header is the file's first line. The rest is one gzip stream of records.
const header = "holdpoint/backup/v1\n"

// The kinds of record, in the order in which they come.
const (
	headRecord      = 'h'
	entryRecord     = 'e'
	noteRecord      = 'n'
	signatureRecord = 's'
)

// fieldsOf says how many fields follow a record's kind.
var fieldsOf = map[byte]int{headRecord: 6, entryRecord: 9, noteRecord: 3, signatureRecord: 1}

// maxRecord is twice the largest file that import takes.
const maxRecord = 512 << 20

var errTooLarge = fmt.Errorf("a record has over %d MiB", maxRecord>>20)

// signedText is what the last record signs. No log has its first line as its origin.
func signedText(records hash.Hash) string { return fmt.Sprintf("%s%x\n", header, records.Sum(nil)) }

type recordWriter struct {
	zip    *gzip.Writer
	digest hash.Hash // of the records so far
	buffer []byte
}

func newRecordWriter(w io.Writer) (*recordWriter, error) {
	zip, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	_, err := io.WriteString(w, header)
	return &recordWriter{zip: zip, digest: sha256.New()}, err
}

func (w *recordWriter) write(kind byte, fields ...[]byte) error {
	w.buffer = append(w.buffer[:0], kind)
	for _, field := range fields {
		if len(w.buffer)+len(field) > maxRecord {
			return errTooLarge
		}
		w.buffer = append(binary.BigEndian.AppendUint32(w.buffer, uint32(len(field))), field...)
	}
	w.digest.Write(w.buffer)
	_, err := w.zip.Write(w.buffer)
	return err
}

type recordReader struct {
	file   *bufio.Reader
	from   *bufio.Reader // the file's stream, decompressed
	digest hash.Hash     // of the records so far, less the signature's
	buffer bytes.Buffer
}

func newRecordReader(r io.Reader) (*recordReader, error) {
	file := bufio.NewReaderSize(r, 1<<16)
	line, err := file.Peek(len(header))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(line) != header {
		return nil, wrongHeader(line)
	}
	_, _ = file.Discard(len(header)) // Peek has them
	zip, err := gzip.NewReader(file)
	if err != nil {
		return nil, damaged(err)
	}
	zip.Multistream(false)
	return &recordReader{file: file, from: bufio.NewReaderSize(zip, 1<<16), digest: sha256.New()}, nil
}

// wrongHeader says what a file is that begins with line in place of the header.
func wrongHeader(line []byte) error {
	switch {
	case strings.HasPrefix(header, string(line)):
		return errCutOff
	case bytes.HasPrefix(line, []byte("holdpoint/backup/v")) && !bytes.HasSuffix(line, []byte("\r")):
		return fmt.Errorf("it is of the format %q, which needs a later release of Holdpoint", bytes.TrimSpace(line))
	}
	return errors.New("it is not a backup, or its first line was changed")
}

// ErrDamaged is wrapped by the error for a file that is not as it was written.
var ErrDamaged = errors.New("it is damaged")

var errCutOff = fmt.Errorf("%w: its end is cut off", ErrDamaged)

func damaged(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutOff
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// next returns a record, whose fields are valid until the next call. Its memory grows with the
// bytes that arrive, and not with the lengths that they claim.
func (r *recordReader) next() (kind byte, fields [][]byte, err error) {
	kind, err = r.from.ReadByte()
	if err != nil {
		return 0, nil, damaged(err)
	}
	if fieldsOf[kind] == 0 {
		return 0, nil, damaged(fmt.Errorf("no record is of the kind %q", kind))
	}
	r.buffer.Reset()
	r.buffer.WriteByte(kind)
	ends := make([]int, fieldsOf[kind])
	for i := range ends {
		length, err := r.from.Peek(4)
		if err != nil {
			return 0, nil, damaged(err)
		}
		size := int64(binary.BigEndian.Uint32(length))
		if int64(r.buffer.Len())+size > maxRecord {
			return 0, nil, damaged(errTooLarge)
		}
		if _, err := io.CopyN(&r.buffer, r.from, 4+size); err != nil {
			return 0, nil, damaged(err)
		}
		ends[i] = r.buffer.Len()
	}
	start := 1
	for _, end := range ends {
		fields = append(fields, r.buffer.Bytes()[start+4:end])
		start = end
	}
	if kind != signatureRecord {
		r.digest.Write(r.buffer.Bytes())
	}
	return kind, fields, nil
}

// end checks that nothing follows, and with that the stream's own checksum.
func (r *recordReader) end() error {
	_, err := io.ReadFull(io.MultiReader(r.from, r.file), make([]byte, 1))
	switch {
	case err == nil:
		return damaged(errors.New("it goes on after its signature"))
	case errors.Is(err, io.EOF):
		return nil
	default:
		return damaged(err)
	}
}
