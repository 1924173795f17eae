package qualify

import (
	"encoding/csv"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/sheet"
	"github.com/holdpoint/holdpoint/internal/store"
)

var searchCases = []Case{
	{ID: "search", script: searching, Title: "The log is searched by text, record and signer, and a list is downloaded",
		Risk: "An inspector's question gets no answer, or one that leaves something out."},
}

// download returns one column of a list's file, as the auditor gets it.
func (b *bench) download(path string, query url.Values, column string) string {
	query.Set("download", "csv")
	_, file := b.page(auditor, path+"?"+query.Encode())
	rows := must(csv.NewReader(strings.NewReader(strings.TrimPrefix(file, sheet.ByteOrderMark))).ReadAll())
	return list(rows[1:], func(row []string) string { return row[slices.Index(rows[0], column)] })
}

func searching(b *bench) {
	var later string
	calls := func(query url.Values) string { return "Found: " + b.download("/calls", query, "class") + ". " }
	b.step("The agent searches, and asks twice to change DEV-1. QA approves one call. Two minutes later QA denies the other. "+
		"The auditor searches for a word of the first input, and for the record.",
		"Found: human_allowed. Found: human_denied, human_allowed.", func() string {
			b.attempt(search)
			b.approve(qa, b.attempt(change(updateTool, 3, "Kühlraum door left open")))
			b.settle()
			second := b.attempt(change(updateTool, 4, "Not known"))
			b.passTime(2 * time.Minute)
			later = b.store.Now().Add(-time.Minute).Format(time.RFC3339)
			b.deny(qa, second)
			b.settle()
			return strings.TrimSpace(calls(url.Values{"search": {"KUHLRAUM"}}) + calls(url.Values{"record": {deviation}}))
		})
	b.step("The auditor searches for the calls that QA signed in the last minute, though both were attempted before it.",
		"Found: human_denied.", func() string {
			return strings.TrimSpace(calls(url.Values{"signer": {qa}, "signed_from": {later}}))
		})
	b.step("The auditor downloads all that QA signed, and then what QA signed in the last minute.",
		"Signed: deny, allow. Signed: deny.", func() string {
			signed := func(query url.Values) string {
				return "Signed: " + b.download("/people/qa/signatures", query, "decision") + "."
			}
			return signed(url.Values{}) + " " + signed(url.Values{"from": {later}})
		})
	b.step("Someone with access to the database takes the calls out of the search index. The store is verified.",
		"Verification fails, and names the search index.", func() string {
			dir := b.copyStore()
			b.execSQL(dir, `DELETE FROM search`)
			_, err := b.openStore(dir).Verify(b.ctx)
			if bad, ok := errors.AsType[*store.BadIndex](err); ok {
				return "Verification fails, and names the " + bad.Table + " index."
			}
			check(err)
			return "The log verifies."
		})
}
