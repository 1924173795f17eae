package qms

import (
	"crypto/subtle"
	_ "embed" // for the page
	"errors"
	"html/template"
	"net/http"

	"github.com/go-json-experiment/json"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

// Handler serves the system. Anyone may read; a change needs token as its bearer token.
//
//	GET   /                     the records and the audit trail, as a page
//	GET   /api/deviations/{id}  a [Record]
//	PATCH /api/deviations/{id}  takes a [Change] and an Idempotency-Key header, gives a [Receipt]
func (s *System) Handler(token string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = page.Execute(w, s) // it fails only if the browser has gone
	})
	mux.HandleFunc("GET /api/deviations/{id}", func(w http.ResponseWriter, r *http.Request) {
		if record, ok := s.Records()[r.PathValue("id")]; ok {
			answer(w, record, nil)
		} else {
			answer(w, nil, ErrNotFound)
		}
	})
	mux.HandleFunc("PATCH /api/deviations/{id}", func(w http.ResponseWriter, r *http.Request) {
		if !bears(r, token) {
			http.Error(w, "a change needs the token", http.StatusUnauthorized)
			return
		}
		var c Change
		if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 1<<20), &c, json.RejectUnknownMembers(true)); err != nil {
			answer(w, nil, err)
			return
		}
		receipt, err := s.Apply(r.PathValue("id"), r.Header.Get("Idempotency-Key"), c)
		answer(w, receipt, err)
	})
	return mux
}

func bears(r *http.Request, token string) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) == 1
}

func answer(w http.ResponseWriter, body any, err error) {
	switch {
	case err == nil:
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, body, json.Deterministic(true)) // it fails only if the caller has gone
	case errors.Is(err, ErrNotFound):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, ErrStale):
		http.Error(w, err.Error(), http.StatusConflict)
	default:
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}
