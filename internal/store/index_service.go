package store

import (
	"context"
	"database/sql"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

// The service's state has a row for each account, under its user name, and one for all the rest,
// under the empty id. A row's seq is the entry as of which it stands. So a sign-in rewrites no
// account, and whoever has an earlier state reads only what has changed since.

// serviceRows returns the rows that the entries from a Seq on have changed.
func serviceRows(state *service.State, from int64) ([]row, error) {
	var set rowSet
	rest := *state
	rest.Accounts = nil
	set.add(serviceTable, rest, "", "", state.Seq)
	for user, a := range state.Accounts {
		if a.LastChange() >= from {
			set.add(serviceTable, a, "", user, a.LastChange())
		}
	}
	return set.rows, set.err
}

// Service returns the state of the service. The value is shared, so callers must not change it.
func (r Reader) Service(ctx context.Context) (*service.State, error) {
	state, err := readService(ctx, r.q, r.service.Load())
	if err != nil {
		return nil, err
	}
	r.service.Store(state)
	return state.Within(ReachOf(ctx)), nil
}

// readService returns the state that q sees. It takes what has not changed from an earlier one, which may be nil.
func readService(ctx context.Context, q queryer, earlier *service.State) (*service.State, error) {
	if earlier == nil {
		return readServiceSince(ctx, q, -1)
	}
	var seq int64
	if err := one(ctx, q, `SELECT seq FROM service WHERE session = '' AND id = ''`, nil, &seq); err != nil {
		return nil, err
	}
	if seq == earlier.Seq {
		return earlier, nil
	}
	if seq < earlier.Seq { // q sees an older moment
		return readService(ctx, q, nil)
	}
	state, err := readServiceSince(ctx, q, earlier.Seq)
	if err != nil {
		return nil, err
	}
	// Before a reindex the rows may have been damaged. A new key may come with a restore, which loses entries.
	if state.Reindexed > earlier.Seq || state.PublicKey != earlier.PublicKey {
		return readService(ctx, q, nil)
	}
	for user, a := range earlier.Accounts {
		if state.Accounts[user] == nil {
			state.Accounts[user] = a
		}
	}
	return state, nil
}

// readServiceSince returns the state with only those accounts that have changed after an entry.
func readServiceSince(ctx context.Context, q queryer, seq int64) (*service.State, error) {
	state, found := &service.State{Accounts: map[string]*service.Account{}}, false
	err := each(ctx, q, `SELECT id, doc FROM service WHERE seq > $1`, []any{seq}, func(rows *sql.Rows) error {
		var user string
		var raw sql.RawBytes
		if err := rows.Scan(&user, &raw); err != nil {
			return err
		}
		if user == "" {
			found = true
			return decode(raw, state)
		}
		state.Accounts[user] = new(service.Account)
		return decode(raw, state.Accounts[user])
	})
	if err == nil && !found {
		return nil, ErrNotFound
	}
	return state, err
}
