package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func TestTheFeedGoesOnFromAPosition(t *testing.T) {
	t.Parallel()
	s := serve(t, storetest.SQLite(t))
	siem := s.token(service.Auditor)
	s.Ask("search", `{}`).Deliver()
	whole := strings.SplitAfter(s.want(http.StatusOK, siem, "GET /log", nil, `{"entry":0,`, `"tool":"mcp:qms/search"`), "\n")
	if got := s.want(http.StatusOK, siem, "GET /log?after=0&limit=2", nil); got != whole[1]+whole[2] {
		t.Errorf("after entry 0 come:\n%s", got)
	}
	s.want(http.StatusConflict, siem, "GET /log?after=9999", nil, "restored from a backup")
	for _, slip := range []string{"after=-2", "after=last", "after=", "after=0-abc", "limit=0", "from=3"} {
		s.want(http.StatusUnprocessableEntity, siem, "GET /log?"+slip, nil)
	}
}
