package platform

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"testing"
)

func TestAnUploadThatIsDiscardedWhileItIsReadIsWholeOrFails(t *testing.T) {
	for _, size := range []int{100, 1 << 20, 5 << 20} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		u, err := readUpload(Request{Body: bytes.NewReader(content)}, func(*http.Request, string) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		var whole, cut, late http.Request
		if err := errors.Join(u.attach(&whole), u.attach(&cut), u.attach(&late)); err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(whole.Body); err != nil || !bytes.Equal(got, content) {
			t.Errorf("read %d of %d bytes: %v", len(got), size, err)
		}
		go u.discard()
		if got, err := io.ReadAll(cut.Body); !bytes.Equal(got, content) && !errors.Is(err, os.ErrClosed) {
			t.Errorf("beside the discard, read %d of %d bytes: %v", len(got), size, err)
		}
		u.discard()
		if got, err := io.ReadAll(late.Body); !errors.Is(err, os.ErrClosed) {
			t.Errorf("after the discard, read %d of %d bytes: %v", len(got), size, err)
		}
	}
}
