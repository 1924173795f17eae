package doctor

import (
	"context"
	"errors"
	"net"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/store"
)

// refusals puts in words the SQLSTATEs that a wrong setting gives.
var refusals = map[string]string{
	"28000": "it does not let this user in from here",
	"28P01": "the password is wrong",
	"3D000": "it has no such database",
	"42501": "this user lacks a privilege",
	"53300": "it has too many connections",
	"57P03": "it is starting or stopping",
}

func (e *examination) database(ctx context.Context) []Finding {
	c, err := e.condition()
	switch {
	case err != nil:
		return []Finding{e.explainDatabaseError(ctx, err)}
	case c.Refusal != nil:
		return []Finding{fail("%v", c.Refusal).then("Until then, every command is refused.")}
	case c.Moved:
		return []Finding{fail("%v", store.ErrMoved).then("Name that store with --data and --database.")}
	}

	name := "SQLite in " + e.Store.Dir
	if c.Server != nil {
		name = "PostgreSQL " + c.Server.Version
	}
	found := []Finding{ok("%s has a log that ends at entry %d", name, c.Entries-1)}
	if c.Entries == 0 {
		found[0] = warn("%s has no log yet", name).
			then("The first start makes one. If there should be one, check --data and --database.")
	}
	if c.Outdated {
		found = append(found, warn("this release will rebuild the indexes, and the earlier one cannot open the store after that").
			then("Take a backup with the earlier release, and stop its servers."))
	}
	if c.Server != nil {
		found = append(found, judgeServer(*c.Server)...)
	}
	return found
}

func (e *examination) explainDatabaseError(ctx context.Context, err error) Finding {
	const checkURL = "Check --database, and that the server is up."
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	_, connectFailed := errors.AsType[*pgconn.ConnectError](err)
	_, networkFailed := errors.AsType[net.Error](err) // a missed deadline is one too
	switch {
	case refused && refusals[refusal.Code] != "":
		return fail("PostgreSQL refused: %s", refusals[refusal.Code]).then(checkURL)
	case refused:
		return fail("PostgreSQL answered with SQLSTATE %.5s", refusal.Code).then("Look in its log.")
	case e.Store.Database != "" && (connectFailed || networkFailed):
		return fail("PostgreSQL was not reached: %s", notify.Unreached(ctx, err)).then(checkURL)
	}
	return fail("%v", err).then("Check --data and --database, and then run holdpoint verify.")
}

func judgeServer(s store.Server) (found []Finding) {
	if s.Unsynced {
		found = append(found, fail("fsync or full_page_writes is off, so a power cut can lose a decision").
			then("Turn both on in postgresql.conf."))
	} else {
		found = append(found, ok("fsync and full_page_writes are on"))
	}
	if !s.Writable {
		found = append(found, fail("this user cannot write the log here").
			then("Connect to the primary, as a user that owns the tables or can create them."))
	}
	if s.InClear {
		found = append(found, warn("the connection crosses a network without TLS").
			then("Add sslmode=verify-full to the URL."))
	}
	return found
}

func (e *examination) key(context.Context) []Finding {
	c, err := e.condition()
	switch {
	case err != nil, c.Refusal != nil:
		return unchecked("database")
	case c.Entries == 0:
		return []Finding{ok("the first start makes the signing key")}
	case c.Key != nil:
		return []Finding{fail("%v", c.Key).
			then("Give --data the folder with this log's current key. If it is that one, run holdpoint verify.")}
	}
	return []Finding{ok("the signing key matches the log's head")}
}
