package platform

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"

	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

// MaxUpload is the most bytes that are spooled. The platform takes a file of 500 MB.
const MaxUpload = 512 << 20

// ErrTooLarge is returned for a body over MaxUpload, which is not sent.
var ErrTooLarge = fmt.Errorf("the body is over %d MiB", MaxUpload>>20)

// A signer signs a request whose body has that SHA-256, in hex.
type signer func(request *http.Request, digest string) error

// upload is a body that has been read ahead. A signature goes before the body that it covers, so that cannot be streamed.
type upload struct {
	size   int64
	digest string
	sign   signer

	mu   sync.Mutex // the transport goes on reading after an early answer, while the upload is discarded
	body spool.Spool
}

// readUpload reads a body to its end. The caller discards the upload.
func readUpload(r Request, sign signer) (_ *upload, err error) {
	if r.Length > MaxUpload {
		return nil, ErrTooLarge
	}
	u, hash := &upload{sign: sign}, sha256.New()
	u.size, err = io.Copy(io.MultiWriter(&u.body, hash), io.LimitReader(r.Body, MaxUpload+1))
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
	request.Body = io.NopCloser(io.NewSectionReader(u, 0, u.size))
	return u.sign(request, u.digest)
}

// ReadAt fails once the upload is discarded, so that its start is not taken for all of it.
func (u *upload) ReadAt(p []byte, offset int64) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.body.Size() < u.size {
		return 0, os.ErrClosed
	}
	return u.body.ReadAt(p, offset)
}

func (u *upload) discard() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.body.Close()
}
