package gate_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/backup"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/control/freeze"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/rules/policy"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/audit"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/replay"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

// marker is in all that an erasure must take. fetched is a record's value that only a lookup gives.
const marker, fetched = "zqx-" + markerWord, "Under investigation."

// markerWord is a part of marker that is a term of the search index.
const markerWord = "confidentialword"

// archive is a log with closed sessions of every kind, and one that is idle.
type archive struct {
	*gatetest.Stage
	t                      *testing.T
	config                 store.Config
	signed, granted, stays gatetest.Call
	imported               []wire.Event
	midway                 int64 // a position at which the session of signed was under way
}

func retaining(t *testing.T, config store.Config) *archive {
	a := &archive{Stage: gatetest.New(t, config).Start(gatetest.NewSystem(t).Policy(), false), t: t, config: config}
	a.Person("owner", "Process owner", "reviewer")
	a.Person("qa", "QA reviewer", "reviewer")
	return a
}

func newArchive(t *testing.T, config store.Config) *archive {
	a := retaining(t, config)
	usage := func(session string, tokens int) {
		a.Read(session, a.Event(fmt.Sprintf(`"type": "session.usage", "usage": {"input_tokens": %d, "output_tokens": 5}`, tokens)))
	}
	session := a.Session(`"title": "`+marker+`", "metadata": {"started_by": "`+marker+`", "`+marker+`": "x"}`,
		`"agent": {"id": "agent_clerk", "version": 3, "name": "Clerk", "system": "`+marker+
			`", "tools": [{"type": "mcp_toolset", "mcp_server_name": "qms"}]}`)
	a.Read(session, a.Event(`"type": "user.message", "content": [{"type": "text", "text": "`+strings.Repeat(marker+" ", 2000)+`"}]`))
	usage(session, 100)
	a.signed = a.Attempt(session, "update", `{"id": "DEV-1", "changes": {"root_cause": "`+marker+`"}}`, gatetest.Asks).LookUp()
	a.midway = a.size()
	a.signed.Sign("qa", wire.Allow, marker).LookUp().Deliver().Output(`{"version": "` + marker + `", "audit_id": "` + marker + `"}`)
	a.Must(gatetest.Sign(a.Gate, "qa", evidence.Statement{Act: evidence.ActNote, Decision: evidence.NoIssues, Reason: marker,
		Subject: authority.Signer{Account: a.state().Accounts["qa"], Now: a.Store.Now()}.ForNote(a.signed.Now()).Subject}))
	_, err := a.Gate.Instruct("qa", session, marker)
	a.Must(err)
	a.Attempt(session, "search", `{"query": "`+marker+`"}`, gatetest.Asks).Deliver().Result(false)
	a.Attempt(session, "close", `{"why": "`+marker+`"}`, gatetest.Asks).Sign("qa", wire.Deny, marker).Deliver().Result(true)
	a.Pass(gatetest.Day)
	usage(session, 700)
	a.Attempt(session, "purge", `{"what": "`+marker+`"}`, gatetest.Denied).Result(true).Terminate().Dispose("qa", marker)

	a.granted = a.Custom(`{"label": "`+marker+`"}`, gatetest.Asks)
	a.granted.Sign("qa", wire.Allow, marker).Deliver().Claim(gate.Granted).Report(false, marker).Terminate().Dispose("qa", marker)

	// Of two imports, the second joins a session that the platform then shows.
	history := func() []wire.Event {
		use := a.Event(`"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "search", "input": {"q": "` + marker + `"}, ` +
			gatetest.Allowed)
		events := []wire.Event{use, a.Event(`"type": "agent.mcp_tool_result", "mcp_tool_use_id": "` + use.ID + `"`)}
		_, err := a.Gate.Import(t.Context(), nil, gatetest.Saved(events...))
		a.Must(err)
		return events
	}
	a.imported = history()
	a.Read(a.Session(), append(history(), a.Event(`"type": "session.status_terminated"`))...)

	a.stays = a.Ask("search", `{"query": "kept for now"}`).Deliver().Result(false)
	a.Retain(30, "owner", "qa")
	a.Pass(31 * gatetest.Day)
	return a
}

func (a *archive) size() int64 {
	size, err := a.Store.Size(a.t.Context())
	a.Must(err)
	return size
}

func (a *archive) state() *service.State {
	state, err := a.Store.Service(a.t.Context())
	a.Must(err)
	return state
}

func (a *archive) report(q report.Query) *report.Report {
	r, err := report.For(a.t.Context(), a.Store, q)
	a.Must(err)
	return r
}

func (a *archive) json(v any) string {
	text, err := json.Marshal(v, json.Deterministic(true))
	a.Must(err)
	return string(text)
}

// traces lists the tables and the files that have a text.
func (a *archive) traces(text string) (found []string) {
	db := storetest.SQL(a.t, a.config)
	defer db.Close()
	const tables = "entries head service sessions threads calls signers debits exceptions signatures search notes"
	for table := range strings.FieldsSeq(tables) {
		func() {
			rows, err := db.Query(`SELECT * FROM ` + table)
			a.Must(err)
			defer rows.Close()
			columns, _ := rows.Columns()
			values, places := make([]any, len(columns)), make([]any, len(columns))
			for i := range values {
				places[i] = &values[i]
			}
			for rows.Next() {
				if a.Must(rows.Scan(places...)); strings.Contains(fmt.Sprintf("%s", values), text) {
					found = append(found, table)
					break
				}
			}
			a.Must(rows.Err())
		}()
	}
	return found
}

func (a *archive) files(text string) (found []string) {
	names, _ := filepath.Glob(filepath.Join(a.config.Dir, "holdpoint.db*"))
	for _, name := range names {
		content, err := os.ReadFile(name)
		if a.Must(err); bytes.Contains(content, []byte(text)) {
			found = append(found, filepath.Base(name))
		}
	}
	return found
}

func TestErasureTakesTheContentAndKeepsTheCounts(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		a, ctx := newArchive(t, config), t.Context()
		a.Must(a.Store.CatchUpIndex(ctx))
		if !slices.Contains(a.traces(markerWord), "search") {
			t.Fatal("the marker was never indexed")
		}
		for _, text := range []string{marker, fetched} {
			if len(a.traces(text)) == 0 {
				t.Fatalf("%q was never stored", text)
			}
		}
		firstDay := period.Period{Until: time.Date(2027, 1, 13, 0, 0, 0, 0, time.UTC)}
		queries := []report.Query{{At: a.size()}, {At: a.size(), Period: firstDay}, {At: a.size() - 3}}
		var before []string
		for _, q := range queries {
			before = append(before, a.json(a.report(q)))
		}
		early := a.report(report.Query{At: a.midway})

		list := a.Erase("owner", "qa")
		for _, text := range []string{markerWord, fetched} {
			if found := append(a.traces(text), a.files(text)...); len(found) > 0 {
				t.Errorf("%q is still in %v", text, found)
			}
		}
		if len(a.traces("kept for now")) == 0 {
			t.Error("the idle session was erased")
		}
		if owed, err := a.Store.Unscrubbed(ctx); owed || err != nil {
			t.Errorf("the files are not scrubbed: %v", err)
		}
		for _, step := range []string{"the erasure", "a reindex"} {
			for i, q := range queries {
				if after := a.json(a.report(q)); after != before[i] {
					t.Errorf("after %s, report %d is\n%s\nand was\n%s", step, i, after, before[i])
				}
			}
			_, err := a.Store.Verify(ctx)
			a.Must(errors.Join(err, a.Store.Reindex(ctx)))
		}
		if r := a.report(report.Query{At: a.midway}); r.Attempted != early.Attempted || r.ErasedSince != 1 ||
			!strings.Contains(r.Caveat(), "erased") {
			t.Errorf("midway, the report has %d calls for %d, and says %q", r.Attempted, early.Attempted, r.Caveat())
		}

		var file bytes.Buffer
		_, err := backup.Write(ctx, a.Store, &file, backup.Options{})
		a.Must(err)
		_, err = backup.Restore(ctx, backup.Request{From: &file, Into: storetest.SQLite(t)})
		a.Must(err)

		d, err := dossier.Of(ctx, a.Store.Reader, a.signed.Session, a.signed.ID)
		if a.Must(err); d.Class != call.HumanAllowed || d.Outcome != dossier.Erased || d.Erased.Mark.Erasure != list ||
			d.Record.ID != "DEV-1" {
			t.Errorf("the dossier is %s", a.json(d))
		}
		a.granted.Claim(gate.Absent)
		totals, err := replay.Run(ctx, a.Store.Reader, policy.None(), policy.None(), nil)
		if a.Must(err); !reflect.DeepEqual(totals, replay.Totals{Calls: 1, Erased: 7}) {
			t.Errorf("the replay has %+v", totals)
		}
		entry, err := freeze.Review(ctx, a.Gate, "qa", service.Scope{}, audit.DefaultSample)
		a.Must(err)
		e, err := a.Store.Entry(ctx, entry)
		var review audit.Review
		if a.Must(errors.Join(err, json.Unmarshal(e.Body, &review))); review.Calls() != 8 || len(review.Sample) != 1 ||
			!strings.Contains(string(e.Body), "erased 7 of these calls") {
			t.Errorf("the review is %s", e.Body)
		}
	})
}

func TestAScrubThatAReaderHoldsUpStaysOwed(t *testing.T) {
	t.Parallel()
	a, ctx := newArchive(t, storetest.SQLite(t)), t.Context()
	a.Must(a.Store.View(ctx, func(r store.Reader) error {
		_, err := r.Size(ctx)
		a.Erase("owner", "qa")
		return err
	}))
	if owed, err := a.Store.Unscrubbed(ctx); !owed || len(a.files(marker)) == 0 {
		t.Fatalf("the scrub is not owed: %v", err)
	}
	a.Must(a.Store.Scrub(ctx))
	if owed, err := a.Store.Unscrubbed(ctx); owed || err != nil || len(a.files(marker)) > 0 {
		t.Errorf("the content is still in %v: %v", a.files(marker), err)
	}
}

func TestPacksSayWhatWasErased(t *testing.T) {
	a := newArchive(t, storetest.SQLite(t))
	january, err := period.Parse("2027-01", "2027-01", "UTC")
	a.Must(err)
	census := a.json(a.report(report.Query{}).Census)
	list := a.Erase("owner", "qa")
	var erased int64
	a.Must(storetest.SQL(t, a.config).QueryRow(`SELECT count(*) FROM entries WHERE length(salt) = 0`).Scan(&erased))

	for _, c := range []struct {
		query           packfile.Query
		sessions, calls int
	}{
		{packfile.Query{}, 5, 7},
		{packfile.Query{Period: january}, 5, 7},
		{packfile.Query{Session: a.signed.Session}, 1, 4},
		{packfile.Query{Record: &packfile.Record{System: "qms", ID: "DEV-1"}}, 1, 1},
	} {
		var file bytes.Buffer
		a.Must(export.Write(t.Context(), a.Store, &file, export.Request{Query: c.query, By: "qa"}))
		r, err := pack.VerifyZip(t.Context(), bytes.NewReader(file.Bytes()), int64(file.Len()), pack.Options{})
		if err != nil {
			t.Fatalf("%s: %v", c.query, err)
		}
		if len(r.Erasures) != 1 || r.Erasures[0].Erasure != list || r.Erasures[0].Sessions != c.sessions || r.Calls.Total != c.calls {
			t.Fatalf("%s has %s", c.query, a.json(r.Contents))
		}
		if c.query.ByPeriod() && (r.Erasures[0].Entries != erased || a.json(r.Census) != census) {
			t.Errorf("%s has %s, want %d erased entries and %s", c.query, a.json(r.Contents), erased, census)
		}
		files, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
		a.Must(err)
		for _, f := range files.File {
			opened, err := f.Open()
			a.Must(err)
			text, err := io.ReadAll(opened)
			if a.Must(err); bytes.Contains(text, []byte(marker)) ||
				f.Name == packfile.Report && !bytes.Contains(text, []byte(r.Erasures[0].String())) {
				t.Errorf("%s: %s is %.2000s", c.query, f.Name, text)
			}
		}
	}
}

func TestOnlyASignedErasureExcusesAMissingPayload(t *testing.T) {
	a, ctx := newArchive(t, storetest.SQLite(t)), t.Context()
	entry := func(seq int64) evidence.Entry {
		e, err := a.Store.Entry(ctx, seq)
		a.Must(err)
		return e
	}
	whole := entry(a.signed.Now().Seq)
	list := a.Erase("owner", "qa")
	db := storetest.SQL(t, a.config)
	put := func(seq int64, p evidence.Payload) {
		_, err := db.Exec(`UPDATE entries SET session = $1, key = $2, salt = $3, data = $4, body = $5 WHERE seq = $6`,
			p.Session, p.Key, append([]byte{}, p.Salt...), append([]byte{}, p.Data...), append([]byte{}, p.Body...), seq)
		a.Must(err)
	}
	blank := func(p *evidence.Payload) { *p = p.Erase() }
	mark := a.signed.Now().Erased
	for name, c := range map[string]struct {
		seq    int64
		change func(*evidence.Payload)
	}{
		"a call in another session is blanked": {a.stays.Now().Seq, blank},
		"it is also moved under the erasure":   {a.stays.Now().Seq, func(p *evidence.Payload) { blank(p); p.Session = a.signed.Session }},
		"the list is blanked":                  {list, blank},
		"its signature is blanked":             {mark.Signature, blank},
		"the mark is blanked":                  {mark.Seq, blank},
		"the mark is moved":                    {mark.Seq, func(p *evidence.Payload) { p.Session = a.stays.Session }},
		"what was kept is blanked":             {mark.Seq + 1, blank},
		"an erased entry gets another key":     {whole.Seq, func(p *evidence.Payload) { p.Key = "sevt_other" }},
		"an erased entry gets another session": {whole.Seq, func(p *evidence.Payload) { p.Session = a.granted.Session }},
		"an erased entry gets another digest":  {whole.Seq, func(p *evidence.Payload) { p.Body = make([]byte, 32) }},
		"an erased entry is put back":          {whole.Seq, func(p *evidence.Payload) { *p = whole.Payload }},
	} {
		sound := entry(c.seq).Payload
		changed := sound
		c.change(&changed)
		put(c.seq, changed)
		if _, err := a.Store.Verify(ctx); !errors.As(err, new(*evidence.BadEntry)) {
			t.Errorf("%s, and verify says %v", name, err)
		}
		if err := a.Store.Reindex(ctx); err == nil {
			t.Errorf("%s, and reindex makes it good", name)
		}
		var file bytes.Buffer
		if export.Write(ctx, a.Store, &file, export.Request{By: "qa"}) == nil {
			if _, err := pack.VerifyZip(ctx, bytes.NewReader(file.Bytes()), int64(file.Len()), pack.Options{}); err == nil {
				t.Errorf("%s, and a pack of the log verifies", name)
			}
		}
		put(c.seq, sound)
	}
}

func TestAnErasedSessionIsNotCopiedBack(t *testing.T) {
	a, ctx := newArchive(t, storetest.SQLite(t)), t.Context()
	entries, err := a.Store.Entries(ctx, a.signed.Session, 0, 1000)
	a.Must(err)
	object := wire.ParseSnapshot(entries[0].Body)
	var history []wire.Event
	for _, e := range entries {
		if e.Kind == call.KindEvent {
			history = append(history, wire.ParseEvent(e.Body))
		}
	}
	a.Erase("owner", "qa")
	size := a.size()
	a.Must(a.Gate.Sessions(object))
	a.Read(object.ID, history...)
	_, err = a.Gate.Streamed(object.ID, history, nil)
	a.Must(errors.Join(err, a.Gate.Lost(object.ID, call.Lost{Deleted: true, Cause: "404"})))
	for _, file := range []struct {
		object *wire.Snapshot
		events []wire.Event
	}{{&object, history}, {&object, nil}, {nil, history}, {nil, a.imported}} {
		if imported, err := a.Gate.Import(t.Context(), file.object, gatetest.Saved(file.events...)); err != nil || !imported.Erased {
			t.Errorf("the import gave %+v, %v", imported, err)
		}
	}
	if a.size() != size {
		t.Errorf("%d entries were added", a.size()-size)
	}

	// The platform shows the session that an erased import came from.
	calls := a.report(report.Query{}).Attempted
	shown := a.Session()
	a.Read(shown, a.imported...)
	_, err = a.Gate.Streamed(shown, a.imported, nil)
	if a.Must(err); len(a.traces(marker)) > 0 || a.report(report.Query{}).Attempted != calls {
		t.Errorf("its events are in %v, and %d calls have become %d", a.traces(marker), calls, a.report(report.Query{}).Attempted)
	}
}

// The session's earlier calls are then unknown, so a rule that looks back would be misled.
func TestNoRuleAllowsInASessionWhoseImportWasErased(t *testing.T) {
	a := newArchive(t, storetest.SQLite(t))
	a.Erase("owner", "qa")
	shown := a.Session()
	a.Read(shown, a.imported...)
	a.Read(shown, a.imported...)
	if c := a.Attempt(shown, "search", `{}`, gatetest.Asks).Now(); !c.Waiting() ||
		!strings.Contains(strings.Join(c.Verdict.Doubts, ""), "erased") {
		t.Fatalf("the new ask is %s", a.json(c))
	}
	whole, err := a.Store.Indexed(t.Context(), shown)
	if err != nil || len(whole.Exceptions) != 1 || whole.Exceptions[0].Cause != call.CauseGap || whole.Exceptions[0].Count != 1 {
		t.Errorf("its exceptions are %s: %v", a.json(whole.Exceptions), err)
	}
}

func TestNewAsksOfAnErasedSessionAreRecordedAndLeftToAPerson(t *testing.T) {
	a := retaining(t, storetest.SQLite(t))
	old := a.Ask("search", `{"query": "`+marker+`"}`).Deliver().Result(false)
	object, err := a.Store.Entries(t.Context(), old.Session, 0, 1)
	a.Must(errors.Join(err, a.Gate.Lost(old.Session, call.Lost{Deleted: true, Cause: "404"})))
	old.Dispose("qa", "Deleted.")
	a.Retain(1, "owner", "qa")
	a.Pass(8 * gatetest.Day)
	a.Erase("owner", "qa")

	ask := a.Attempt(old.Session, "search", `{"query": "`+marker+`"}`, gatetest.Asks)
	old.Result(true) // a late event about an erased call
	a.Must(a.Gate.Sessions(wire.ParseSnapshot(object[0].Body)))
	a.Read(old.Session)
	if c := ask.Now(); !c.Waiting() || !strings.Contains(strings.Join(c.Verdict.Doubts, ""), "erased") {
		t.Fatalf("the new ask is %s", a.json(c))
	}
	if coverage, err := a.Store.Coverage(t.Context()); err != nil || coverage.Exceptions != 1 {
		t.Errorf("%d exceptions are open, want 1: %v", coverage.Exceptions, err)
	}
	ask.Sign("qa", wire.Allow, marker).Deliver().Result(false).Terminate().Dispose("qa", marker)

	a.Pass(2 * gatetest.Day)
	a.Erase("owner", "qa")
	if found := append(a.traces(marker), a.files(marker)...); len(found) > 0 || old.Now().Class != call.RuleAllowed ||
		ask.Now().Class != call.HumanAllowed {
		t.Errorf("after a second erasure the calls are %s and %s, and the content is in %v", old.Now().Class, ask.Now().Class, found)
	}
}
