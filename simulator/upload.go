package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"strconv"
	"time"
)

const (
	uploadPattern = "POST /v1/files"
	maxFile       = 500 << 20
	minLifetime   = 60 * 60 // in seconds
	maxLifetime   = 90 * 24 * 60 * 60
)

// An upload is the form of POST /v1/files. Its content is in a temporary file, so that it takes no memory.
type upload struct {
	name, mimeType, path string
	size                 int64
	lifetime             time.Duration // zero if it never expires
}

func (r *request) readUpload() error {
	form, err := r.http.MultipartReader()
	if err != nil {
		return invalid("an upload must be multipart/form-data")
	}
	for {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return invalid("reading the form: %v", err)
		}
		if err := r.readPart(part); err != nil {
			return err
		}
	}
	if r.upload.path == "" {
		return invalid("an upload needs a part named file")
	}
	return nil
}

func (r *request) readPart(part *multipart.Part) error {
	switch {
	case part.FormName() == "file" && r.upload.path == "":
		return r.readContent(part)
	case part.FormName() == "expires_in_seconds":
		return r.readLifetime(part)
	}
	return invalid("an upload takes one file and expires_in_seconds, and no further part %q", part.FormName())
}

func (r *request) readContent(part *multipart.Part) error {
	content, err := os.CreateTemp("", "holdpoint-simulator-")
	if err != nil {
		return fmt.Errorf("storing the upload: %w", err)
	}
	u := &r.upload
	u.name, u.mimeType = cmp.Or(part.FileName(), "unnamed"), cmp.Or(part.Header.Get("Content-Type"), "application/octet-stream")
	u.path, r.discard = content.Name(), content.Name()
	u.size, err = io.Copy(content, io.LimitReader(part, maxFile+1))
	err = errors.Join(err, content.Close())
	if err != nil {
		return invalid("storing the upload: %v", err)
	}
	if u.size > maxFile {
		return &apiError{status: http.StatusRequestEntityTooLarge, message: "a file holds at most 500 MB"}
	}
	return nil
}

func (r *request) readLifetime(part *multipart.Part) error {
	const longestNumber = 20
	text, err := io.ReadAll(io.LimitReader(part, longestNumber))
	if err != nil {
		return invalid("reading the form: %v", err)
	}
	seconds, err := strconv.Atoi(string(text))
	if err != nil || seconds < minLifetime || seconds > maxLifetime {
		return invalid("expires_in_seconds: must be from %d to %d", minLifetime, maxLifetime)
	}
	r.upload.lifetime = time.Duration(seconds) * time.Second
	return nil
}

// removeDiscarded removes the content of a refused upload or of a deleted file.
func (r *request) removeDiscarded() {
	if r.discard != "" {
		os.Remove(r.discard)
	}
}
