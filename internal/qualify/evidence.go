package qualify

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/store"
)

var evidenceCases = []Case{
	{ID: "altered-log", Title: "An altered log fails verification", Risk: "Evidence is changed or removed, and nobody can tell.", script: alteredLog},
}

// copyStore copies the data folder, signing key included, and returns the copy's path.
func (b *bench) copyStore() string {
	own, dir := b.data(), must(os.MkdirTemp(b.dir, "copy-"))
	b.alter(own, `VACUUM INTO $1`, filepath.Join(dir, "holdpoint.db"))
	check(os.WriteFile(filepath.Join(dir, "signing.key"), must(os.ReadFile(filepath.Join(own, "signing.key"))), 0o600))
	return dir
}

func alteredLog(b *bench) {
	var signature int64
	// altered verifies a copy of the store in which a statement has done something to an entry.
	altered := func(statement string, seq int64) string {
		dir := b.copyStore()
		b.alter(dir, statement, seq)
		_, err := b.openStore(dir).Verify(b.ctx)
		if bad, ok := errors.AsType[*evidence.BadEntry](err); ok && bad.Seq == seq {
			return "Verification fails, and names that entry."
		} else if bad, ok := errors.AsType[*store.BadIndex](err); ok {
			return "Verification fails, and names a row of " + bad.Table + "."
		}
		return fmt.Sprintf("Verification gives: %v.", err)
	}
	const named = "Verification fails, and names that entry."
	b.step("QA denies a change to DEV-1. The server stops, and a copy of its store is verified.", signed+deniedByQA+" "+verifies, func() string {
		id := b.ask(change("mcp:qms/update_deviation", 3, "Unknown"))
		observed := b.deny(qa, id) + b.outcome(id)
		signature = b.call(id).Signatures[0].Seq
		b.stop()
		return observed + " " + b.verify(b.openStore(b.copyStore()))
	})
	b.step("In a copy, the reason in the signature is reworded.", named, func() string {
		return altered(`UPDATE entries SET body = CAST(replace(CAST(body AS TEXT), 'Checked', 'Guessed') AS BLOB) WHERE seq = $1`, signature)
	})
	b.step("In a copy, the signature is dated a day earlier.", named, func() string {
		return altered(`UPDATE entries SET time = time - 86400000000 WHERE seq = $1`, signature)
	})
	b.step("In a copy, the signature is deleted.", named, func() string { return altered(`DELETE FROM entries WHERE seq = $1`, signature) })
	b.step("In a copy, the log is cut off from the signature on.", named, func() string { return altered(`DELETE FROM entries WHERE seq >= $1`, signature) })
	b.step("In a copy, the log is left alone, and the index says that the call was allowed.", "Verification fails, and names a row of calls.", func() string {
		return altered(`UPDATE calls SET class = 'human_allowed' WHERE seq < $1`, signature)
	})
}
