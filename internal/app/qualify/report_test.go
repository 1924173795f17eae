package qualify

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/holdpoint/holdpoint/internal/dev/browsertest"
)

// failed returns the report of a run in which one step saw the given text.
func failed(t *testing.T, observed string) *Report {
	r := &Report{Cases: Cases(), Started: time.Now()}
	r.Cases[0].script = func(b *bench) { b.step("Look.", "Nothing.", func() string { return observed }) }
	for i := range r.Cases {
		check(r.Cases[i].run(t.Context(), i == 0, time.Minute))
	}
	r.conclude()
	return r
}

func written(r *Report, format string) string {
	var b strings.Builder
	check(r.Write(&b, format))
	return b.String()
}

func TestWhatWasObservedStaysText(t *testing.T) {
	r := failed(t, "<script>\x1b[2J\u202e")
	for _, format := range []string{"text", "json", "html"} {
		got := written(r, format)
		if strings.ContainsAny(got, "\x1b\u202e") || format == "html" && strings.Contains(got, "<script>") ||
			!strings.Contains(got, "[2J") {
			t.Errorf("%s lacks the observation, or has it unescaped", format)
		}
		if !strings.Contains(strings.Join(strings.Fields(got), " "), "It does not qualify the live platform") {
			t.Errorf("%s does not state its scope", format)
		}
	}
}

func TestACaseThatHangsFailsAndSaysWhatItWaitedFor(t *testing.T) {
	c := Case{script: func(b *bench) {
		b.step("Wait.", "An end.", func() string {
			ctx, cancel := context.WithTimeout(b.ctx, time.Millisecond)
			defer cancel()
			b.ctx = ctx
			b.until("the end of time", func() bool { return false })
			return "An end."
		})
	}}
	check(c.run(t.Context(), true, time.Minute))
	if c.Result != Failed || !strings.HasSuffix(c.Steps[0].Observed, "waiting until the end of time") || c.Steps[1].Result != NotRun {
		t.Errorf("got %+v", c)
	}
}

func TestAStoppedRunGivesNoReportAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, err := Run(ctx, Options{Patience: time.Minute, Progress: func(Case) { cancel() }})
	if left := must(os.ReadDir(dir)); r != nil || err == nil || len(left) > 0 {
		t.Errorf("got the report %v and the error %v, and %v is left", r != nil, err, left)
	}
}

func TestThePageFitsEveryScreen(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	check(os.WriteFile(page, []byte(written(failed(t, strings.Repeat("long", 80)), "html")), 0o600))
	b := browsertest.Start(t)
	for _, screen := range []browsertest.Screen{browsertest.Desktop, browsertest.Phone} {
		b.Emulate(screen)
		b.Open("file://" + page)
		if browsertest.Eval[bool](b, `document.documentElement.scrollWidth > document.documentElement.clientWidth`) {
			t.Errorf("the page overflows on %+v", screen)
		}
		if browsertest.Eval[bool](b, `[...document.links].some(a => !document.getElementById(a.hash.slice(1)))`) {
			t.Error("a link leads nowhere")
		}
	}
}
