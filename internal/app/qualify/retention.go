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
	"github.com/holdpoint/holdpoint/internal/app/engine"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/simulator"
)

func retention(b *bench) {
	// Each session's content has a mark that nothing else has.
	const first, second = "first", "second"
	mark := func(name string) string { return "content-of-the-" + name }
	names := map[string]string{} // by session id
	var erased *simulator.Session
	var denied string
	var entry int64 // of the latest list

	begin := func(name string) {
		b.session = b.agent.Start(simulator.SessionOptions{Title: mark(name), Message: mark(name), Script: []simulator.Step{}})
		names[b.session.ID] = name
	}
	found := func() string {
		return "Content in the database's files: " + list([]string{first, second}, func(name string) string { return name + ": " + yes(b.onDisk(mark(name))) }) + "."
	}
	days := func(n time.Duration) {
		b.pass(n * 24 * time.Hour)
		clear(b.signIns) // they have lapsed
	}
	freeze := func() string {
		var err error
		entry, err = gate.New(b.store).FreezeErasure(b.ctx, owner)
		if refusal, ok := errors.AsType[authority.Refusal](err); ok {
			return "Refused: “" + string(refusal) + "” "
		}
		check(err)
		var x service.Erasure
		check(b.store.ReadDocument(b.ctx, must(b.store.Documents(b.ctx, entry, evidence.KindErasure))[0], &x))
		slices.SortFunc(x.Sessions, func(s, t service.ListedSession) int { return strings.Compare(names[s.Session], names[t.Session]) })
		return "Listed: " + list(x.Sessions, func(s service.ListedSession) string { return names[s.Session] }) + ". "
	}
	erase := func(user string) string { return b.signDocument(user, evidence.ActErase, entry, evidence.Erase) }
	const both, onlySecond = "Content in the database's files: first: yes, second: yes.", "Content in the database's files: first: no, second: yes."

	b.step("In a first session, a subagent reads a file and QA denies a change to DEV-1. A second session searches. Both are archived.", signed+both, func() string {
		begin(first)
		b.session.Spawn("helper").Attempt(read)
		erased, denied = b.session, b.ask(change("mcp:qms/update_deviation", 3, mark(first)))
		said := b.deny(qa, denied)
		b.settle()
		begin(second)
		b.ask(search)
		b.archive(erased, b.session)
		return said + found()
	})
	b.step("The process owner proposes to keep sessions for 30 days, and QA approves.", "Signed.", func() string {
		b.as(owner)
		return b.signDocument(qa, evidence.ActRetention, must(gate.New(b.store).ProposeRetention(owner, 30)), evidence.Approve)
	})
	b.step("After 29 days, the process owner asks for a list of what can be erased.", "Refused: “No session can be erased now.”", func() string {
		days(29)
		return freeze()
	})
	b.step("Two days later, the process owner asks again.", "Listed: first, second. "+both, func() string {
		days(2)
		return freeze() + found()
	})
	b.step("The process owner signs that list.", "Refused: “You proposed this, so someone else must sign it.”", func() string { return erase(owner) })
	b.step("A hold is placed on the second session. QA signs the list.",
		"Refused: “This list cannot be carried out, because of the session second. A hold covers the session second.” "+both, func() string {
			check(gate.New(b.store).Hold(service.Hold{Session: b.session.ID, By: qa, Reason: "An inspection."}))
			return strings.ReplaceAll(erase(qa), b.session.ID, second) + found()
		})
	b.step("The process owner asks for a new list, and QA signs it. The log and its indexes are verified.", "Listed: first. "+signed+onlySecond+" "+verifies, func() string {
		return freeze() + erase(qa) + found() + " " + b.verify(b.store)
	})
	b.step("The denied call is looked up by its id.", "mcp:qms/update_deviation, human_denied. Erased: yes.", func() string {
		c := b.call(denied)
		return fmt.Sprintf("%s, %s. Erased: %s.", c.Tool, c.Class, yes(c.Erased != nil))
	})
	b.step("The watcher is made to forget how far it has read the first session, which the platform still has, and makes a pass.",
		"It read the session's history: yes. Events added: 0. "+onlySecond, func() string {
			b.stop()
			check(b.store.Update(func(tx *store.Tx) error {
				cursors.Delete(tx, erased.ID)
				return nil
			}))
			before := b.reads(erased.ID)
			pass, _, err := engine.Sync(b.ctx, b.engine(b.rules))
			check(err)
			return fmt.Sprintf("It read the session's history: %s. Events added: %d. ", yes(b.reads(erased.ID) > before), pass.Events) + found()
		})
}

// cursors is the watcher's record of how far it has read each session.
const cursors store.Notes[struct {
	Done bool `json:"done"`
}] = "cursor"

// archive ends sessions on the platform, and waits for the watcher's last search of them. That can
// add an entry, which would start a retention period again.
func (b *bench) archive(sessions ...*simulator.Session) {
	for _, b.session = range sessions {
		b.session.Archive()
		b.webhook(simulator.DefaultWebhookKey)()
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
		content, err := os.ReadFile(filepath.Join(b.data(), name))
		return !errors.Is(err, fs.ErrNotExist) && bytes.Contains(must(content, err), []byte(text))
	})
}
