package store_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
)

func found(t testing.TB, s *store.Store, q store.Search, page store.Page) (ids []string, total int) {
	t.Helper()
	err := s.Search(t.Context(), q, page, func(_ store.Reader, found store.Found) error {
		for _, c := range found.Calls {
			ids = append(ids, c.ID)
		}
		total = found.Total
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return ids, total
}

// finds checks a search's whole answer.
func finds(t *testing.T, s *store.Store, q store.Search, latestFirst ...gatetest.Call) {
	t.Helper()
	var want []string
	for _, c := range latestFirst {
		want = append(want, c.ID)
	}
	if got, total := found(t, s, q, store.Page{}); !slices.Equal(got, want) || total != len(want) {
		t.Errorf("%+v finds %v of %d, want %v", q, got, total, want)
	}
}

func TestASearchFindsWhatAnInspectorAsksFor(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		f.Person("qa", "QA reviewer", "qa")
		f.Person("owner", "Process owner", "process-owner")
		update := f.Ask("update", `{"deviation_id": "DEV-0142", "cause": "Prüfung der Kühlung", "title": "逸脱報告書"}`)
		other := f.Ask("search", `{"ids": ["DEV-0007", "CAPA-0142"], "query": "cats OR dogs", "nul": "a\u0000b"}`)
		for text, want := range map[string][]gatetest.Call{
			"dev-0142": {update}, "0142": {other, update}, "PRUFUNG kühl": {update}, "報告": {update}, "mcp:qms/update": {update},
			update.ID: {update}, other.Session: {other}, "prüfung OR cats": nil, `"cats" OR (dogs*)`: {other}, "cats -dogs": {other},
			"!cats & dogs:*": {other}, `'); --`: nil, `terms:cats`: nil, "NEAR(cats dogs)": nil, "\x00\xff": nil, "%": nil,
		} {
			finds(t, f.Store, store.Search{Text: text}, want...)
		}
		for _, record := range []string{"dev-0142", "QMS DEV-0142", call.RecordKey("qms", "DEV-0142")} {
			finds(t, f.Store, store.Search{Record: record}, update)
		}
		finds(t, f.Store, store.Search{Record: "DEV-014"})
		finds(t, f.Store, store.Search{Text: "0142", CallFilter: store.CallFilter{Class: call.Pending}}, update)

		// The index follows each change.
		f.Pass(time.Hour)
		between := f.Store.Now()
		update.Sign("qa", wire.Allow, "The thermostat was replaced.")
		f.Pass(time.Hour)
		later := period.Period{From: f.Store.Now()}
		update.Sign("owner", wire.Allow, "Agreed.").Deliver()
		finds(t, f.Store, store.Search{Text: "0142", CallFilter: store.CallFilter{Class: call.Pending}})
		finds(t, f.Store, store.Search{Text: "thermostat"}, update)
		finds(t, f.Store, store.Search{SignedBy: "qa", SignedIn: period.Period{From: between}}, update)
		finds(t, f.Store, store.Search{SignedBy: "qa", SignedIn: later})
		finds(t, f.Store, store.Search{SignedIn: later}, update)
		finds(t, f.Store, store.Search{SignedIn: period.Period{Until: between}})
		f.Must(f.Store.Update(func(tx *store.Tx) error {
			proxied := call.Proxied{Caller: call.Caller{Application: "portal"}}
			tx.Append(store.Record{Kind: call.KindProxied, Session: other.Session, Data: proxied})
			return nil
		}))
		finds(t, f.Store, store.Search{Application: "portal"}, other)
	})
}

func TestASearchFindsWhoAskedAndWhatTheyAsked(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		f.Person("qa", "QA reviewer", "qa", "reviewer")
		f.Person("owner", "Process owner", "process-owner", "reviewer")
		message := func(text string) wire.Event {
			return f.Event(`"type": "user.message", "content": [{"type": "text", "text": "` + text + `"}]`)
		}
		check := func(want map[string][]gatetest.Call) {
			t.Helper()
			for range 2 {
				for text, calls := range want {
					finds(t, f.Store, store.Search{Text: text}, calls...)
				}
				_, err := f.Store.Verify(t.Context())
				f.Must(err)
				f.Must(f.Store.Reindex(t.Context()))
			}
		}
		session := f.Session()
		zebra := message("Close it, zebra, at https://bot:hunter2secret@qms.example/ " + strings.Repeat("and so on ", 50_000) + "okapi")
		f.Read(session, zebra)
		first := f.Attempt(session, "close", `{}`, gatetest.Asks).Sign("qa", wire.Allow, "Agreed.").Deliver().Result(false)
		late := message("giraffe")
		second := f.Attempt(session, "search", `{}`, gatetest.Allowed).Result(false)
		f.Pass(time.Hour)
		lately := message("gazelle")
		third := f.Attempt(session, "search", `{}`, gatetest.Allowed).Result(false)
		all := []gatetest.Call{third, second, first}
		check(map[string][]gatetest.Call{"zebra": all, "hunter2secret": nil, "okapi": nil, "QA reviewer": {first}, "deviation": all})

		f.Read(session, lately, zebra, message("unheeded"))
		check(map[string][]gatetest.Call{"zebra": {second, first}, "gazelle": {third}, "unheeded": nil})
		_, err := f.Gate.Import(t.Context(), new(wire.ParseSnapshot([]byte(`{"id": "`+session+`"}`))), gatetest.Saved(late))
		f.Must(err)
		f.Read(session, late)
		check(map[string][]gatetest.Call{"zebra": {first}, "giraffe": {second}, "gazelle": {third}})

		f.Must(f.Gate.Sessions(wire.ParseSnapshot([]byte(`{"id": "` + session + `", "title": "Freezer alarm", "status": "running"}`))))
		check(map[string][]gatetest.Call{"freezer": all, "deviation": nil})
		f.Must(f.Store.Update(func(tx *store.Tx) error {
			caller := call.Caller{Application: "portal", Requester: call.Requester{Name: "line-lead"}}
			tx.Append(store.Record{Kind: call.KindProxied, Session: session, Data: call.Proxied{Caller: caller}})
			return nil
		}))
		check(map[string][]gatetest.Call{"line-lead": all, "line-lead giraffe freezer": {second}})

		third.Terminate()
		f.Dispose(session, "qa", "Seen.")
		f.Retain(30, "qa", "owner")
		f.Pass(61 * gatetest.Day)
		f.Erase("qa", "owner")
		check(map[string][]gatetest.Call{"zebra": nil, "giraffe": nil, "freezer": nil, "line-lead": nil, "reviewer": nil, "qms": all})
	})
}

func TestTheIndexSelectsWhatTheCallsThemselvesDo(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		gatetest.Grow(t, config, 300)
		s, random := storetest.Open(t, config), rand.New(rand.NewPCG(5, 6))
		all, _, err := s.Calls(t.Context(), store.CallFilter{}, store.Page{Limit: 300})
		must(t, err)
		var walked []string
		for cursor := (&store.Cursor{More: true}); cursor.More; {
			ids, _ := found(t, s, store.Search{Text: "investigation"}, store.Page{Limit: 7, Cursor: cursor})
			walked = append(walked, ids...)
		}
		if !slices.EqualFunc(walked, all, func(id string, c *call.Call) bool { return id == c.ID }) {
			t.Errorf("a cursor gives %d of %d calls", len(walked), len(all))
		}
		for range 100 {
			c := all[random.IntN(len(all))]
			bound := all[random.IntN(len(all))].When().Add(time.Duration(random.IntN(3)-1) * time.Microsecond)
			var f store.CallFilter
			narrowings := []func(){
				func() { f.ID = c.ID }, func() { f.Session = c.Session }, func() { f.Class = c.Class }, func() { f.State = c.State },
				func() { f.Tool = c.Tool.String() }, func() { f.Workflow = c.Workflow },
				func() { f.From = bound }, func() { f.Until = bound },
				func() { f.Signer, f.Decision = "qa-1", wire.Allow },
				func() {
					f.Dimensions = func(d call.ReportDimensions) bool { return d.Tier == c.ReportDimensions().Tier }
				},
			}
			for range 1 + random.IntN(3) {
				narrowings[random.IntN(len(narrowings))]()
			}
			page := store.Page{Offset: random.IntN(2) * random.IntN(60), Limit: 20}
			want, wantTotal, err := s.Calls(t.Context(), f, page)
			must(t, err)
			for _, text := range []string{"", "investigation"} { // which every call has
				got, total := found(t, s, store.Search{CallFilter: f, Text: text}, page)
				if total != wantTotal || !slices.EqualFunc(got, want, func(id string, c *call.Call) bool { return id == c.ID }) {
					t.Fatalf("%q with %+v finds %d calls, want %d: %v", text, f, total, wantTotal, got)
				}
			}
		}
	})
}

func TestAnImportThatJoinsASessionIsFoundOnce(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		session := f.Session()
		for _, known := range []bool{false, true} {
			word := fmt.Sprint("gasket", known)
			e := f.Event(`"type": "agent.tool_use", "name": "read", "input": {"part": "` + word + `"}, ` + gatetest.Allowed)
			var snapshot *wire.Snapshot
			if known {
				snapshot = new(wire.ParseSnapshot([]byte(`{"id": "` + session + `"}`)))
			}
			_, err := f.Gate.Import(t.Context(), snapshot, gatetest.Saved(e))
			f.Must(err)
			finds(t, f.Store, store.Search{Text: word}, gatetest.Call{ID: e.ID})
			f.Read(session, e)
			_, err = f.Store.Verify(t.Context())
			f.Must(err)
			finds(t, f.Store, store.Search{Text: word}, gatetest.Call{ID: e.ID})
		}
	})
}

func TestAHugeInputIsIndexedInPart(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		var text strings.Builder
		for i := range 150_000 {
			fmt.Fprintf(&text, "lot%d ", i)
		}
		input := `{"blob": "` + strings.Repeat("A", 50_000) + `", "text": "` + text.String() + `"}`
		huge, small := f.Ask("search", input), f.Ask("search", `{"text": "lot15000"}`)
		finds(t, f.Store, store.Search{Text: "lot15000"}, small, huge)
		finds(t, f.Store, store.Search{Text: strings.Repeat("a", 100)}, huge)
		finds(t, f.Store, store.Search{Text: "lot149999"})
	})
}

func TestTheIndexCatchesUpWithoutASearch(t *testing.T) {
	t.Parallel()
	config := storetest.SQLite(t)
	s, db := filled(t, config), storetest.SQL(t, config)
	ctx, stop := context.WithCancel(t.Context())
	var indexing sync.WaitGroup
	defer indexing.Wait()
	defer stop()
	indexing.Go(func() { s.KeepIndexing(ctx, slog.Default()) })
	for rows := 0; rows == 0; time.Sleep(50 * time.Millisecond) {
		must(t, db.QueryRow(`SELECT count(*) FROM search`).Scan(&rows))
	}
}

func TestVerifyNoticesATextIndexThatHidesARow(t *testing.T) {
	config := storetest.SQLite(t)
	s := filled(t, config)
	must(t, s.CatchUpIndex(t.Context()))
	_, err := storetest.SQL(t, config).Exec(`CREATE TEMP TABLE kept AS SELECT * FROM search_content LIMIT 1;
		DELETE FROM search WHERE rowid = (SELECT id FROM kept); INSERT INTO search_content SELECT * FROM kept`)
	must(t, err)
	if _, err := s.Verify(t.Context()); !errors.As(err, new(*store.BadIndex)) {
		t.Errorf("got %v", err)
	}
	must(t, s.Reindex(t.Context()))
	verified(t, s, 11)
}

func TestTheRequestsOfAHeavySessionAreReadOverSeveralBatches(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	session := f.Session()
	f.Read(session,
		f.Event(`"type": "agent.message", "content": [{"type": "text", "text": "`+strings.Repeat(" ", 9<<20)+`"}]`),
		f.Event(`"type": "user.message", "content": [{"type": "text", "text": "Check the autoclave."}]`))
	c := f.Attempt(session, "search", `{}`, gatetest.Allowed)
	finds(t, f.Store, store.Search{Text: "autoclave"}, c)
}
