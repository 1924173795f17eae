package packfile

import (
	"strconv"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/lib/sheet"
)

// A table begins with the columns that a verifier derives again. Those that follow are for people,
// and may differ between releases. The leading ones are fixed by the format, so a new column never joins them.
var (
	CallColumns      = []string{"entry", "session_id", "call_id", "class", "custom", "input_digest", "record_key", "configuration"}
	SignatureColumns = []string{"entry", "session_id", "statement_digest", "method"}
	ExceptionColumns = []string{"entry", "session_id", "exception_id", "cause", "opened_at", "count", "open"}
)

// Places in those lists. A call's class and configuration, like the exceptions, are the fold's reading of the
// entries, which another fold.Revision may not share. Its other columns are plain facts.
const (
	ClassColumn         = 3
	ConfigurationColumn = 7
	OpenColumn          = 6
)

// CallCells returns what c has in CallColumns.
func CallCells(c *call.Call) []string {
	return []string{
		strconv.FormatInt(c.Seq, 10), c.Session, c.ID, string(c.Class), strconv.FormatBool(c.Custom()),
		c.InputDigest, c.RecordKey(), c.Config.Hash,
	}
}

// SignatureCells returns what a signature in a session has in SignatureColumns.
func SignatureCells(session string, s evidence.Signature) []string {
	return []string{strconv.FormatInt(s.Seq, 10), session, s.Digest, string(s.Method)}
}

// ExceptionCells returns what x has in ExceptionColumns.
func ExceptionCells(x *call.Exception) []string {
	return []string{
		strconv.FormatInt(x.Opened.Seq, 10), x.Session, x.ID, string(x.Cause), x.Opened.Time.UTC().Format(evidence.TimeLayout),
		strconv.Itoa(x.Count), strconv.FormatBool(x.Open()),
	}
}

// ByteOrderMark begins each table.
const ByteOrderMark = sheet.ByteOrderMark

// MaxRow is the size of the longest row.
const MaxRow = 1 << 20
