package qualify

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/identity"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
)

var custodyCases = []Case{
	{ID: "backup-restore", script: backupRestore, Title: "A live backup restores, reports its loss and lets nobody repeat a call",
		Risk: "Evidence cannot be brought back, or a call runs twice when it is."},
	{ID: "key-rotation", script: keyRotation, Title: "A new signing key leaves old checkpoints valid",
		Risk: "Changing the key voids earlier proof, or the old key goes on signing."},
	{ID: "retention", script: retention, Title: "Only a signed erasure removes content, and only what is due",
		Risk: "Evidence is erased early or under a hold, or erased content lives on."},
}

func backupRestore(b *bench) {
	var file bytes.Buffer
	var copied store.Copied
	var held evidence.Held
	var restored backup.Restored
	var rules, early, lost string
	restore := func(content []byte) (said string) {
		restored, said = b.restore(content, copied.PublicKey, held)
		return said
	}
	const granted = `Claim: granted, for the input {"text": "Quarantine"}, approved by none.`
	b.step("Under a policy whose rule allows labels, the worker claims one. A backup is taken while the server runs.",
		granted, func() string {
			rules = strings.Replace(b.rules, `, "custom:print_label"`, "", 1)
			rules = strings.Replace(rules, `"mcp:qms/search"`, `"mcp:qms/search", "custom:print_label"`, 1)
			b.startServer(rules)
			early = b.attempt(label)
			said := b.claim(early)
			copied = must(backup.Write(b.ctx, b.store, &file, backup.Options{}))
			return said
		})
	b.step("In a new session, the worker claims a second label. "+
		"A checkpoint is published, and the server is lost before any result is sent.",
		granted, func() string {
			b.newSession("")
			lost = b.attempt(label)
			said := b.claim(lost)
			held = b.publishCheckpoint()
			b.stopServer()
			return said
		})
	b.step("The first half of the backup is restored into a new folder.",
		"Refused: “it is damaged: its end is cut off”.", func() string {
			return restore(file.Bytes()[:file.Len()/2])
		})
	b.step("The console's address, which is no part of the log, is changed in a copy of the backup. That is restored.",
		"Refused: “it is damaged: it was changed after it was signed”.", func() string {
			changeAddress := func(records []byte) { copy(records[bytes.LastIndex(records, []byte(b.url)):], "hxxp") }
			return restore(recompressed(file.Bytes(), changeAddress))
		})
	b.step("The backup itself is restored into that folder, against the held checkpoint.",
		"Restored. It has the old log's entries up to the backup: yes. "+
			"It reports the checkpoint's number of lost entries: yes.",
		func() string {
			said, size := restore(file.Bytes()), copied.Checkpoint.Size
			heldSize := must(evidence.OpenCheckpoint(held.Signed, copied.PublicKey)).Size
			old := b.store
			b.store = b.openStore(b.restoreDir())
			b.people = identity.New(b.store)
			sameEntries := must(b.store.Root(b.ctx, size)) == must(old.Root(b.ctx, size))
			return said + " It has the old log's entries up to the backup: " + yesNo(sameEntries) +
				". It reports the checkpoint's number of lost entries: " + yesNo(restored.Lost == heldSize-size) + "."
		})
	b.step("The restored log is verified.",
		"By itself the log verifies. Against the held checkpoint it fails, and names the restore.", func() string {
			return b.verifyAgainst(b.store, held)
		})
	b.step("The server starts on it, with the same policy. The worker claims the second label, whose grant was lost.",
		"Claim: not_yet. "+waits+" Marked that it may already have run: yes.", func() string {
			b.startServer(rules)
			b.settle()
			said := b.claim(lost) + " " + b.outcome(lost)
			return said + " Marked that it may already have run: " + yesNo(dossier.Summarize(b.call(lost)).MayHaveRun) + "."
		})
	b.step("QA approves it.",
		"Refused: “This call may already have run, so it can only be denied. The agent can ask anew.”", func() string {
			return b.approve(qa, lost)
		})
	b.step("The worker claims the first label, whose grant is in the backup.",
		"Claim: refused with HTTP 409.", func() string {
			return b.claim(early)
		})
	b.step("In a new session, it claims a third.", granted, func() string {
		b.newSession("")
		return b.claim(b.attempt(label))
	})
}

func (b *bench) restoreDir() string { return filepath.Join(b.dir, "restored") }

// restore restores a backup into restoreDir, and says how that went.
func (b *bench) restore(content []byte, key string, held evidence.Held) (result backup.Restored, said string) {
	result, err := backup.Restore(b.ctx, backup.Request{
		From: bytes.NewReader(content), Into: store.Config{Dir: b.restoreDir()}, Key: key, Held: []evidence.Held{held},
	})
	if errors.Is(err, backup.ErrDamaged) {
		return result, "Refused: “" + err.Error() + "”."
	}
	check(err)
	return result, "Restored."
}

// recompressed alters a backup's records, and leaves the compression's own checksum sound.
func recompressed(file []byte, alter func(records []byte)) []byte {
	header, zipped, _ := bytes.Cut(file, []byte("\n"))
	records := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(zipped)))))
	alter(records)
	altered := bytes.NewBufferString(string(header) + "\n")
	zip := gzip.NewWriter(altered)
	must(zip.Write(records))
	check(zip.Close())
	return altered.Bytes()
}

func keyRotation(b *bench) {
	var held evidence.Held
	var private, public string // the first key
	keyFile := func() []string {
		return strings.Fields(string(must(os.ReadFile(filepath.Join(b.dataDir(), "signing.key")))))
	}
	b.step("A checkpoint is published, and the key is rotated while the server runs. The agent searches.",
		ranByRule+" The data folder has a new key, which signs the log: yes.", func() string {
			key := keyFile()
			private, public, held = key[0], key[1], b.publishCheckpoint()
			must(b.store.Rotate("", "A drill."))
			outcome := b.outcome(b.attempt(search))
			current := keyFile()[1]
			rotated := current != public && current == must(b.store.Verify(b.ctx)).PublicKey
			return outcome + " The data folder has a new key, which signs the log: " + yesNo(rotated) + "."
		})
	b.step("The log is verified against the old key's checkpoint.", matchesHeld, func() string {
		return b.verifyAgainst(b.store, held)
	})
	b.step("The session's pack is exported, and verified by someone who trusts only the old key.",
		"The pack of the session verifies. Calls: 1 rule_allowed.", func() string {
			return b.verifyPack(b.export(packfile.Query{Session: b.session.ID}), public)
		})
	b.step("Someone who kept the old key signs a checkpoint of the log as it is now.",
		"The checkpoint is refused, since its key was retired.", func() string {
			oldKey := must(note.NewSigner(private))
			late := must(must(b.store.Verify(b.ctx)).Checkpoint.Sign(oldKey))
			said := b.verifyAgainst(b.store, evidence.Held{Name: "it", Signed: late})
			if strings.Contains(said, "its key was retired") { // the rest has numbers that differ from run to run
				return "The checkpoint is refused, since its key was retired."
			}
			return said
		})
}
