package api_test

import (
	"net/http"
	"testing"

	"github.com/holdpoint/holdpoint/internal/inspect"
	"github.com/holdpoint/holdpoint/internal/service"
	"github.com/holdpoint/holdpoint/internal/storetest"
)

func TestAgents(t *testing.T) {
	s := serve(t, storetest.SQLite(t))
	auditor, hash := s.bearer(service.Auditor), s.Ask("update", `{}`).Now().Config.Hash
	if got := decode[list[inspect.Configuration]](s, auditor, "/api/v1/agents"); got.Total != 1 || got.Items[0].Hash != hash {
		t.Errorf("the list is %+v", got)
	}
	got := decode[inspect.Configuration](s, auditor, "/api/v1/agents/"+hash)
	if got.Findings != 1 || got.Agents[0].Findings[0].Kind != inspect.ReservedEnabled {
		t.Errorf("the configuration is %+v", got)
	}
	s.get(auditor, "/api/v1/agents/abc", http.StatusNotFound)
}
