package pack_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
	"pgregory.net/rapid"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

func init() { _ = flag.Set("rapid.seed", "1") }

const sessionEntries = packfile.SessionEntries + "000001.jsonl"

func (p *pilot) everyKind() (packs []files) {
	for _, q := range []packfile.Query{{}, middleDay, ofRecord, {Session: p.sessions[1]}} {
		f := p.files(q)
		if _, err := verify(p.resigned(maps.Clone(f)).zip(), pack.Options{}); err != nil {
			p.t.Fatalf("a pack that was only zipped and signed again fails: %v", err)
		}
		packs = append(packs, f)
	}
	return packs
}

func TestAnyChangeToAnyFileFailsAndNamesIt(t *testing.T) {
	packs := newPilot(t, storetest.SQLite(t)).everyKind()
	rapid.Check(t, func(r *rapid.T) {
		f := maps.Clone(packs[rapid.IntRange(0, len(packs)-1).Draw(r, "pack")])
		name := rapid.SampledFrom(f.names()).Draw(r, "file")
		content := []byte(f[name])
		at := rapid.IntRange(0, max(len(content)-1, 0)).Draw(r, "at")
		switch edit := rapid.SampledFrom([]string{"flip", "insert", "cut", "remove", "add"}).Draw(r, "edit"); {
		case edit == "remove":
			delete(f, name)
		case edit == "add":
			name += ".copy"
			f[name] = string(content)
		case edit == "insert" || len(content) == 0:
			f[name] = string(slices.Insert(content, at, ' '))
		case edit == "cut":
			f[name] = string(content[:at])
		default:
			content[at] ^= 1 << rapid.IntRange(0, 7).Draw(r, "bit")
			f[name] = string(content)
		}
		if _, err := verify(f.zip(), pack.Options{}); err == nil || !strings.Contains(err.Error(), name) {
			r.Fatalf("got %v", err)
		}
	})
}

// Someone who has the key can sign any manifest, but cannot make other entries fit a checkpoint.
func TestAnyChangeToAnyEntryFailsEvenUnderANewManifest(t *testing.T) {
	p := newPilot(t, storetest.SQLite(t))
	packs := p.everyKind()
	rapid.Check(t, func(r *rapid.T) {
		f := maps.Clone(packs[rapid.IntRange(0, len(packs)-1).Draw(r, "pack")])
		name := rapid.SampledFrom([]string{sessionEntries, packfile.ServiceEntries + "000001.jsonl"}).Draw(r, "file")
		lines := slices.Collect(strings.Lines(f[name]))
		i := rapid.IntRange(0, len(lines)-1).Draw(r, "line")
		e, err := packfile.DecodeEntry([]byte(lines[i]))
		p.Must(err)
		edit := rapid.SampledFrom([]string{"remove", "repeat", "add", "seq", "time", "kind", "key", "salt", "data", "body"}).Draw(r, "edit")
		switch edit {
		case "add", "seq":
			e.Seq += rapid.Int64Range(1, 300).Draw(r, "by")
		case "time":
			e.Time = e.Time.Add(1000)
		case "kind":
			e.Kind += "s"
		case "key":
			e.Key += "x"
		case "salt":
			e.Salt[0]++
		case "data":
			e.Data = append(e.Data, ' ')
		case "body":
			e.Body = append(e.Body, ' ')
		}
		line, err := packfile.EncodeEntry(e)
		p.Must(err)
		was := len(lines)
		switch edit {
		case "remove":
			lines = slices.Delete(lines, i, i+1)
		case "repeat", "add":
			lines = slices.Insert(lines, i+1, string(line)+"\n")
		default:
			lines[i] = string(line) + "\n"
		}
		f[name] = strings.Join(lines, "")
		f.recount(len(lines) - was)
		if _, err := verify(p.resigned(f).zip(), pack.Options{}); err == nil {
			r.Fatal("it verifies")
		}
	})
}

// recount changes the number of entries that the pack claims.
func (f files) recount(by int) {
	f[packfile.Summary] = regexp.MustCompile(`"entries": \d+`).ReplaceAllStringFunc(f[packfile.Summary], func(field string) string {
		var n int
		_, _ = fmt.Sscanf(field, `"entries": %d`, &n)
		return fmt.Sprintf(`"entries": %d`, n+by)
	})
}

// withhold replaces the first entry that has the given words by its hash, which keeps the tree whole.
func (f files) withhold(t *testing.T, name, words string) {
	lines := slices.Collect(strings.Lines(f[name]))
	i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, words) })
	e, err := packfile.DecodeEntry([]byte(lines[i]))
	if err != nil {
		t.Fatal(err)
	}
	f[name] = strings.Join(slices.Delete(lines, i, i+1), "")
	proof := append(slices.Collect(strings.Lines(f[packfile.Proof])),
		packfile.SubtreeLine(evidence.Subtree{First: e.Seq}, tlog.RecordHash(e.Leaf())))
	first := func(line string) int {
		filler, _ := packfile.ParseFiller(strings.TrimSpace(line))
		return int(filler.First)
	}
	slices.SortFunc(proof, func(a, b string) int { return first(a) - first(b) })
	f[packfile.Proof] = strings.Join(proof, "")
	f.recount(-1)
}

func TestKeyHolderCannotMisstateWhatTheEntriesSay(t *testing.T) {
	p := newPilot(t, storetest.SQLite(t))
	day, record := p.files(middleDay), p.files(ofRecord)
	replace := func(name, old, with string) func(files) {
		return func(f files) { f[name] = regexp.MustCompile(old).ReplaceAllString(f[name], with) }
	}
	earlierStart := replace(packfile.Summary, `"from": "2027-01-13`, `"from": "2027-01-12T09:30:05Z", "was": "2027-01-13`)
	emptyStretch := replace(packfile.Summary, `(?s)"stretch": \{\s*"first": (\d+).*?\}`, `"stretch": {"first": $1, "end": $1}`)
	for want, c := range map[string]struct {
		pack files
		edit func(files)
	}{
		"was left out of the pack":      {day, func(f files) { f.withhold(t, sessionEntries, "user.message") }},
		"may begin too late":            {day, earlierStart},
		"may end too soon":              {day, emptyStretch},
		"other counts":                  {day, replace(packfile.Summary, `"human_denied": 1`, `"human_denied": 0`)},
		`the class "auto_allowed"`:      {day, replace(packfile.Calls, `human_denied`, `auto_allowed`)},
		"the record_key":                {day, replace(packfile.Calls, `rec_`, `rec_0`)},
		"lacks a row":                   {day, replace(packfile.Signatures, `[^\n]*\n$`, ``)},
		"which the entries do not give": {day, replace(packfile.Calls, `([^\n]*\n)$`, `$1$1`)},
		"over 1 MiB long":               {day, replace(packfile.Calls, `\n$`, strings.Repeat("x", 2<<20))},
		"goes on past the end":          {day, replace(packfile.Proof, `([^\n]*\n)$`, `$1$1`)},
		"differs from what the entries": {day, replace(packfile.PolicyFile(2), `deny`, `allow`)},
		"no part of a pack":             {day, func(f files) { f["run.exe"] = "" }},
		`.html" is missing`:             {day, func(f files) { delete(f, packfile.Twin(sessionEntries)) }},
		"follows from no entry":         {day, func(f files) { f[packfile.PolicyFile(3)] = "version: 1" }},
		"was not the signer's":          {record, func(f files) { f.withhold(t, packfile.ServiceEntries+"000001.jsonl", "Work phone") }},
		"the log's first entry names":   {record, func(f files) { f.withhold(t, packfile.ServiceEntries+"000001.jsonl", `"origin"`) }},
	} {
		f := maps.Clone(c.pack)
		c.edit(f)
		refused(t, p.resigned(f).zip(), pack.Options{}, want)
	}
}

func TestAnotherKeyIsRefused(t *testing.T) {
	p, other := newPilot(t, storetest.SQLite(t)), newPilot(t, storetest.SQLite(t))
	refused(t, other.export(middleDay), pack.Options{Key: p.key}, "not the one given")
	refused(t, other.export(middleDay), pack.Options{Held: p.held}, "another key")
	refused(t, other.resigned(p.files(middleDay)).zip(), pack.Options{}, packfile.Checkpoint)

	f := p.files(middleDay)
	private, _, err := evidence.GenerateKey()
	p.Must(err)
	signer, err := note.NewSigner(private)
	p.Must(err)
	cosigned, err := note.Sign(&note.Note{Text: "x\n"}, signer)
	p.Must(err)
	f[packfile.Manifest] += string(cosigned[len("x\n\n"):])
	refused(t, f.zip(), pack.Options{}, "more in it than was signed")
}

func TestPaddingIsRefusedWithoutReadingIt(t *testing.T) {
	p := newPilot(t, storetest.SQLite(t))
	zipped := p.export(middleDay)
	f, err := unzip(zipped)
	p.Must(err)
	zeros := func(name string, size int64) func(*zip.Writer) {
		return func(z *zip.Writer) { // it claims the size, and has no content to match
			w, _ := z.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: uint64(size), CompressedSize64: 2})
			_, _ = w.Write([]byte{3, 0})
		}
	}
	without := func(name string) files {
		rest := maps.Clone(f)
		delete(rest, name)
		return rest
	}
	huge := without(packfile.Manifest)
	signed, err := p.signNote(packfile.ManifestText(p.key, []packfile.File{
		{Digest: wire.Digest(nil), Size: 1 << 30, Name: packfile.PolicyFile(9)},
	}))
	p.Must(err)
	huge[packfile.Manifest] = string(signed)
	second := bytes.Index(zipped[4:], []byte("PK\x03\x04")) + 4

	for want, damaged := range map[string][]byte{
		"not a zip file":           zipped[:len(zipped)-1],
		"after its last file":      append(slices.Clone(zipped), 0),
		"belong to no file":        append([]byte("#!/bin/sh\n"), zipped...),
		"the pack was padded":      f.zip(func(z *zip.Writer) { _ = z.SetComment("more") }),
		"disagrees with the zip's": slices.Concat(zipped[:second+30], []byte("X"), zipped[second+31:]),
		`"Reviewed/" was added`:    f.zip(func(z *zip.Writer) { _, _ = z.Create("Reviewed/") }),
		"may take for its name": f.zip(func(z *zip.Writer) {
			_, _ = z.CreateHeader(&zip.FileHeader{Name: "entries/", Extra: []byte("up\x0e\x00\x01....calls.csv")})
		}),
		"twice":                    f.zip(zeros(packfile.Report, 0)),
		`"../evil" was added`:      f.zip(zeros("../evil", 0)),
		`"report.html" was change`: without(packfile.Report).zip(zeros(packfile.Report, 1<<31)),
		"may have 16 MiB at most":  without(packfile.Manifest).zip(zeros(packfile.Manifest, 1<<31)),
		"may have 128 MiB at most": huge.zip(zeros(packfile.PolicyFile(9), 1<<30)),
		"larger than that of any": f.zip(func(z *zip.Writer) {
			for i := range 300 {
				_, _ = z.Create(fmt.Sprintf("%060000d/", i))
			}
		}),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		refused(t, damaged, pack.Options{}, want)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 64<<20 {
			t.Errorf("%s: it took %d bytes", want, after.TotalAlloc-before.TotalAlloc)
		}
	}

	withFolders := f.zip(func(z *zip.Writer) { _, _ = z.Create("entries/") })
	if _, err := verify(withFolders, pack.Options{}); err != nil {
		t.Errorf("a zip that lists its folders fails: %v", err)
	}
}

func TestPackThatOtherProgramsHandledIsRefusedWithItsCause(t *testing.T) {
	p := newPilot(t, storetest.SQLite(t))
	f, wrapped := p.files(middleDay), files{}
	for name, content := range f {
		wrapped["december/"+name] = content
	}
	with := func(h zip.FileHeader) func(*zip.Writer) { return func(z *zip.Writer) { _, _ = z.CreateRaw(&h) } }
	manifest := func(from, to string) []byte {
		edited := maps.Clone(f)
		edited[packfile.Manifest] = strings.ReplaceAll(f[packfile.Manifest], from, to)
		return edited.zip()
	}
	finder := with(zip.FileHeader{Name: "__MACOSX/._calls.csv"})
	for want, zipped := range map[string][]byte{
		`there is one in "december"`:  wrapped.zip(),
		`there is only "inner.zip"`:   files{"inner.zip": string(f.zip())}.zip(),
		"file managers":               f.zip(finder, with(zip.FileHeader{Name: ".DS_Store"})),
		`"notes.txt" was added`:       f.zip(finder, with(zip.FileHeader{Name: "notes.txt"})),
		"is encrypted":                f.zip(with(zip.FileHeader{Name: "a", Flags: 1})),
		"another method than Deflate": f.zip(with(zip.FileHeader{Name: "a", Method: 9})),
		"has a backslash":             f.zip(with(zip.FileHeader{Name: `entries\a`})),
		"line endings":                manifest("\n", "\r\n"),
		"does not begin with":         manifest("\n", " \n"),
		"a later release":             manifest("pack/v1", "pack/v2"),
	} {
		refused(t, zipped, pack.Options{}, want)
	}
}

// Whatever verifies has the files that were signed.
func FuzzVerify(f *testing.F) {
	p := newPilot(f, storetest.SQLite(f))
	zipped := p.export(ofRecord)
	want, err := unzip(zipped)
	p.Must(err)
	f.Add(zipped)
	f.Add(want.zip())
	f.Fuzz(func(t *testing.T, zipped []byte) {
		if _, err := verify(zipped, pack.Options{Key: p.key}); err == nil {
			got, err := unzip(zipped)
			maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasSuffix(name, "/") })
			if err != nil || !maps.Equal(got, want) {
				t.Errorf("other files verify: %v", err)
			}
		}
	})
}

// A signed manifest lets any content through to the readers behind it, which must not crash.
func FuzzSignedFile(f *testing.F) {
	p := newPilot(f, storetest.SQLite(f))
	whole := p.files(middleDay)
	names := []string{
		sessionEntries, packfile.ServiceEntries + "000001.jsonl", packfile.Proof, packfile.Summary, packfile.Calls, packfile.Checkpoint,
	}
	for i, name := range names {
		f.Add(uint8(i), uint16(40), uint8(3), whole[name][:60])
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, cut uint8, text string) {
		edited, name := maps.Clone(whole), names[int(which)%len(names)]
		from := int(at) % len(whole[name])
		edited[name] = whole[name][:from] + text + whole[name][min(from+int(cut), len(whole[name])):]
		if r, err := verify(p.resigned(edited).zip(), pack.Options{}); err == nil && r.Calls.Total != 4 {
			t.Errorf("it verifies with %d calls", r.Calls.Total)
		}
	})
}
