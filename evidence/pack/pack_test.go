package pack_test

import (
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/store"
)

func TestEachKindOfPackVerifiesWithItsOwnCalls(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		p := newPilot(t, config)
		for name, c := range map[string]struct {
			query                             packfile.Query
			calls, approved, signed, passkeys int
		}{
			"whole log":    {packfile.Query{}, 12, 3, 9, 3},
			"day":          {middleDay, 4, 1, 3, 1},
			"from a day":   {days("2027-01-13", ""), 8, 2, 6, 2},
			"until a day":  {days("", "2027-01-12"), 4, 1, 3, 1},
			"empty before": {days("2026-01", "2026-01"), 0, 0, 0, 0},
			"empty within": {days("2027-01-13T20:00:00Z", "2027-01-13T21:00:00Z"), 0, 0, 0, 0},
			"empty after":  {days("2028-01", "2028-01"), 0, 0, 0, 0},
			"session":      {packfile.Query{Session: p.sessions[2]}, 4, 1, 3, 1},
			"record":       {ofRecord, 3, 3, 6, 3},
		} {
			r, err := verify(p.export(c.query), pack.Options{Key: p.key, Held: p.held, Visit: func(got pack.Call, _ bool) {
				held, err := p.Store.Call(t.Context(), got.Session, got.ID)
				p.Must(err)
				if got.Class != string(held.Class) || got.State != string(held.State) ||
					!reflect.DeepEqual(got.Signatures, held.Signatures) {
					t.Errorf("%s: the pack gives %+v, and the store %+v", name, got, held)
				}
			}})
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if r.Calls.Total != c.calls || r.Calls.Classes[call.HumanAllowed] != c.approved || r.Signatures != c.signed ||
				r.Passkeys != c.passkeys || len(r.Held) != 3 || c.calls == 0 && len(r.Calls.Shares) > 0 {
				t.Errorf("%s: %+v", name, r)
			}
		}
	})
}

func TestPackOfManyPartsAgreesWithTheStore(t *testing.T) {
	config := storetest.SQLite(t)
	gatetest.Grow(t, config, 1300)
	s := storetest.Open(t, config)
	p := &pilot{Stage: gatetest.On(t, s, nil), t: t}
	for _, q := range []packfile.Query{{}, days("2026-10", "2026-10"), {Record: &packfile.Record{ID: gatetest.BusyRecord}}} {
		zipped := p.export(q)
		r, err := verify(zipped, pack.Options{Visit: func(got pack.Call, _ bool) {
			held, err := s.Call(t.Context(), got.Session, got.ID)
			if err != nil || got.Class != string(held.Class) || got.Configuration != held.Config.Hash {
				t.Errorf("%s: the pack gives %+v, and the store %+v", q, got, held)
			}
		}})
		p.Must(err)
		_, want, err := s.Calls(t.Context(), store.CallFilter{From: q.Period.From, Until: q.Period.Until}, store.Page{Limit: 1})
		if q.Record != nil {
			want, err = s.CountCallsOn(t.Context(), r.Query.Record.Key())
		}
		if got := r.Calls.Total + r.Custom.Total + r.NoPermission; err != nil || got != want || got == 0 {
			t.Errorf("%s has %d calls, want %d: %v", q, got, want, err)
		}
		if f, _ := unzip(zipped); q == (packfile.Query{}) && f[packfile.SessionEntries+"000002.jsonl"] == "" {
			t.Errorf("the whole log is in one part: %q", f.names())
		}
	}
}

func TestPeriodKeepsEntriesThatASteppingClockScattered(t *testing.T) {
	p := newPilot(t, storetest.SQLite(t))
	p.Pass(-48 * time.Hour)
	late := p.Ask("close", `{}`)
	p.Pass(48 * time.Hour)
	r, err := verify(p.export(middleDay), pack.Options{})
	if err != nil || r.Calls.Total != 5 || !r.Stretch.Contains(late.Now().Seq) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestRecordPackTellsOfNoOtherRecord(t *testing.T) {
	f := newPilot(t, storetest.SQLite(t)).files(ofRecord)
	for name, content := range f {
		if strings.Contains(content, "Training coordinator") || strings.Contains(content, "OTHER-2") {
			t.Errorf("%s tells of what is not the record's", name)
		}
	}
	if !strings.Contains(f[packfile.BlindSpots], "cannot prove that it has every call on the record") {
		t.Errorf("the blind spots are %s", f[packfile.BlindSpots])
	}
}

func TestTextStaysTextAndSignaturesShowInEveryCopy(t *testing.T) {
	f := newPilot(t, storetest.SQLite(t)).files(packfile.Query{})
	for name, content := range f {
		if filepath.Ext(name) == ".html" && (strings.Contains(content, "<script") || strings.Contains(content, "\u202e")) {
			t.Errorf("%s has an agent's markup", name)
		}
		if filepath.Ext(name) != ".csv" {
			continue
		}
		rows, err := csv.NewReader(strings.NewReader(content)).ReadAll()
		if err != nil || len(rows) < 2 {
			t.Fatalf("%s has %d rows: %v", name, len(rows), err)
		}
		for _, row := range rows {
			for _, cell := range row {
				if strings.HasPrefix(cell, "=") || strings.Contains(cell, "\u202e") {
					t.Errorf("%s has the cell %q", name, cell)
				}
			}
		}
	}
	for _, name := range []string{packfile.Report, packfile.SessionPages + "000001.html", packfile.Calls, packfile.Signatures} {
		for _, want := range []string{"Process owner", "process-owner", "Approval", "2027-01-12", "passkey", "U+202E"} {
			if !strings.Contains(strings.ReplaceAll(f[name], "&#43;", "+"), want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
	if !strings.Contains(f[packfile.Report], "12345678901234567890") {
		t.Error("the report rounded a number")
	}
}

func TestPackSaysIfItReachesBackBeforeTheFirstStart(t *testing.T) {
	p := newPilot(t, storetest.SQLite(t))
	for q, want := range map[packfile.Query]bool{
		days("2026-11", "2026-11"): true, days("2027-01", "2027-01"): true, {}: true, ofRecord: true, middleDay: false,
	} {
		if spots := p.files(q)[packfile.BlindSpots]; strings.Contains(spots, "began to watch on 2027-01-12") != want {
			t.Errorf("the blind spots of %s are %s", q, spots)
		}
	}
	unstarted := &pilot{Stage: gatetest.New(t, storetest.SQLite(t)), t: t}
	if spots := unstarted.files(middleDay)[packfile.BlindSpots]; !strings.Contains(spots, "never watched") {
		t.Errorf("with no start, the blind spots are %s", spots)
	}
}

func TestExportIsInTheLogWithItsManifest(t *testing.T) {
	p := newPilot(t, storetest.SQLite(t))
	f := p.files(ofRecord)
	exports, err := p.Store.ServiceEntries(t.Context(), service.KindExport, 5)
	p.Must(err)
	if len(exports) != 1 || !strings.Contains(string(exports[0].Data), wire.Digest([]byte(f[packfile.Manifest]))) ||
		!strings.Contains(string(exports[0].Body), "DEV-1") {
		t.Errorf("the exports are %+v", exports)
	}
	_, err = verify(p.export(packfile.Query{Session: p.sessions[0]}),
		pack.Options{Held: []evidence.Held{{Signed: []byte(f[packfile.Checkpoint])}}})
	if err != nil {
		t.Errorf("a later pack does not match the checkpoint of an earlier one: %v", err)
	}
}

func TestUnpackedFolderVerifiesToo(t *testing.T) {
	folder := t.TempDir()
	for name, content := range newPilot(t, storetest.SQLite(t)).files(middleDay) {
		path := filepath.Join(folder, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	if r, err := pack.Verify(t.Context(), folder, pack.Options{}); err != nil || r.Calls.Total != 4 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestDamagedIndexChoosesNoPack(t *testing.T) {
	config := storetest.SQLite(t)
	p := newPilot(t, config)
	_, err := storetest.SQL(t, config).Exec(`UPDATE calls SET record = '', at = 1`)
	p.Must(err)
	for _, q := range []packfile.Query{middleDay, {Record: &packfile.Record{System: "qms", ID: "DEV-1"}}} {
		if err := export.Write(t.Context(), p.Store, io.Discard, export.Request{Query: q, By: "qa"}); !errors.Is(err, export.ErrStore) {
			t.Errorf("%s gives %v", q, err)
		}
	}
	if r, err := verify(p.export(packfile.Query{}), pack.Options{}); err != nil || r.Calls.Total != 12 {
		t.Errorf("the whole log gives %+v, %v", r, err)
	}
	p.Must(p.Store.Reindex(t.Context()))
}

func TestOddCallsAreInTheirPeriod(t *testing.T) {
	p := &pilot{Stage: gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false), t: t}
	s := p.Session()
	p.Read(s, wire.ParseEvent([]byte(`{"type": "agent.tool_use", "id": "timeless", "name": "bash", "input": {}, `+gatetest.Allowed+`}`)))
	p.Attempt(s, "search", `"`+strings.Repeat("\x7f", 600_000)+`"`, gatetest.Allowed)
	zipped := p.export(days("2027-01", "2027-01"))
	f, _ := unzip(zipped)
	r, err := verify(zipped, pack.Options{})
	if err != nil || r.Calls.Total != 2 || !strings.Contains(f[packfile.Twin(sessionEntries)], "(shortened)") {
		t.Errorf("got %+v, %v", r, err)
	}
}
