package call

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
)

// record is an entry of the session s that has no place yet.
type record struct {
	kind, key string
	data      any
	body      string
}

func streamed(event string) record { return record{KindEvent, "", Receipt{Source: Stream}, event} }

func sends(result string) record {
	return record{KindSend, "", Send{Answers: []wire.Answer{{Call: "c", Result: result}}}, ""}
}

func replied(send int64, outcome Outcome) record {
	return record{KindReply, "", Reply{Send: send, Outcome: outcome, Events: map[string]string{"c": ""}}, ""}
}

func disposal(exception string) record {
	statement, _ := evidence.Statement{
		Act: evidence.ActDispose, Subject: evidence.Subject{Session: "s", Exception: exception, Entry: 1}, Decision: evidence.Accept,
		Name: "QA reviewer",
	}.Encode()
	return record{evidence.KindSignature, exception, evidence.Proof{Method: evidence.Password}, string(statement)}
}

var (
	anAsk    = streamed(use("tool", asks))
	anAllow  = record{KindDecision, "c", Decision{Result: wire.Allow, By: ByRule}, ""}
	aDenial  = record{KindDecision, "c", Decision{Result: wire.Deny, By: ByRule}, ""}
	aGrant   = record{KindGrant, "c", Grant{Worker: "w"}, ""}
	aVoid    = record{KindVoid, "c", Void{}, ""}
	withhold = record{KindWithhold, "c", Void{Why: "A stop."}, ""}
)

// foldAll numbers the records from 1, and folds them as they are appended or as they are read back.
func foldAll(appending bool, records ...record) (*Ledger, error) {
	var entries []evidence.Entry
	l := Replay("s", func(seq int64) (evidence.Entry, error) {
		if seq < 1 || seq > int64(len(entries)) {
			return evidence.Entry{}, ErrNotFound
		}
		return entries[seq-1], nil
	})
	l.appending = appending
	for i, r := range records {
		data, _ := json.Marshal(r.data)
		entries = append(entries, evidence.Entry{Seq: int64(i + 1), Time: time.Unix(1, 0).UTC(), Kind: r.kind,
			Payload: evidence.Payload{Session: "s", Key: r.key, Data: data, Body: []byte(r.body)}})
		if err := l.Apply(entries[i]); err != nil {
			return l, err
		}
	}
	return l, nil
}

func TestWhatAnotherReleaseMayHaveWrittenIsReadAndNotWritten(t *testing.T) {
	moreRefusals := []record{anAsk, anAllow}
	for range maxRefused + 1 {
		moreRefusals = append(moreRefusals, sends(wire.Allow), replied(int64(len(moreRefusals)+1), Refused))
	}
	closed := streamed(result(2, true))
	for name, log := range map[string][]record{
		"more sends than this release makes":    moreRefusals,
		"a send for a call now read as closed":  {anAsk, anAllow, closed, sends(wire.Allow)},
		"a void for a call now read as closed":  {anAsk, anAllow, closed, aVoid},
		"a grant for a call now read as closed": {anAsk, anAllow, closed, aGrant},
		"a disposition of another grouping":     {anAsk, disposal("exc_other")},
		"an owner of another grouping":          {anAsk, {KindOwner, "exc_other", Owner{User: "qa"}, ""}},
	} {
		if _, err := foldAll(false, log...); err != nil {
			t.Errorf("%s is not read: %v", name, err)
		}
		if _, err := foldAll(true, log...); err == nil {
			t.Errorf("%s can be written", name)
		}
	}
}

func TestASignatureKeepsTheExceptionThatItNames(t *testing.T) {
	l, err := foldAll(false, anAsk, disposal("exc_other"))
	x := l.Exception("exc_other")
	if err != nil || x == nil || x.Cause != CauseFormer || x.Open() || x.Dispositions[0].Name != "QA reviewer" {
		t.Errorf("the exception is %+v: %v", x, err)
	}
}

func TestWhatNoReleaseMayHaveWrittenFailsTheFold(t *testing.T) {
	for want, log := range map[string][]record{
		"no decision to allow":  {anAsk, aDenial, sends(wire.Allow)},
		"no decision to deny":   {anAsk, sends(wire.Deny)},
		"waiting to be sent":    {anAsk, anAllow, withhold, sends(wire.Allow)},
		"another decision":      {anAsk, aDenial, anAllow},
		"no unsent allow":       {anAsk, anAllow, sends(wire.Allow), aVoid},
		"cannot be granted":     {anAsk, anAllow, aGrant, aGrant},
		"c cannot be granted":   {anAsk, aDenial, aGrant},
		"no grant to report on": {anAsk, {KindUnreported, "c", struct{}{}, ""}},
	} {
		if _, err := foldAll(false, log...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// anyRecords are pieces from which to build logs that no gate would write.
func anyRecords() []record {
	review := verdict.Verdict{Then: verdict.Review, Reviews: []verdict.Requirement{{Approvers: []verdict.Approver{{Role: "qa", Count: 1}}}}}
	all := []record{
		anAsk, anAllow, aDenial, aGrant, aVoid, withhold, sends(wire.Allow), sends(wire.Deny), disposal("exc_other"),
		streamed(use("custom_tool", "")), streamed(use("tool", isDenied)), streamed(confirm(2, "allow")), streamed(confirm(3, "deny")),
		streamed(result(4, true)), streamed(result(4, false)), streamed(at(5, "t", `"type":"session.status_terminated"`)),
		{KindEvent, "", Receipt{Source: Import}, use("tool", asks)},
		{KindEvent, "", Receipt{Source: History, Conflicts: 1}, use("tool", "")},
		{KindSession, "", Receipt{Source: History}, withBash},
		{KindCatchUp, "", CatchUp{Proven: []Proof{{"c", "c"}, {"c", "f2"}, {"c", "r"}}}, ""},
		{KindVerdict, "c", Verdict{Bypass: "a setting"}, ""}, {KindVerdict, "c", Verdict{Verdict: review}, ""},
		{KindLink, "c", Link{Record: verdict.Record{ID: "r", Lookup: "u"}}, ""}, {KindLookup, "c", Lookup{Link: 2, Version: "1"}, ""},
		{KindLost, "", Lost{Deleted: true}, ""}, {KindClaim, "c", Claim{Refused: "No."}, ""},
	}
	for _, route := range []Route{"", Unasked, Unclaimed, Outsider, Despite} {
		all = append(all, record{KindBypass, "c", Bypass{Route: route}, ""})
	}
	for _, outcome := range []Outcome{Accepted, Refused, Uncertain} {
		all = append(all, replied(3, outcome), replied(4, outcome))
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		all = append(all, record{kind, "c", struct{}{}, ""})
	}
	return all
}

// foldAny folds the chosen records, but for those that the fold refuses, and then asks what a report does.
func foldAny(choices []byte) {
	pieces, log := anyRecords(), []record{anAsk}
	for _, choice := range choices[:min(len(choices), 30)] {
		longer := slices.Concat(log, []record{pieces[int(choice)%len(pieces)]})
		l, err := foldAll(false, longer...)
		if err != nil {
			continue
		}
		log = longer
		c := l.Call("c")
		c.Keep()
		c.RouteAround(c.RunsOnGrant())
		c.Timer()
		c.LookupAt()
	}
}

func TestNoOrderOfEntriesCrashesTheFold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { foldAny(rapid.SliceOfN(rapid.Byte(), 30, 30).Draw(t, "choices")) })
}

func FuzzEntries(f *testing.F) {
	f.Add([]byte{1, 6, 33, 4, 11, 14, 19})
	f.Fuzz(func(_ *testing.T, choices []byte) { foldAny(choices) })
}
