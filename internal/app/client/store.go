package client

import (
	"net/http"
	"net/http/httptest"

	"github.com/holdpoint/holdpoint/internal/app/api"
	"github.com/holdpoint/holdpoint/internal/store"
)

// OfStore returns a client whose reads an open store answers, in this process. It has those of api.ForHost.
func OfStore(s *store.Store) *Client { return &Client{through: inProcess{api.ForHost(s)}} }

type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	p.ServeHTTP(answer, request)
	return answer.Result(), nil
}
