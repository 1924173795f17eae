package qualify

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/store"
)

var evidenceCases = []Case{
	{ID: "altered-log", script: alteredLog, Title: "An altered log fails verification",
		Risk: "Evidence is changed or removed, and nobody can tell."},
	{ID: "held-checkpoint", script: heldCheckpoint, Title: "A held checkpoint exposes a log that was cut or rebuilt",
		Risk: "Someone with the host and the key rewrites the past."},
	{ID: "inspection-pack", script: inspectionPack, Title: "A pack verifies offline, and fails if it is altered",
		Risk: "An inspector is handed a copy that is not the evidence."},
	{ID: "counts", script: counts, Title: "The report counts each call once, and can be reproduced",
		Risk: "Figures that QA signs are wrong, or change afterwards."},
	{ID: "trail-review", script: trailReview, Title: "A review has a reproducible sample, and nobody reviews their own acts",
		Risk: "A period is signed off on a chosen sample, or by the person who acted."},
}

// copyStore copies the data folder, signing key included, and returns the copy's path.
func (b *bench) copyStore() string {
	own, dir := b.dataDir(), must(os.MkdirTemp(b.dir, "copy-"))
	b.execSQL(own, `VACUUM INTO $1`, filepath.Join(dir, "holdpoint.db"))
	check(os.WriteFile(filepath.Join(dir, "signing.key"), must(os.ReadFile(filepath.Join(own, "signing.key"))), 0o600))
	return dir
}

func alteredLog(b *bench) {
	var signature int64
	// altered verifies a copy of the store in which a statement has done something to an entry.
	altered := func(statement string, seq int64) string {
		dir := b.copyStore()
		b.execSQL(dir, statement, seq)
		_, err := b.openStore(dir).Verify(b.ctx)
		if bad, ok := errors.AsType[*evidence.BadEntry](err); ok && bad.Seq == seq {
			return "Verification fails, and names that entry."
		}
		if bad, ok := errors.AsType[*store.BadIndex](err); ok {
			return "Verification fails, and names a row of " + bad.Table + "."
		}
		return fmt.Sprintf("Verification gives: %v.", err)
	}
	const named = "Verification fails, and names that entry."
	b.step("QA denies a change to DEV-1. The server stops, and a copy of its store is verified.",
		signed+deniedByQA+" "+verifies, func() string {
			id := b.attempt(change(updateTool, 3, "Unknown"))
			observed := b.deny(qa, id) + b.outcome(id)
			signature = b.call(id).Signatures[0].Seq
			b.stopServer()
			return observed + " " + b.verify(b.openStore(b.copyStore()))
		})
	b.step("In a copy, the reason in the signature is reworded.", named, func() string {
		const reworded = `CAST(replace(CAST(body AS TEXT), 'Checked', 'Guessed') AS BLOB)`
		return altered(`UPDATE entries SET body = `+reworded+` WHERE seq = $1`, signature)
	})
	b.step("In a copy, the signature is dated a day earlier.", named, func() string {
		return altered(`UPDATE entries SET time = time - 86400000000 WHERE seq = $1`, signature)
	})
	b.step("In a copy, the signature is deleted.", named, func() string {
		return altered(`DELETE FROM entries WHERE seq = $1`, signature)
	})
	b.step("In a copy, the log is cut off from the signature on.", named, func() string {
		return altered(`DELETE FROM entries WHERE seq >= $1`, signature)
	})
	b.step("In a copy, the log is left alone, and the index says that the call was allowed.",
		"Verification fails, and names a row of calls.", func() string {
			return altered(`UPDATE calls SET class = 'human_allowed' WHERE seq < $1`, signature)
		})
}

// publishCheckpoint publishes one to a folder, and reads it back from there.
func (b *bench) publishCheckpoint() evidence.Held {
	file := must(publish.Write(b.dir, must(publish.Now(b.store, auditor))))
	return must(evidence.FindHeld(file, must(os.ReadFile(file))))[0]
}

// verifyAgainst verifies a log, and compares it with a held checkpoint.
func (b *bench) verifyAgainst(s *store.Store, held evidence.Held) string {
	size, custody := must(s.Verify(b.ctx)).Checkpoint.Size, must(s.Custody(b.ctx))
	_, err := custody.Check(held, size, func(size int64) (evidence.Hash, error) { return s.Root(b.ctx, size) })
	switch {
	case err == nil:
		return "The log verifies, and matches the held checkpoint."
	case errors.As(err, new(*evidence.LostError)):
		return "By itself the log verifies. Against the held checkpoint it fails, and names the restore."
	case errors.Is(err, evidence.ErrRewritten):
		return "By itself the log verifies. Against the held checkpoint it fails."
	}
	return "The checkpoint is refused: " + err.Error() + "."
}

func heldCheckpoint(b *bench) {
	var held evidence.Held
	var earlier *store.Store
	const exposed = "By itself the log verifies. Against the held checkpoint it fails."
	b.step("The store is copied while a change to DEV-1 waits. "+
		"QA denies the change, a checkpoint is published to a folder, and the log grows on.",
		signed+matchesHeld, func() string {
			id := b.attempt(change(updateTool, 3, "Unknown"))
			earlier = b.openStore(b.copyStore())
			said := b.deny(qa, id)
			held = b.publishCheckpoint()
			b.attempt(read)
			return said + b.verifyAgainst(b.store, held)
		})
	b.step("The copy, which lacks the denial, takes the store's place.", exposed, func() string {
		return b.verifyAgainst(earlier, held)
	})
	b.step("Someone with the signing key adds other entries to the copy, until it is as long as the log was.",
		exposed, func() string {
			size := must(b.store.Size(b.ctx))
			for must(earlier.Size(b.ctx)) < size {
				must(publish.Now(earlier, auditor))
			}
			return b.verifyAgainst(earlier, held)
		})
}
