package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
)

const userMessage = "user.message"

// maxRequest is how many characters of a message are searched. The row of every call that follows it repeats them.
const maxRequest = 2000

// request is a user's message to an agent.
type request struct {
	at   time.Time
	seq  int64
	text string // masked and cut
}

func byArrival(a, b request) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.seq, b.seq)) }

// messageIn returns the user's message that an entry holds, if any, with the time that a timeline gives it.
func messageIn(e evidence.Entry) (message wire.Event, ok bool) {
	if e.Kind != call.KindEvent || !bytes.Contains(e.Body, []byte(userMessage)) { // which spares parsing the others
		return message, false
	}
	message = wire.ParseEvent(e.Body)
	message.At = cmp.Or(message.At, e.Time)
	return message, message.Type == userMessage
}

// requests is the messages among a session's entries so far.
type requests struct {
	sorted []request
	ids    map[string]bool // only an event's first copy counts
	bytes  int             // about what it takes in memory

	// The last event that was read from the store. If its salt differs now, it was erased or never committed.
	last int64
	salt []byte
}

func (all *requests) take(e evidence.Entry) {
	message, ok := messageIn(e)
	if !ok || all.ids[e.Key] {
		return
	}
	if all.ids == nil {
		all.ids = map[string]bool{}
	}
	text, _ := prose.MaskedStart(message.Text(), maxRequest)
	next := request{message.At, e.Seq, strings.Clone(text)} // a copy, which does not hold on to a huge text
	i, _ := slices.BinarySearchFunc(all.sorted, next, byArrival)
	all.sorted, all.ids[e.Key] = slices.Insert(all.sorted, i, next), true
	all.bytes += len(text) + 128
}

// before returns the text of the last message before a call, or "".
func (all *requests) before(c *call.Call) string {
	i, _ := slices.BinarySearchFunc(all.sorted, request{at: c.When(), seq: c.Seq}, byArrival)
	if i == 0 {
		return ""
	}
	return all.sorted[i-1].text
}

// readRequests brings all up to date. It reads each of a session's events once. Once those weigh
// more than maxBytes it returns errBatchFull, and the next call goes on.
func (r Reader) readRequests(ctx context.Context, session string, all *requests, maxBytes int) error {
	if all.last != 0 {
		var salt []byte
		err := one(ctx, r.q, `SELECT salt FROM entries WHERE seq = $1`, []any{all.last}, &salt)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if err != nil || !bytes.Equal(salt, all.salt) {
			*all = requests{}
		}
	}
	return r.eachPageFrom(ctx, all.last+1, oneByOne(func(e evidence.Entry) error {
		if maxBytes < 0 {
			return errBatchFull
		}
		all.take(e)
		all.last, all.salt, maxBytes = e.Seq, bytes.Clone(e.Salt), maxBytes-weight(e)
		return nil
	}), `AND session = $3 AND kind || '' = 'event'`, session)
}

// requestCache keeps the requests of the sessions that were indexed lately, so that a long one is not read for each batch.
type requestCache map[string]*requests

const maxCachedSessions, maxCachedBytes = 4096, 32 << 20

// trim empties a cache that has grown too large.
func (cache requestCache) trim() {
	size := 0
	for _, all := range cache {
		size += all.bytes
	}
	if len(cache) > maxCachedSessions || size > maxCachedBytes {
		clear(cache)
	}
}

// requestsBatchBytes is how much of a session's events one transaction reads for their requests.
const requestsBatchBytes = 8 << 20

// requestsOf reports false if the session is long, and a later transaction has to read on.
func (tx *Tx) requestsOf(session string) (_ *requests, complete bool) {
	if tx.w.requests == nil {
		tx.w.requests = requestCache{}
	}
	all := cmp.Or(tx.w.requests[session], &requests{})
	tx.w.requests[session] = all
	err := Reader{q: tx.w}.readRequests(context.Background(), session, all, requestsBatchBytes)
	if !errors.Is(err, errBatchFull) {
		tx.fail(err)
	}
	return all, err == nil
}
