//go:build long

package gate_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestStatementOfALongJobOutlastsTheUsualDeadline(t *testing.T) {
	t.Parallel()
	a := retaining(t, storetest.Postgres(t))
	c := a.closed()
	a.Retain(30, "owner", "qa")
	a.Pass(40 * gatetest.Day)
	_, err := storetest.SQL(t, a.config).Exec(`
		CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(11); RETURN NULL; END';
		CREATE TRIGGER slow AFTER DELETE ON calls EXECUTE FUNCTION slow()`)
	a.Must(err)
	a.Erase("owner", "qa")
	if a.Must(a.Store.Trouble()); c.Now().Erased == nil {
		t.Error("the session was not erased")
	}
}
