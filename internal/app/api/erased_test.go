package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestWhatIsErasedSaysSo(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	reader := s.token("auditor")
	s.Person("qa", "QA reviewer", "qa")
	s.Person("owner", "Process owner", "process-owner")
	c := s.Attempt(s.Session(), "update", `{"deviation_id": "DEV-1", "cause": "chiller"}`, gatetest.Denied).Terminate().
		Dispose("qa", "The chiller.")
	s.Retain(1, "owner", "qa")
	s.Pass(8 * gatetest.Day)
	s.Erase("owner", "qa")

	for _, path := range []string{
		"/calls", pathOf(c), "/sessions", "/sessions/" + c.Session, "/sessions/" + c.Session + "/timeline",
		"/exceptions/" + c.Now().Raised[0], "/records/" + c.Now().RecordKey(),
	} {
		if answer := s.want(http.StatusOK, reader, "GET "+path, nil, "erased"); strings.Contains(answer, "chiller") {
			t.Errorf("%s has %s", path, answer)
		}
	}
}
