package api_test

import (
	"net/http"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/dev/golden"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestTheOpenAPIDocumentIsAsPinned(t *testing.T) {
	s := serve(t, storetest.SQLite(t))
	document := jsontext.Value(s.want(http.StatusOK, "", "GET /openapi.json", nil))
	s.Must(document.Canonicalize(jsontext.WithIndent(" ")))
	golden.Check(t, "testdata/openapi.json", string(document)+"\n")
}
