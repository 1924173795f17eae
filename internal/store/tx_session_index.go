package store

import (
	"context"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// sessionIndex is the call.Index of one session, read inside the writer's transaction.
type sessionIndex struct {
	r       Reader
	session string
}

func (x sessionIndex) Call(id string) (*call.Call, error) {
	return x.r.Call(context.Background(), x.session, id)
}

func (x sessionIndex) Thread(id string) (*call.Thread, error) {
	return doc[call.Thread](context.Background(), x.r.q, `SELECT doc FROM threads WHERE session = $1 AND id = $2`, x.session, id)
}

func (x sessionIndex) Exception(id string) (*call.Exception, error) {
	return x.r.Exception(context.Background(), id)
}

func (x sessionIndex) AwaitingResult() ([]*call.Call, error) {
	return x.calls(dutyUpTo(awaitsResult))
}

func (x sessionIndex) NeedingRecheck() ([]*call.Call, error) {
	return x.calls(dutyUpTo(needsRecheck) + ` AND unsettled = 1`)
}

func (x sessionIndex) CallsSince(t time.Time) ([]*call.Call, error) {
	return x.calls(`at >= $2`, micros(t))
}

func (x sessionIndex) calls(where string, args ...any) ([]*call.Call, error) {
	args = append([]any{x.session}, args...)
	return docs[call.Call](context.Background(), x.r.q, `SELECT doc FROM calls WHERE session = $1 AND `+where, args...)
}

func (x sessionIndex) Entry(seq int64) (evidence.Entry, error) {
	return x.r.Entry(context.Background(), seq)
}
