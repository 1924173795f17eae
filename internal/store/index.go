package store

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/ledger/call"
)

// table is an index. Its rows are keyed by session and id, and end in a JSON document from which
// the columns between are taken.
type table struct {
	name    string
	columns []string
	upsert  string
}

func newTable(name string, columns ...string) *table {
	t := &table{name: name, columns: append(append([]string{"session", "id"}, columns...), "doc")}
	var updates []string
	for _, column := range t.columns {
		updates = append(updates, column+" = excluded."+column)
	}
	t.upsert = fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s) ON CONFLICT (session, id) DO UPDATE SET %s`,
		name, strings.Join(t.columns, ", "), placeholders(1, len(t.columns)), strings.Join(updates[2:], ", "))
	return t
}

var (
	serviceTable = newTable("service", "seq")
	sessionTable = newTable("sessions",
		"live", "merged", "behind", "working", "workflow", "configs", "title", "heard", "first", "last", "created", "proxied", "outline")
	threadTable = newTable("threads", "config", "seen")
	callTable   = newTable("calls",
		"seq", "at", "class", "state", "custom", "tool", "reason", "workflow", "duty", "unsettled", "urgency", "timer", "owner",
		"record", "named", "uncased", "erased", "lookup", "cell", "queued", "request")
	signerTable    = newTable("signers", "seq", "at", "workflow", "signer", "decision", "queued", "signed")
	debitTable     = newTable("debits", "counter", "at")
	exceptionTable = newTable("exceptions", "cause", "opened", "open", "owner", "due")
	signatureTable = newTable("signatures", "seq", "at", "signer", "act", "passkey", "call", "attempted", "erased")

	tables = []*table{serviceTable, sessionTable, threadTable, callTable, signerTable, debitTable, exceptionTable, signatureTable}
)

type row struct {
	table  *table
	values []any
}

// rowSet collects rows and the first failure to encode one.
type rowSet struct {
	rows []row
	err  error
}

func (s *rowSet) add(t *table, document any, values ...any) {
	encoded, err := encode(document)
	s.err = errors.Join(s.err, err)
	s.rows = append(s.rows, row{t, storable(append(values, encoded))})
}

func sessionRows(changes call.Changes) ([]row, error) {
	var set rowSet
	if s := changes.Session; s != nil {
		encodedOutline, err := encode(outline(s))
		set.err = errors.Join(set.err, err)
		set.add(sessionTable, s, s.ID, "", s.Live, s.MergedInto != "", s.Behind, s.Working(), s.Workflow, configsColumn(s),
			searchable(s.Title), micros(s.Heard), s.FirstEntry, s.LastEntry, micros(s.Created), s.Application != "", encodedOutline)
	}
	for _, t := range changes.Threads {
		set.add(threadTable, t, t.Session, t.ID, t.Config.Hash, micros(t.StatusAt))
	}
	for _, c := range changes.Calls {
		dimensions, err := dimensionKey(c)
		set.err = errors.Join(set.err, err)
		set.add(callTable, c, c.Session, c.ID, c.Seq, micros(c.When()), string(c.Class), string(c.State), c.Custom(),
			c.Tool.String(), c.ReasonCode, c.Workflow, int(dutyOf(c)), c.NeedsRecheck(), urgency(c), micros(c.Timer()), c.Owner,
			c.RecordKey(), recordName(c), uncasedRecordKey(c), c.Erased != nil, micros(c.LookupAt()),
			dimensions, c.QueueTime().Milliseconds(), awaitedRequest(c))
		for _, s := range c.Signers() {
			set.add(signerTable, s, c.Session, c.ID+" "+s.User, c.Seq, micros(c.When()), c.Workflow,
				s.User, s.Decision, micros(s.Queued), micros(s.Signed))
		}
		set.addDebits(c)
	}
	for _, x := range changes.Exceptions {
		set.add(exceptionTable, x, x.Session, x.ID, string(x.Cause), x.Since().Seq, x.Open(), x.Owner, micros(x.Due))
	}
	return set.rows, set.err
}

func (s *rowSet) addDebits(c *call.Call) {
	for _, debit := range c.Debits {
		s.add(debitTable, debit, c.Session, c.ID+" "+debit.Counter, debit.Counter, micros(debit.At))
	}
}

// duty is the first of these that holds for a call, so that one small partial index finds every
// call that still needs something. The outbox is the calls whose duty it is.
type duty int

const (
	done duty = iota
	outbox
	waiting
	ungoverned
	open
	awaitsResult
	needsRecheck
)

func dutyOf(c *call.Call) duty {
	switch {
	case c.InOutbox():
		return outbox
	case c.Waiting():
		return waiting
	case c.WaitsUngoverned():
		return ungoverned
	case c.Open() && !c.Imported:
		return open
	case c.AwaitsResult():
		return awaitsResult
	case c.NeedsRecheck():
		return needsRecheck
	}
	return done
}

// dutyUpTo is the condition for a duty from outbox to last. It names each, and the index's own
// condition, so that both planners use the index.
func dutyUpTo(last duty) string {
	numbers := strconv.Itoa(int(outbox))
	for d := outbox + 1; d <= last; d++ {
		numbers += ", " + strconv.Itoa(int(d))
	}
	return `duty > 0 AND duty IN (` + numbers + `)`
}

func hasDuty(d duty) string { return `duty > 0 AND duty = ` + strconv.Itoa(int(d)) }

// awaitedRequest is empty unless a request at the gateway could be for the call.
func awaitedRequest(c *call.Call) string {
	if !c.AwaitsRequest() {
		return ""
	}
	return c.RequestKey
}

// urgency orders the queue: by the nearest deadline, and calls without one last. Ahead of them all are the
// escalated calls that will expire, by their expiry.
func urgency(c *call.Call) int64 {
	if c.Escalated.Seq != 0 && !c.ExpiresAt().IsZero() {
		return math.MinInt64/2 + c.ExpiresAt().UnixMicro()
	}
	nearest := int64(math.MaxInt64)
	for _, t := range []time.Time{c.OverdueAt(), c.ExpiresAt()} {
		if !t.IsZero() {
			nearest = min(nearest, t.UnixMicro())
		}
	}
	return nearest
}

// micros stores the zero time as 0.
func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}
