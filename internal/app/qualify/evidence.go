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
	{ID: "altered-log", Title: "An altered log fails verification", Risk: "Evidence is changed or removed, and nobody can tell.", script: alteredLog},
	{ID: "held-checkpoint", Title: "A held checkpoint exposes a log that was cut or rebuilt", Risk: "Someone with the host and the key rewrites the past.", script: heldCheckpoint},
	{ID: "inspection-pack", Title: "A pack verifies offline, and fails if it is altered", Risk: "An inspector is handed a copy that is not the evidence.", script: inspectionPack},
	{ID: "counts", Title: "The report counts each call once, and can be reproduced", Risk: "Figures that QA signs are wrong, or change afterwards.", script: counts},
	{ID: "trail-review", Title: "A review has a reproducible sample, and nobody reviews their own acts", Risk: "A period is signed off on a chosen sample, or by the person who acted.", script: trailReview},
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

// checkpoint publishes one to a folder, and reads it back from there.
func (b *bench) checkpoint() evidence.Held {
	file := must(publish.Write(b.dir, must(publish.Now(b.store, auditor))))
	return must(evidence.FindHeld(file, must(os.ReadFile(file))))[0]
}

// against verifies a log, and compares it with a held checkpoint.
func (b *bench) against(s *store.Store, held evidence.Held) string {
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
	against := func(s *store.Store) string { return b.against(s, held) }
	const exposed = "By itself the log verifies. Against the held checkpoint it fails."
	b.step("The store is copied while a change to DEV-1 waits. QA denies the change, a checkpoint is published to a folder, and the log grows on.",
		signed+matchesHeld, func() string {
			id := b.ask(change("mcp:qms/update_deviation", 3, "Unknown"))
			earlier = b.openStore(b.copyStore())
			said := b.deny(qa, id)
			held = b.checkpoint()
			b.ask(read)
			return said + against(b.store)
		})
	b.step("The copy, which lacks the denial, takes the store's place.", exposed, func() string { return against(earlier) })
	b.step("Someone with the signing key adds other entries to the copy, until it is as long as the log was.", exposed, func() string {
		for size := must(b.store.Size(b.ctx)); must(earlier.Size(b.ctx)) < size; {
			must(publish.Now(earlier, auditor))
		}
		return against(earlier)
	})
}
