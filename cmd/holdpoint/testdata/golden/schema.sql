-- Written for SQLite. For PostgreSQL, database.go translates the three type names.
-- These tables are the store's format, and every later release has to read them as they are.
-- Times are microseconds since 1970. Flags are 0 or 1.

-- The log. Rows are only ever added.
CREATE TABLE entries (
    seq     INTEGER PRIMARY KEY,
    time    INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    hashes  BLOB NOT NULL,
    session TEXT NOT NULL,
    key     TEXT NOT NULL,
    salt    BLOB NOT NULL,
    data    BLOB NOT NULL,
    body    BLOB NOT NULL
);

-- One row. Every writer locks it first, which puts all writes in one order.
CREATE TABLE head (
    format     INTEGER NOT NULL,
    edge       BLOB NOT NULL,
    checkpoint BLOB NOT NULL
);

-- Working state that is not evidence: read cursors, the heartbeat, credentials.
CREATE TABLE notes (
    kind  TEXT NOT NULL,
    id    TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (kind, id)
);
