package pack_test

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
)

// with returns a copy of the pack in which a pattern is replaced in one file.
func (f files) with(t *testing.T, name, old, replacement string) files {
	t.Helper()
	edited := maps.Clone(f)
	edited[name] = regexp.MustCompile(old).ReplaceAllString(f[name], replacement)
	if edited[name] == f[name] {
		t.Fatalf("%s has no %s:\n%s", name, old, f[name])
	}
	return edited
}

func TestPackOfAnotherRevisionVerifiesAndTellsWhatDiffers(t *testing.T) {
	p := newPilot(t, storetest.SQLite(t))
	written := p.files(middleDay)
	// What a fold would write that has another name for one class, and finds no exception.
	reclassed := written.with(t, packfile.Calls, `human_denied`, `refused`).with(t, packfile.Summary, `human_denied`, `refused`)
	regrouped := written.with(t, packfile.Exceptions, `(?s)\n.+`, "\n")
	refused(t, p.resigned(reclassed).zip(), pack.Options{}, `the class "refused"`)
	refused(t, p.resigned(regrouped).zip(), pack.Options{}, packfile.Exceptions, "lacks a row")

	for revision, member := range map[int]string{1: "", fold.Revision + 1: fmt.Sprintf(`"fold_revision": %d,`, fold.Revision+1)} {
		ofRevision := func(f files) []byte {
			return p.resigned(f.with(t, packfile.Summary, fmt.Sprintf(`"fold_revision": %d,`, fold.Revision), member)).zip()
		}
		for want, f := range map[string]files{
			"Both give the same classes and exceptions.":                        written.with(t, packfile.Calls, `(?m)$\n`, ",new\n"),
			`the class "refused". This release reads it as "human_denied".`:     reclassed,
			"The pack lists 0, with 0 open. This release finds 1, with 1 open.": regrouped,
		} {
			r, err := verify(ofRevision(f), pack.Options{Key: p.key})
			if err != nil {
				t.Fatalf("revision %d: %v", revision, err)
			}
			notes := strings.Join(r.Notes(), "\n")
			if r.Revision != revision || !strings.Contains(notes, want) || r.Calls.Classes[call.HumanDenied] != 1 {
				t.Errorf("revision %d gives %+v, and the notes %s; want %s", revision, r.Calls, notes, want)
			}
		}
		for want, f := range map[string]files{
			"other counts":     written.with(t, packfile.Calls, `human_denied`, `auto_allowed`),
			"the record_key":   written.with(t, packfile.Calls, `rec_`, `rec_0`),
			"the input_digest": written.with(t, packfile.Calls, `,false,[0-9a-f]{64},`, `,false,0,`),
			"lacks a row":      written.with(t, packfile.Calls, `[^\n]*\n$`, ``),
			"the method":       written.with(t, packfile.Signatures, `password`, `passkey`),
		} {
			refused(t, ofRevision(f), pack.Options{}, want)
		}
	}
}
