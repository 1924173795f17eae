package feed_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/rules/agentconfig"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/feed"
)

func read(t *testing.T, s *store.Store, after feed.Cursor, limit int64) (text string, lines []feed.Line) {
	t.Helper()
	var out bytes.Buffer
	if err := feed.Of(s)(t.Context(), after, limit, &out); err != nil {
		t.Fatal(err)
	}
	for raw := range bytes.Lines(out.Bytes()) {
		var line feed.Line
		if err := json.Unmarshal(raw, &line); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
	return out.String(), lines
}

// content is in every input, result, message and reason of day.
const content = "zebra"

// day returns a store with most of what can happen to a call, and a call that a person allowed.
func day(t *testing.T, config store.Config) (*gatetest.Stage, gatetest.Call) {
	system := gatetest.NewSystem(t)
	paths := "  - {name: files, tier: controlled, tools: [bash], commands: [rm], then: review, why: Removes files.}\n"
	f := gatetest.New(t, config).Start(system.Policy()+paths, false)
	f.Person("reviewer", "Shift reviewer", "reviewer")

	const input = `{"id": "zebra-1", "expected": 7, "changes": {"status": "zebra"}}`
	signed := f.Ask("update", input).LookUp().Sign("reviewer", wire.Allow, "The zebra is right.").LookUp().Deliver()
	signed.Output(`{"version": "zebra", "audit_id": "zebra"}`)
	f.Ask("release", input).Deliver()
	f.Attempt(f.Session(), "release", input, gatetest.Allowed).Output("zebra")
	f.Custom(`{"auto": true, "id": "zebra-2"}`, gatetest.Allowed).Claim(gate.Granted).Report(true, "zebra")
	system.Down.Store(true)
	f.Ask("update", input).LookUp()

	session := f.Session(`"title": "zebra"`)
	const text = `"content": [{"type": "text", "text": "zebra"}]`
	f.Read(session, f.Event(`"type": "user.message", `+text), f.Event(`"type": "agent.message", `+text),
		f.Event(`"type": "agent.tool_use", "name": "bash", "input": {"command": "rm zebra; $zebra"}, `+gatetest.Asks),
		f.Event(`"type": "agent.tool_result", "tool_use_id": "sevt_other", "is_error": true, `+text),
		f.Event(`"type": "session.error", "error": {"message": "zebra"}`), f.Event(`"type": "agent.thinking", `+text))
	sent, err := f.Gate.Instruct("reviewer", session, "zebra")
	f.Must(err)
	f.Must(f.Gate.Replied(session, call.Reply{Send: sent.Seq, Outcome: call.Refused, Error: "zebra"}))
	tool := agentconfig.Tool{Kind: agentconfig.MCP, Server: "qms", Name: "update"}
	f.Must(f.Gate.Unmatched(gate.ToolRequest{Connector: gatetest.Connector, Tool: tool, Arguments: []byte(input)}, "No zebra."))
	f.Must(f.Gate.Object(service.Objection{Caller: call.Caller{Application: "portal"}, Action: "answer a pause", Why: "Nobody may."}))
	if f.Identity.Authenticate(t.Context(), "reviewer", "reviewer", "a zebra of a password") == nil {
		t.Fatal("a wrong password passed")
	}
	return f, signed
}

func TestALineSaysWhoDidWhatToWhichCall(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f, signed := day(t, config)
		text, lines := read(t, f.Store, feed.Start, 0)
		if at := strings.Index(text, content); at >= 0 {
			t.Errorf("the feed quotes a session: %s", text[max(at-300, 0):at+len(content)])
		}
		var story, others []string
		for _, l := range lines {
			if l.Who == "" || l.Text == "" || l.Time.IsZero() {
				t.Errorf("a line has a gap: %+v", l)
			}
			told := strings.Join(strings.Fields(fmt.Sprint(l.Kind, " ", l.Type, " ", l.Who, " ", l.Tool, " ", l.Outcome)), " ")
			if l.Session == signed.Session && l.Call == signed.ID {
				story = append(story, told)
			} else {
				others = append(others, told)
			}
		}
		for _, want := range []string{
			"event agent.mcp_tool_use agent mcp:qms/update ask", "verdict Holdpoint mcp:qms/update review",
			"signature decide_call reviewer mcp:qms/update allow", "decision human Holdpoint mcp:qms/update allow",
			"send Holdpoint mcp:qms/update allow", "event user.tool_confirmation platform mcp:qms/update allow",
			"event agent.mcp_tool_result platform mcp:qms/update succeeded",
		} {
			at := slices.Index(story, want)
			if at < 0 {
				t.Fatalf("the rest of the call's story lacks %q: %q", want, story)
			}
			story = story[at+1:]
		}
		for _, want := range []string{
			"decision rule Holdpoint mcp:qms/release deny", "bypass unasked Holdpoint mcp:qms/release stopped",
			"stop Holdpoint mcp:qms/release stopped", "claim label-worker custom:print_label", "report worker custom:print_label failed",
			"lookup Holdpoint mcp:qms/update failed", "instruction message reviewer", "reply platform refused",
			"unmatched platform mcp:qms/update refused", "objection portal refused", "access signing_failed reviewer refused",
		} {
			if !slices.Contains(others, want) {
				t.Errorf("no line says %q: %q", want, others)
			}
		}
	})
}

func TestTheFeedLeavesAnEventsContentUndecoded(t *testing.T) {
	f, signed := day(t, storetest.SQLite(t))
	entries, err := f.Store.Entries(t.Context(), signed.Session, 0, 1000)
	f.Must(err)
	var quoting int
	for _, e := range entries {
		whole, gist := call.Tell(e), call.TellGist(e)
		if e.Kind != call.KindEvent || !strings.Contains(whole.Text, content) {
			continue
		}
		quoting++
		if gist.Gist != whole.Gist || gist.Call != whole.Call || strings.Contains(gist.Text, content) {
			t.Errorf("entry %d is %+v, and its gist %+v", e.Seq, whole, gist)
		}
	}
	if quoting < 2 {
		t.Errorf("only %d events quote an input or a result", quoting)
	}
}

func TestEveryPositionAndCursorGivesTheSameLines(t *testing.T) {
	f, _ := day(t, storetest.SQLite(t))
	_, whole := read(t, f.Store, feed.Start, 0)
	cursor := feed.Start
	for i := range whole {
		for _, after := range []feed.Cursor{feed.Position(int64(i) - 1), cursor} {
			_, lines := read(t, f.Store, after, 3)
			if whole[i].Entry != int64(i) || !slices.Equal(lines, whole[i:min(i+3, len(whole))]) {
				t.Errorf("after %s, the feed gives %+v", after, lines)
			}
		}
		cursor = whole[i].Cursor
	}
	if text, _ := read(t, f.Store, cursor, 1<<63-1); text != "" {
		t.Errorf("after the last entry comes %s", text)
	}
	if _, err := feed.After(t.Context(), f.Store, feed.Position(int64(len(whole))), 0); !errors.Is(err, feed.ErrOtherLog) {
		t.Errorf("a position past the end gives %v", err)
	}
}

func TestAReaderBesideWritersMissesAndRepeatsNothing(t *testing.T) {
	storetest.Both(t, func(t *testing.T, config store.Config) {
		f := gatetest.New(t, config).Start(gatetest.Policy, false)
		const writers, each = 4, 300
		var writing sync.WaitGroup
		for range writers {
			writing.Go(func() {
				for range each {
					if err := f.Gate.Object(service.Objection{Why: "Nobody may."}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		defer writing.Wait()
		cursor, last, objections := feed.Start, int64(-1), 0
		for objections < writers*each && !t.Failed() {
			_, lines := read(t, f.Store, cursor, 0)
			for _, l := range lines {
				if last++; l.Entry != last {
					t.Fatalf("entry %d came in the place of %d", l.Entry, last)
				}
				cursor = l.Cursor
				if l.Kind == service.KindObjection {
					objections++
				}
			}
		}
		if _, whole := read(t, f.Store, feed.Start, 0); len(whole) != int(last)+1 {
			t.Errorf("one read gives %d lines, and the log ends at %d", len(whole), last)
		}
	})
}

func TestAnAgentsTextStaysWithinOneShortLine(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	key := "sk-ant-api03-" + strings.Repeat("Ab1", 30)
	f.Ask(`a\n{\"entry\": 1}\u001b\u202e`+strings.Repeat(" ", 190)+key+" "+strings.Repeat("x", 100_000), `{}`)
	f.Read(f.Session(), f.Event(`"type": "`+strings.Repeat("y", 100_000)+`"`))
	text, lines := read(t, f.Store, feed.Start, 0)
	size, err := f.Store.Size(t.Context())
	f.Must(err)
	unsafe := strings.ContainsAny(text, "\x1b\u202e") || strings.Contains(text, "Ab1Ab1")
	if len(lines) != int(size) || len(text) > 1000*len(lines) || unsafe {
		t.Errorf("%d entries give:\n%.5000s", size, text)
	}
}

func TestAnErasedEntryKeepsItsLine(t *testing.T) {
	f := gatetest.New(t, storetest.SQLite(t)).Start(gatetest.Policy, false)
	f.Person("qa", "QA reviewer", "qa")
	f.Person("admin", "Administrator", service.Admin)
	f.Ask("search", `{}`).Deliver().Result(false).Terminate()
	f.Retain(200, "admin", "qa")
	f.Pass(201 * gatetest.Day)
	_, before := read(t, f.Store, feed.Start, 0)
	f.Erase("admin", "qa")
	_, after := read(t, f.Store, feed.Start, int64(len(before)))
	for i, l := range after {
		if l.Cursor != before[i].Cursor || l.Time != before[i].Time || (l.Outcome == "erased") != (before[i].Session != "") {
			t.Errorf("%+v became %+v", before[i], l)
		}
	}
}
