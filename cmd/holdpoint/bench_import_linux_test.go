package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/source/history"
)

// savedBytes is the size of each file that is imported.
const savedBytes = 200_000_000

// savedForm is what goes before, between and after a file's events.
type savedForm struct {
	head, between, tail string
	utf16               bool
}

var savedLines = savedForm{between: "\n"}

// BenchmarkEvidenceImport imports files of 200 MB. The targets are 200 MB of memory, and a second for an answer beside it.
func BenchmarkEvidenceImport(b *testing.B) {
	install(b)
	const page, session = `],"next_page":"more"}` + "\n" + `{"data":[`, `{"id":"sesn_saved","type":"session","transcript":[`
	for _, load := range []struct {
		name   string
		form   savedForm
		result int // bytes
	}{
		{"lines-1kB", savedLines, 1000},
		{"lines-16MiB", savedLines, history.MaxEvent - 1000},
		{"array", savedForm{head: "[", between: ",\n", tail: "]"}, 1e6},
		{"pages", savedForm{head: `{"data":[`, between: page, tail: "]}"}, 1e6},
		{"wrapper", savedForm{head: session, between: ",", tail: "]}"}, 1e6},
		{"stream", savedForm{head: "data: ", between: "\n\nevent: message\ndata: "}, 1e6},
		{"utf16", savedForm{between: "\r\n", utf16: true}, 1e6},
	} {
		b.Run(load.name, func(b *testing.B) {
			measure(b, "import", "--data", storetest.SQLite(b).Dir, save(b, load.form, load.result))
		})
	}
	b.Run("beside-serve", func(b *testing.B) {
		config, file := storetest.SQLite(b), save(b, savedLines, 4000)
		w := newWorkspace(b, 1).serve(config, unpaced)
		waits, _ := w.ask(w.sessions, 1)
		waits = waits[:0] // that one waited for the start
		measureWhile(b, func() {
			more, _ := w.ask(w.sessions, 1)
			waits = append(waits, more...)
		}, "import", "--data", config.Dir, file)
		b.ReportMetric(1000*percentile(waits, 50), "median-wait-ms")
		b.ReportMetric(1000*slices.Max(waits).Seconds(), "longest-wait-ms")
	})
}

// save writes a history whose results have a given size. One call in ten was asked for and confirmed, and follows a message.
func save(b *testing.B, form savedForm, result int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "history"))
	if err != nil {
		b.Fatal(err)
	}
	buffer := bufio.NewWriter(file)
	to, room := io.Writer(buffer), savedBytes
	if form.utf16 {
		to, room = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Writer(buffer), room/2
	}
	random, at, before := rand.New(rand.NewPCG(1, 2)), time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC), form.head //nolint:gosec // it repeats
	event := func(fields string, args ...any) string {
		id := fmt.Sprintf("sevt_%024x", random.Uint64())
		at = at.Add(time.Second)
		n, _ := fmt.Fprintf(to, `%s{"id":%q,"processed_at":%q,%s}`, before, id, at.Format(time.RFC3339), fmt.Sprintf(fields, args...))
		room, before = room-n, form.between
		return id
	}
	text := strings.Repeat("Within the limit. ", result/18)
	for n := 0; room > 0; n++ {
		const use = `"type":"agent.tool_use","name":"read","input":{"path":"batch-%d.txt"},"evaluated_permission":%q`
		var id string
		if n%10 == 0 {
			event(`"type":"user.message","content":[{"type":"text","text":"Check batch %d."}]`, n)
			id = event(use, n, "ask")
			event(`"type":"user.tool_confirmation","tool_use_id":%q,"result":"allow"`, id)
		} else {
			id = event(use, n, "allow")
		}
		event(`"type":"agent.tool_result","tool_use_id":%q,"content":[{"type":"text","text":"%s"}]`, id, text)
	}
	_, err = io.WriteString(to, form.tail)
	if err := cmp.Or(err, buffer.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}
