//go:build long

package store_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestStatementOfALongJobOutlastsTheUsualDeadline(t *testing.T) {
	t.Parallel()
	config := storetest.Postgres(t)
	s := filled(t, config)
	_, err := storetest.SQL(t, config).Exec(`
		CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(11); RETURN NULL; END';
		CREATE TRIGGER slow AFTER DELETE ON calls EXECUTE FUNCTION slow()`)
	must(t, err)
	must(t, s.Reindex(t.Context()))
	must(t, s.Trouble())
	verified(t, s, 11)
}
