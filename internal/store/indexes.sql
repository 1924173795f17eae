-- Indexes. Each row follows from the log, and verify derives it again. They can change between
-- releases: raise the revision in index_rebuild.go, and older stores are rebuilt when they are opened.
CREATE INDEX entries_by_session ON entries (session, seq);
CREATE INDEX service_entries ON entries (kind, seq) WHERE session = '';
-- Ids are random, so each new event rewrites a page of this one. It is kept as narrow as it can be.
CREATE INDEX events_by_id ON entries (key) WHERE kind = 'event';
CREATE INDEX IF NOT EXISTS signings_by_time ON entries (kind, time) WHERE kind = 'signature' OR kind = 'refusal';
CREATE INDEX IF NOT EXISTS entries_by_account ON entries (key, seq) WHERE kind = 'account' OR kind = 'access';

-- A row for each account, and one for the rest of the state.
CREATE TABLE service (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    doc     BLOB NOT NULL,
    PRIMARY KEY (session, id)
);
CREATE INDEX service_by_change ON service (seq);

CREATE TABLE sessions (
    session  TEXT NOT NULL,
    id       TEXT NOT NULL,
    live     INTEGER NOT NULL,
    merged   INTEGER NOT NULL,
    behind   INTEGER NOT NULL,
    working  INTEGER NOT NULL,
    workflow TEXT NOT NULL,
    configs  TEXT NOT NULL,
    title    TEXT NOT NULL,
    heard    INTEGER NOT NULL,
    first    INTEGER NOT NULL,
    last     INTEGER NOT NULL,
    created  INTEGER NOT NULL,
    proxied  INTEGER NOT NULL,
    outline  BLOB NOT NULL,
    doc      BLOB NOT NULL,
    PRIMARY KEY (session, id)
);
CREATE INDEX merged_sessions ON sessions (session) WHERE merged = 1;
CREATE INDEX sessions_by_creation ON sessions (created, proxied, workflow) WHERE live = 1;
CREATE INDEX working_sessions ON sessions (session) WHERE working = 1;

CREATE TABLE threads (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    config  TEXT NOT NULL,
    seen    INTEGER NOT NULL,
    doc     BLOB NOT NULL,
    PRIMARY KEY (session, id)
);

CREATE TABLE calls (
    session   TEXT NOT NULL,
    id        TEXT NOT NULL,
    seq       INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    class     TEXT NOT NULL,
    state     TEXT NOT NULL,
    custom    INTEGER NOT NULL,
    tool      TEXT NOT NULL,
    reason    TEXT NOT NULL,
    workflow  TEXT NOT NULL,
    duty      INTEGER NOT NULL,
    unsettled INTEGER NOT NULL,
    urgency   INTEGER NOT NULL,
    timer     INTEGER NOT NULL,
    owner     TEXT NOT NULL,
    record    TEXT NOT NULL,
    named     TEXT NOT NULL,
    uncased   TEXT NOT NULL,
    erased    INTEGER NOT NULL,
    lookup    INTEGER NOT NULL,
    cell      TEXT NOT NULL,
    queued    INTEGER NOT NULL,
    request   TEXT NOT NULL,
    doc       BLOB NOT NULL,
    PRIMARY KEY (session, id)
);
CREATE INDEX calls_by_time ON calls (at, seq);
CREATE INDEX calls_by_timer ON calls (timer) WHERE timer > 0;
CREATE INDEX calls_by_record ON calls (record, at, seq, workflow) WHERE record <> '';
CREATE INDEX calls_by_spelling ON calls (uncased, record, erased) WHERE record <> '';
CREATE INDEX calls_by_lookup ON calls (lookup) WHERE lookup > 0;
CREATE INDEX calls_by_request ON calls (request, seq) WHERE request <> '';
CREATE INDEX calls_by_duty ON calls (duty, session) WHERE duty > 0;
CREATE INDEX calls_by_urgency ON calls (duty, urgency, seq) WHERE duty = 2;
CREATE INDEX calls_by_cell ON calls (cell, at, seq);
CREATE INDEX calls_queued ON calls (at, seq, workflow, queued) WHERE queued > 0;

-- A row for each person who signed a call. seq, at and workflow are the call's.
CREATE TABLE signers (
    session  TEXT NOT NULL,
    id       TEXT NOT NULL,
    seq      INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    workflow TEXT NOT NULL,
    signer   TEXT NOT NULL,
    decision TEXT NOT NULL,
    queued   INTEGER NOT NULL,
    signed   INTEGER NOT NULL,
    doc      BLOB NOT NULL,
    PRIMARY KEY (session, id)
);
CREATE INDEX signers_by_time ON signers (at, seq, workflow, signer, decision, queued, signed);

-- A row for each limit that a call was debited to. No two debits of a counter have the same time.
CREATE TABLE debits (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    counter TEXT NOT NULL,
    at      INTEGER NOT NULL,
    doc     BLOB NOT NULL,
    PRIMARY KEY (session, id)
);
CREATE INDEX debits_by_counter ON debits (counter, at);

CREATE TABLE exceptions (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    cause   TEXT NOT NULL,
    opened  INTEGER NOT NULL,
    open    INTEGER NOT NULL,
    owner   TEXT NOT NULL,
    due     INTEGER NOT NULL,
    doc     BLOB NOT NULL,
    PRIMARY KEY (session, id)
);
CREATE INDEX exceptions_by_id ON exceptions (id);
CREATE INDEX exceptions_by_age ON exceptions (opened);
CREATE INDEX exceptions_by_standing ON exceptions (open DESC, opened DESC, id, cause, session);

-- A row for each signature, of any act. at is when it was made, and call is the seq of the call that it is on, or 0.
-- attempted is that call's time, or 0.
CREATE TABLE signatures (
    session   TEXT NOT NULL,
    id        TEXT NOT NULL,
    seq       INTEGER NOT NULL,
    at        INTEGER NOT NULL,
    signer    TEXT NOT NULL,
    act       TEXT NOT NULL,
    passkey   TEXT NOT NULL,
    call      INTEGER NOT NULL,
    attempted INTEGER NOT NULL,
    erased    INTEGER NOT NULL,
    doc       BLOB NOT NULL,
    PRIMARY KEY (session, id)
);
CREATE INDEX signatures_by_signer ON signatures (signer, at, seq, act, passkey, call, session);
CREATE INDEX signatures_by_time ON signatures (at, call);
CREATE INDEX signatures_by_session ON signatures (session, erased, act, seq, at, attempted);

-- The calls whose rows in the table search may be out of date. That table is in search_dialect.go.
CREATE TABLE unindexed (seq INTEGER PRIMARY KEY);
