package qualify

import (
	"bytes"
	"net/http"
	"net/http/httputil"
	"sync"
)

// tap stands in front of the quality system's MCP face, and keeps all that reaches it. The system
// would itself turn down a forged or a repeated write, so its record alone cannot show that none came.
type tap struct {
	mu       sync.Mutex
	face     http.Handler
	onWrite  http.Handler // takes the writes in place of face; may be nil
	received []byte       // every request, with its headers
	writes   int
}

func (t *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := must(httputil.DumpRequest(r, true))
	t.take(request).ServeHTTP(w, r)
}

// take notes a request, and returns its handler.
func (t *tap) take(request []byte) http.Handler {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.received = append(t.received, request...)
	isWrite := bytes.Contains(request, []byte(`"update_deviation"`))
	if isWrite {
		t.writes++
	}
	if isWrite && t.onWrite != nil {
		return t.onWrite
	}
	return t.face
}

func (t *tap) connect(face http.Handler) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.face = face
}

// divertWrites has a handler take the writes from now on.
func (t *tap) divertWrites(handler http.HandlerFunc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.onWrite = handler
}

func (t *tap) countWrites() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.writes
}

func (t *tap) hasSeen(text string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Contains(t.received, []byte(text))
}
