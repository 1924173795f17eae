package history

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/holdpoint/holdpoint/internal/lib/spool"
)

const (
	first   = `{"id":"sevt_1","type":"agent.tool_use","name":"read","input":{"n":12345678901234567890123}}`
	second  = `{"id":"sevt_2","type":"agent.tool_result","tool_use_id":"sevt_1"}`
	session = `{"id":"sesn_1","type":"session"}`
)

var forms = map[string]string{
	"lines":          first + "\n" + second + "\n",
	"blank lines":    "\n\n" + first + "\n \n" + second,
	"array":          "[\n  " + first + ",\n  " + second + "\n]",
	"pages":          `{"data":[` + first + `],"next_page":"p2"}` + "\n" + `{"data":[` + second + `],"next_page":null}`,
	"page array":     `[{"data":[` + first + `]},{"data":[]},{"data":[` + second + `]}]`,
	"with object":    session + "\n" + first + "\n" + second,
	"wrapped":        `{"session":` + session + `,"events":[` + first + `,` + second + `]}`,
	"under a key":    `{"tags":["a"],"session_id":"sesn_1","transcript":[` + first + `,` + second + `]}`,
	"nested":         `{"type":"export","run":{"history":{"data":[` + first + `,` + second + `]}}}`,
	"in a session":   session[:len(session)-1] + `,"log":[` + first + `,` + second + `]}`,
	"stream with CR": "event: message\rdata: " + first + "\r\rdata: " + second + "\r",
	"stream": ": connected\n\nevent: message\ndata: " + first + "\n\nevent: ping\ndata: {\"type\":\"ping\"}\n\n" +
		"event: event_delta\ndata: {\"type\":\"event_delta\"}\n\ndata:" + second,
}

func read(t *testing.T, text string) (f *File, events []string, err error) {
	t.Helper()
	var kept spool.Spool
	defer kept.Close()
	_, _ = kept.Write([]byte("of an earlier file"))
	f, err = Read("f", strings.NewReader(text), &kept)
	if err != nil {
		return nil, nil, err
	}
	for e, err := range f.Events() {
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, string(e.Raw))
	}
	return f, events, nil
}

func TestOnlyAnEventHasALimit(t *testing.T) {
	t.Parallel()
	sized := func(size int) string {
		const head, tail = `{"type":"agent.message","text":"`, `"}`
		return head + strings.Repeat("a", size-len(head)-len(tail)) + tail
	}
	largest := sized(MaxEvent)
	f, events, err := read(t, session[:len(session)-1]+`,"log":[`+first+","+largest+`],"title":"T"}`)
	if err != nil || !slices.Equal(events, []string{first, largest}) {
		t.Fatalf("%d events: %v", len(events), err)
	}
	if got := string(f.Session.Raw); got != `{"id":"sesn_1","type":"session","log":null,"title":"T"}` {
		t.Errorf("the session object is %.100s", got)
	}
	for _, text := range []string{"\n" + sized(MaxEvent+1), "[\n" + sized(MaxEvent+3<<20), "\ndata: " + sized(MaxEvent+100)} {
		if _, _, err := read(t, text); err == nil || !strings.HasPrefix(err.Error(), "f:2: this is larger than 16 MiB") {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}

func TestEveryFormGivesTheSameEvents(t *testing.T) {
	for name, text := range forms {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for saved, text := range map[string]string{"plain": text, "BOM": "\ufeff" + text, "CRLF": crlf, "UTF-16": utf16} {
			f, events, err := read(t, text)
			if err != nil || !slices.Equal(events, []string{first, second}) || f.Partial {
				t.Errorf("%s, %s: got %+v, %v", name, saved, f, err)
				continue
			}
			hasObject, hasID := strings.Contains(forms[name], `"type":"session"`), strings.Contains(forms[name], "sesn_1")
			if (f.Session != nil) != hasObject || (f.SessionID == "sesn_1") != hasID {
				t.Errorf("%s, %s: the session is %q, %v", name, saved, f.SessionID, f.Session)
			}
		}
	}
}

func TestBrokenFileNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		first + "\n" + second[:30] + "\n" + first:            "f:2: the JSON on this line is cut short",
		first + "\n" + second[:len(second)-1] + "\n" + first: "f:2: the JSON on this line is cut short",
		first + "\n\n" + second[:30]:                         "f:3: the JSON on this line is cut short",
		first + "\noops\n":                                   "f:2: this is not JSON",
		"[\n{\n\"id\": 1,\n\"type\": nope\n}\n]":             "f:4: this is not JSON",
		"[\n" + first + ",\n" + second + ",\n":               "f:3: the JSON is cut short",
		"[\n" + first + ",\n42\n]":                           "f:3: this is not an event",
		"{\"data\":[\n" + first + ",\n{\"id\":\"x\"}]}":      "f:3: this is not an event",
		"data: " + first + "\n\ndata: " + second[:30]:        "f:3: the frame's data is not JSON",
		"id,type\n1,x\n":                                     "f:1: this is neither JSON nor",
		session + "\n" + `{"id":"sesn_2","type":"session"}`:  "f:2: a second session",
		`{"a":[` + first + `],"b":[` + second + `]}`:         `f:1: there are events under both "a" and "b"`,
		"{\"log\":[\n" + first + ",\n7]}":                    "f:3: this is not an event",
		session + `{"session_id":"sesn_2","events":[]}`:      "f:1: a second session",
		"[[[[[[" + first + "]]]]]]":                          "f:1: the lists are nested too deeply",
		`{"id":"agent_1","type":"agent"}`:                    "f: the file holds no session events",
		"":                                                   "f: the file holds no session events",
	} {
		if _, _, err := read(t, text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, events, err := read(t, text)
		if err == nil && len(events) == 0 && file.Session == nil {
			t.Error("a file with nothing in it was accepted")
		}
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
