package engine_test

import (
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/engine"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/simulator"
)

func TestEngineSaysThatItBeginsAStoreAndKeepsToIt(t *testing.T) {
	t.Parallel()
	sim := simulator.Start(simulator.Options{})
	defer sim.Close()
	var log strings.Builder
	config := engine.Config{
		Data: filepath.Join(t.TempDir(), "data"), Database: storetest.Postgres(t).Database,
		Client: sim.ClientOptions(), Logger: slog.New(slog.NewTextHandler(&log, nil)),
	}
	for range 2 {
		e, err := engine.Open(t.Context(), config)
		must(t, err)
		must(t, e.Close())
	}
	if strings.Count(log.String(), "began a new store") != 1 {
		t.Errorf("two starts logged:\n%s", log.String())
	}
	config.Database = ""
	if _, err := engine.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "belongs to a store in PostgreSQL") {
		t.Errorf("without its database, got %v", err)
	}
}
