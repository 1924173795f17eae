package qualify

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/node"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/simulator"
)

// mark is content that only the session of that name has.
func mark(name string) string { return "content-of-the-" + name }

func retention(b *bench) {
	const first, second = "first", "second"
	names := map[string]string{} // by session id
	var erased *simulator.Session
	var denied string
	var entry int64 // of the latest list

	begin := func(name string) {
		b.session = b.agent.Start(simulator.SessionOptions{Title: mark(name), Message: mark(name), Script: []simulator.Step{}})
		names[b.session.ID] = name
	}
	found := func() string {
		return fmt.Sprintf("Content in the database's files: first: %s, second: %s.",
			yesNo(b.onDisk(mark(first))), yesNo(b.onDisk(mark(second))))
	}
	freeze := func() (said string) {
		entry, said = b.listForErasure(names)
		return said
	}
	erase := func(user string) string { return b.signDocument(user, evidence.ActErase, entry, evidence.Erase) }
	const both = "Content in the database's files: first: yes, second: yes."
	const onlySecond = "Content in the database's files: first: no, second: yes."

	b.step("In a first session, a subagent reads a file and QA denies a change to DEV-1. A second session searches. "+
		"Both are archived.",
		signed+both, func() string {
			begin(first)
			b.session.Spawn("helper").Attempt(read)
			erased, denied = b.session, b.attempt(change(updateTool, 3, mark(first)))
			said := b.deny(qa, denied)
			b.settle()
			begin(second)
			b.attempt(search)
			b.archive(erased, b.session)
			return said + found()
		})
	b.step("The process owner proposes to keep sessions for 30 days, and QA approves.", "Signed.", func() string {
		b.signIn(owner)
		proposal := must(gate.New(b.store).ProposeRetention(owner, 30))
		return b.signDocument(qa, evidence.ActRetention, proposal, evidence.Approve)
	})
	b.step("After 29 days, the process owner asks for a list of what can be erased.",
		"Refused: “No session can be erased now.”", func() string {
			b.passDays(29)
			return freeze()
		})
	b.step("Two days later, the process owner asks again.", "Listed: first, second. "+both, func() string {
		b.passDays(2)
		return freeze() + found()
	})
	b.step("The process owner signs that list.",
		"Refused: “You proposed this, so someone else must sign it.”", func() string {
			return erase(owner)
		})
	b.step("A hold is placed on the second session. QA signs the list.",
		"Refused: “This list cannot be carried out, because of the session second. A hold covers the session second.” "+both,
		func() string {
			check(gate.New(b.store).Hold(service.Hold{Session: b.session.ID, By: qa, Reason: "An inspection."}))
			return strings.ReplaceAll(erase(qa), b.session.ID, second) + found()
		})
	b.step("The process owner asks for a new list, and QA signs it. The log and its indexes are verified.",
		"Listed: first. "+signed+onlySecond+" "+verifies, func() string {
			return freeze() + erase(qa) + found() + " " + b.verify(b.store)
		})
	b.step("The denied call is looked up by its id.",
		"mcp:qms/update_deviation, human_denied. Erased: yes.", func() string {
			c := b.call(denied)
			return fmt.Sprintf("%s, %s. Erased: %s.", c.Tool, c.Class, yesNo(c.Erased != nil))
		})
	b.step("The watcher is made to forget how far it has read the first session, which the platform still has, "+
		"and makes a pass.",
		"It read the session's history: yes. Events added: 0. "+onlySecond, func() string {
			b.stopServer()
			check(b.store.Update(func(tx *store.Tx) error {
				cursors.Delete(tx, erased.ID)
				return nil
			}))
			before := b.historyReads(erased.ID)
			pass, _, err := node.Sync(b.ctx, b.engineConfig(b.rules))
			check(err)
			wasRead := b.historyReads(erased.ID) > before
			return fmt.Sprintf("It read the session's history: %s. Events added: %d. ", yesNo(wasRead), pass.Events) + found()
		})
}

func (b *bench) passDays(n time.Duration) {
	b.passTime(n * 24 * time.Hour)
	clear(b.signIns) // they have lapsed
}

// listForErasure has the process owner ask for a list of what can be erased. names gives each session's name.
func (b *bench) listForErasure(names map[string]string) (entry int64, said string) {
	entry, err := gate.New(b.store).FreezeErasure(b.ctx, owner)
	if refusal, ok := errors.AsType[authority.Refusal](err); ok {
		return entry, "Refused: “" + string(refusal) + "” "
	}
	check(err)
	var x service.Erasure
	check(b.store.ReadDocument(b.ctx, must(b.store.Documents(b.ctx, entry, evidence.KindErasure))[0], &x))
	var listed []string
	for _, s := range x.Sessions {
		listed = append(listed, names[s.Session])
	}
	slices.Sort(listed)
	return entry, "Listed: " + join(listed) + ". "
}

// cursors is the watcher's record of how far it has read each session.
const cursors store.Notes[struct {
	Done bool `json:"done"`
}] = "cursor"

// archive ends sessions on the platform, and waits for the watcher's last search of them. That can
// add an entry, which would start a retention period again.
func (b *bench) archive(sessions ...*simulator.Session) {
	for _, s := range sessions {
		b.session = s
		s.Archive()
		b.sendWebhook()
	}
	for _, s := range sessions {
		b.until("the watcher has finished with the session", func() bool {
			c, err := cursors.Get(b.ctx, b.store.Reader, s.ID)
			return !errors.Is(err, store.ErrNotFound) && must(c, err).Done
		})
	}
}

// onDisk looks for a text in the bytes of the database and of its write-ahead log, and so in the
// log, in every index and in the free pages.
func (b *bench) onDisk(text string) bool {
	return slices.ContainsFunc([]string{"holdpoint.db-wal", "holdpoint.db"}, func(name string) bool {
		content, err := os.ReadFile(filepath.Join(b.dataDir(), name))
		return !errors.Is(err, fs.ErrNotExist) && bytes.Contains(must(content, err), []byte(text))
	})
}
