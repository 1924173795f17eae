package platform

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
)

// MaxUpload is the most bytes that are spooled. The platform takes a file of 500 MB.
const MaxUpload = 512 << 20

// ErrTooLarge is returned for a body over MaxUpload, which is not sent.
var ErrTooLarge = fmt.Errorf("the body is over %d MiB", MaxUpload>>20)

// A signer signs a request whose body has that SHA-256, in hex.
type signer func(request *http.Request, digest string) error

// upload is a body in a temporary file. A signature goes ahead of the body that it covers, so that cannot be streamed.
type upload struct {
	file   *os.File
	size   int64
	digest string
	sign   signer
}

// spool reads a body to its end. The caller discards the upload.
func spool(r Request, sign signer) (*upload, error) {
	if r.Length > MaxUpload {
		return nil, ErrTooLarge
	}
	file, err := os.CreateTemp("", "holdpoint-upload-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // so that a kill leaves nothing behind, where the system allows it
	u, hash := &upload{file: file, sign: sign}, sha256.New()
	u.size, err = io.Copy(io.MultiWriter(file, hash), io.LimitReader(r.Body, MaxUpload+1))
	if u.size > MaxUpload {
		err = ErrTooLarge
	}
	if err != nil {
		u.discard()
		return nil, err
	}
	u.digest = hex.EncodeToString(hash.Sum(nil))
	return u, nil
}

// attach makes the upload a request's body, and signs the request anew.
func (u *upload) attach(request *http.Request) error {
	request.Body = io.NopCloser(io.NewSectionReader(u.file, 0, u.size))
	return u.sign(request, u.digest)
}

func (u *upload) discard() {
	u.file.Close()
	_ = os.Remove(u.file.Name()) // it is gone already on most systems
}
