package store

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// putDebits indexes a call's debits without waiting for a flush, since the very next verdict has to count them.
func (tx *Tx) putDebits(c *call.Call) {
	var set rowSet
	set.addDebits(c)
	tx.put(set.rows, set.err)
}

// Ends implements verdict.Counters. It reads two rows, however many debits there are.
func (tx *Tx) Ends(counter string, after time.Time) (first, latest *verdict.Debit) {
	latest = tx.debit(`SELECT doc FROM debits WHERE counter = $1 ORDER BY at DESC LIMIT 1`, counter)
	if latest == nil || !latest.At.After(after) {
		return nil, latest
	}
	return tx.debit(`SELECT doc FROM debits WHERE counter = $1 AND at > $2 ORDER BY at LIMIT 1`, counter, after.UnixMicro()), latest
}

func (tx *Tx) debit(query string, args ...any) (debit *verdict.Debit) {
	var doc []byte
	if tx.found(one(context.Background(), tx.w, query, args, &doc)) {
		tx.fail(json.Unmarshal(doc, &debit))
	}
	return debit
}
